"""How a word is spelt: the rule of `-lowercase 1`, and Unicode's normal form."""

import re
import unicodedata
from collections import Counter

from fw2v.tokens.text_rules import TextRules

# An I before a combining mark is part of another letter, such as İ or Î.
DOTLESS_CAPITAL_I = "I(?![\u0300-\u036f])"
_DOTLESS_CAPITAL_I = re.compile(DOTLESS_CAPITAL_I)
_LETTERS = re.compile(r"[^\W\d_]+")
# Turkish has ı or İ in about a third of its words. A text below the first share is not
# Turkish, and a text that reaches the second is mostly Turkish.
_LEAST_TURKISH_SHARE = 0.05
_MOSTLY_TURKISH_SHARE = 0.2


def cased(text: str, rules: TextRules) -> str:
    """Return `text` in the case that `rules` read it in."""
    if not rules.lowercase:
        return text
    if rules.is_turkish:
        text = _DOTLESS_CAPITAL_I.sub("ı", text)
    if rules.version == 1:
        return text.lower()
    # Unicode's own rule gives İ a second, combining dot.
    return text.lower().replace("i\u0307", "i")


def cased_bytes(text: bytes, rules: TextRules) -> bytes:
    """Return what `cased` does, for UTF-8. Invalid bytes stay as they are."""
    if not rules.lowercase:
        return text
    if text.isascii() and not rules.is_turkish:
        return text.lower()
    return cased(text.decode(errors="surrogateescape"), rules).encode(errors="surrogateescape")


def in_normal_form(text: bytes) -> bytes:
    """Return `text` in NFC. Invalid bytes stay as they are."""
    decoded = text.decode(errors="surrogateescape")
    composed = unicodedata.normalize("NFC", decoded)
    return text if composed == decoded else composed.encode(errors="surrogateescape")


def normalized(text: bytes, rules: TextRules) -> bytes:
    """Return the words that `-tokenize words` has found, in their case and in NFC."""
    return in_normal_form(cased_bytes(text, rules))


def has_turkish_case(text: str) -> bool:
    """Return whether I and ı are one letter in `text`, as they are in Turkish and Azeri.

    Text that is only partly Turkish may still use I mostly for i. There, each word with an I votes
    for the rule under which its lower case is a word of the text.
    """
    counts = Counter(_LETTERS.findall(text))
    turkish_words = sum(count for word, count in counts.items() if "ı" in word or "İ" in word)
    if turkish_words <= _LEAST_TURKISH_SHARE * counts.total():
        return False
    if turkish_words >= _MOSTLY_TURKISH_SHARE * counts.total():
        return True
    usual_rules = TextRules(lowercase=True)
    turkish_rules = TextRules(lowercase=True, is_turkish=True)
    turkish_votes = usual_votes = 0
    for word, count in counts.items():
        if "I" not in word:
            continue
        if cased(word, turkish_rules) in counts:
            turkish_votes += count
        if cased(word, usual_rules) in counts:
            usual_votes += count
    return turkish_votes >= usual_votes
