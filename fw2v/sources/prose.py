"""Telling plain prose, whose words have punctuation attached, from all other text."""

import re
from collections import Counter

from fw2v.tokens.markup import without_markup

_LONGEST_JUDGED = 100  # characters of a token
# Python's \w lacks the vowel signs and accents of these scripts.
_MARKS = "\u0300-\u036f\u0591-\u05f4\u064b-\u0670\u0900-\u0963\u0970-\u0dff\xad\u200c\u200d"
_LETTERS = rf"(?:[^\W\d_]|[{_MARKS}])+"
_ENDS, _PAUSES = ".!?…؟۔।॥։።", ",;:،؛՝፣፤"
_OPENING, _CLOSING = r"""["'“‘„‚«»‹›(\[¿¡*_—–-]*""", r"""["'”’“‘»«›‹)\]*_—–-]*"""
_TOKEN = re.compile(
    rf"{_OPENING}(?:(?P<word>{_LETTERS}(?:(?:['’´·-]|--|[—–]){_LETTERS})*)|(?P<number>\W?\d[\d.,:/%-]*?\w?\w?))"
    rf"{_CLOSING}(?:(?P<end>[{_ENDS}]+)|(?P<pause>[{_PAUSES}]))?{_CLOSING}[{_ENDS}{_PAUSES}]?"
)
_CODE = re.compile(r"[={}\\]|\w\(\)|\w\([\w\"'*&]*[,.]|::|->|\);|^#|\w_\w.*\(|^//|^/\*")
_DETACHED = re.compile("[.,،।۔]")


def _kinds(token: str) -> list[str]:
    if _CODE.search(token):
        return ["code"]
    if _DETACHED.fullmatch(token):
        return ["detached"]
    if not (found := _TOKEN.fullmatch(token)):
        return ["other"] if any(map(str.isalnum, token)) else []
    if not (word := found["word"]):
        return ["number"]
    mark = ["end"] if found["end"] else ["pause"] if found["pause"] else []
    return ["word", *mark, *["capital"] * word[0].isupper()]


def is_prose(head: bytes) -> bool:
    """Return whether the text that starts with `head` is sentences as people write them.

    In doubt it is not, as splitting ids, addresses or code at their punctuation would merge them.
    """
    tokens, share = without_markup(head).decode(errors="replace").split(), Counter[str]()
    for token, count in Counter(tokens).items():
        for kind in _kinds(token[:_LONGEST_JUDGED]):
            share[kind] += count
    total, attached = len(tokens), share["end"] + share["pause"]
    return (
        share["word"] > 0.75 * total
        and share["number"] < 0.12 * total  # as in postal addresses and logs
        and share["other"] < 0.08 * total
        and share["code"] < 0.02 * total
        and share["capital"] < 0.6 * share["word"]  # as in lists of names
        and max(0.03 * total, share["detached"]) < attached < 0.4 * total
        and share["end"] > 0.1 * attached  # a list with commas has no sentences
    )
