"""Telling plain prose, whose words have punctuation attached, from all other text."""

import re
from collections import Counter

from fw2v.tokens.markup import without_markup

_LONGEST_JUDGED = 100  # Only this many characters of a token are looked at.
# Python's \w lacks the vowel signs and accents of these scripts.
_MARKS = "\u0300-\u036f\u0591-\u05f4\u064b-\u0670\u0900-\u0963\u0970-\u0dff\xad\u200c\u200d"
_LETTERS = rf"(?:[^\W\d_]|[{_MARKS}])+"
_ENDS = ".!?…؟۔।॥։።"
_PAUSES = ",;:،؛՝፣፤"
_OPENING = r"""["'“‘„‚«»‹›(\[¿¡*_—–-]*"""
_CLOSING = r"""["'”’“‘»«›‹)\]*_—–-]*"""
_WORD = rf"{_LETTERS}(?:(?:['’´·-]|--|[—–]){_LETTERS})*"
_NUMBER = r"\W?\d[\d.,:/%-]*?\w?\w?"
# A token of prose is a word or a number, with any quotes, brackets and punctuation around it.
_TOKEN = re.compile(
    rf"{_OPENING}(?:(?P<word>{_WORD})|{_NUMBER}){_CLOSING}"
    rf"(?:(?P<end>[{_ENDS}]+)|(?P<pause>[{_PAUSES}]))?{_CLOSING}[{_ENDS}{_PAUSES}]?"
)
_CODE = re.compile(r"[={}\\]|\w\(\)|\w\([\w\"'*&]*[,.]|::|->|\);|^#|\w_\w.*\(|^//|^/\*")
_DETACHED = re.compile("[.,،।۔]")  # A tokenizer leaves these marks standing alone.

# In prose, the shares of each kind among all tokens lie within these bounds.
_FEWEST_WORDS = 0.75
_MOST_NUMBERS = 0.12  # Postal addresses and logs have more.
_MOST_OTHERS = 0.08
_MOST_CODE = 0.02
_FEWEST_PUNCTUATED = 0.03
_MOST_PUNCTUATED = 0.4
# This is a share of the words. Lists of names have more.
_MOST_CAPITALIZED = 0.6
# This is a share of the punctuated words. A list with commas has fewer, as it has no sentences.
_FEWEST_SENTENCE_ENDS = 0.1


def _kinds(token: str) -> list[str]:
    """Return all the kinds under which `token` is counted."""
    if _CODE.search(token):
        return ["code"]
    if _DETACHED.fullmatch(token):
        return ["detached"]
    match = _TOKEN.fullmatch(token)
    if not match:
        return ["other"] if any(map(str.isalnum, token)) else []
    word = match["word"]
    if not word:
        return ["number"]
    kinds = ["word"]
    if match["end"]:
        kinds.append("end")
    elif match["pause"]:
        kinds.append("pause")
    if word[0].isupper():
        kinds.append("capitalized")
    return kinds


def is_prose(head: bytes) -> bool:
    """Return whether the text that starts with `head` is sentences as people write them.

    In doubt it is not, as splitting ids, addresses or code at their punctuation would merge them.
    """
    tokens = without_markup(head).decode(errors="replace").split()
    counts = Counter[str]()
    for token, count in Counter(tokens).items():
        for kind in _kinds(token[:_LONGEST_JUDGED]):
            counts[kind] += count
    total = len(tokens)
    punctuated = counts["end"] + counts["pause"]
    return (
        counts["word"] > _FEWEST_WORDS * total
        and counts["number"] < _MOST_NUMBERS * total
        and counts["other"] < _MOST_OTHERS * total
        and counts["code"] < _MOST_CODE * total
        and counts["capitalized"] < _MOST_CAPITALIZED * counts["word"]
        and _FEWEST_PUNCTUATED * total < punctuated < _MOST_PUNCTUATED * total
        and counts["detached"] < punctuated
        and counts["end"] > _FEWEST_SENTENCE_ENDS * punctuated
    )
