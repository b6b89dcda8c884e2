"""A model's text rules as the tokenizer.json of Hugging Face's tokenizers.

Its normalizers rewrite a text as the model's tokens with spaces between them. They can put only a
fixed string in place of a match, so the patterns rely on looking around and on \\K.
"""

import html.entities
import itertools
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from fw2v.tokens.case import DOTLESS_CAPITAL_I
from fw2v.tokens.lists import phrase_passes, stopwords_of
from fw2v.tokens.markup import ELEMENTS
from fw2v.tokens.text_rules import TextRules

Step = dict[str, Any]

# These are the insides of character classes, for the classes of `tokens/words.py`.
_ALPHANUMERIC = r"\p{L}\p{Nl}\p{Nd}"
_MARK = r"\p{M}\x{200C}\x{200D}"
_JOINER = r"'_\x{B7}\x{387}\x{5F3}\x{5F4}"
_CASED = r"\p{Ll}\p{Lu}\p{Lt}"

_TOKEN_START = "(?<![^ ])"
_TOKEN_END = "(?![^ ])"
_NAME = "[a-z][a-z0-9_:-]{0,40}"
_TAG = (
    f"(?i)<(?:(?:{ELEMENTS}) ?|/{_NAME} ?|{_NAME} ?/|{_NAME} [^<>]*=[\"'a-z0-9_][^<>]*"
    "|!--[^<>]*--|!doctype [^<>]*)>"
)
_APOSTROPHE_REFERENCE = "&(?:apos|[lr]squo|#0*(?:39|146|821[67])|#[xX]0*(?:27|201[89]));"
_PHRASE_END = "\0"  # The first step has taken it out of the text.


def _replace(pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or c in " _" else f"\\x{{{ord(c):X}}}" for c in text)


def _any_of(texts: Iterable[str], depth: int = 4) -> str:
    """Return a pattern that branches on the first characters, to be quick for many `texts`."""
    texts = sorted(set(texts))
    if not depth or len(texts) == 1:
        return f"(?:{'|'.join(map(_escaped, texts))})"
    branches = (
        _escaped(first) + _any_of((text[1:] for text in alike), depth - 1)
        for first, alike in itertools.groupby(texts, itemgetter(slice(1)))
    )
    return f"(?:{'|'.join(branches)})"


def _finding_words(text_rules: int) -> Iterator[Step]:
    """Yield the steps of `-tokenize words`."""
    if text_rules > 1:
        yield _replace(r'(?<=[\x{580}-\x{5FF}])"(?=[\x{5D0}-\x{5EA}])', "״")
        yield _replace(_TAG, " ")
        yield _replace(_APOSTROPHE_REFERENCE, "'")
        names = _any_of(html.entities.name2codepoint)
        yield _replace(f"&(?:{names}|#[0-9]{{1,7}}|#[xX][0-9a-fA-F]{{1,6}});", " ")
    yield _replace(r"[\p{Cf}&&[^\x{200B}-\x{200D}]]", "")
    yield _replace("[’‘´＇]" if text_rules > 1 else "’", "'")
    yield _replace(
        f"[^{_ALPHANUMERIC}{_MARK}{_JOINER}.,]+"
        r"|(?<!\p{Nd})[.,]|[.,](?!\p{Nd})"
        f"|(?<![{_ALPHANUMERIC}{_MARK}])[{_JOINER}]|[{_JOINER}](?![{_ALPHANUMERIC}])",
        " ",
    )
    yield _replace(f"{_TOKEN_START}[{_MARK}]+[{_JOINER}]?", " ")


def _lowering(rules: TextRules) -> Iterator[Step]:
    if rules.is_turkish:
        yield _replace(DOTLESS_CAPITAL_I, "ı")
    # The Lowercase step does not know that sigma has another form at the end of a word.
    yield _replace(f"(?<=[{_CASED}])Σ(?![\\p{{M}}'.]*[{_CASED}])", "ς")
    yield {"type": "Lowercase"}
    if rules.version > 1:
        yield _replace(r"i\x{307}", "i")


def _joining(phrases: list[list[bytes]]) -> Iterator[Step]:
    """Yield the steps of one pass: mark the end of each phrase, and then join its words."""
    for length, alike in itertools.groupby(sorted(phrases, key=len, reverse=True), len):
        listed = _any_of(b" ".join(phrase).decode() for phrase in alike)
        yield _replace(f"{_TOKEN_START}{listed}\\K ", f"{_PHRASE_END} ")
        yield _replace(f" (?=(?:[^ ]+ ){{0,{length - 2}}}[^ ]+\\x00)", "_")
        yield _replace(r"\x00", "")


def _normalizers(rules: TextRules) -> Iterator[Step]:
    yield _replace(r"[\x00\t\n\x0B\f\r]", " ")
    if prefix := rules.label_prefix.decode(errors="replace"):
        spaces = r" \x{A0}\x{3000}"
        yield _replace(f"(?<![^{spaces}]){_escaped(prefix)}[^{spaces}]*", "")
    if rules.tokenize == "words":
        yield from _finding_words(rules.version)
    if rules.lowercase:
        yield from _lowering(rules)
    if rules.tokenize == "words":
        yield {"type": "NFC"}
    if stopwords := stopwords_of(rules):
        yield _replace(f"{_TOKEN_START}{_any_of(map(bytes.decode, stopwords))}{_TOKEN_END}", " ")
    passes = phrase_passes(rules)
    if passes:
        # The patterns of phrases need exactly one space after each token.
        yield _replace(" +", " ")
        yield _replace(r"\z", " ")
        for phrases in passes:
            yield from _joining(phrases)


def tokenizer_record(rules: TextRules, words: Sequence[str]) -> dict[str, Any]:
    """Return the tokenizer of distinct `words`, of which the last stands for any other."""
    split = {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed", "invert": False}
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "post_processor": None,
        "decoder": None,
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": list(_normalizers(rules))},
        "pre_tokenizer": split,
        "model": {
            "type": "WordLevel",
            "vocab": {word: row for row, word in enumerate(words)},
            "unk_token": words[-1],
        },
    }
