"""Splitting a text into words and spelling them, before any list of words is applied."""

from collections.abc import Sequence

import numpy as np

from fw2v.settings.rules import AUTO
from fw2v.tokens.case import cased_bytes, in_normal_form, normalized
from fw2v.tokens.text_rules import TextRules

WIDE_SPACES = "\N{NO-BREAK SPACE}".encode(), "\N{IDEOGRAPHIC SPACE}".encode()
_LAST_ASCII = 127
_FEWEST_BYTES_SIFTED = 1 << 12
_MOST_SHARE_SIFTED = 0.05  # of bytes that are not ASCII


def _without_plain_ascii(text: bytes) -> bytes:
    """Return the runs of non-ASCII bytes, each with the character that it might combine with.

    They are in NFC just if `text` is. Where leaving out the rest would save no time, it stays.
    """
    if len(text) < _FEWEST_BYTES_SIFTED:
        return text
    codes = np.frombuffer(text, np.uint8)
    is_taken = codes > _LAST_ASCII
    if np.count_nonzero(is_taken) > _MOST_SHARE_SIFTED * len(text):
        return text
    is_taken[:-1] |= is_taken[1:]
    return codes[np.flatnonzero(is_taken)].tobytes()


def with_plain_spelling(text: bytes, rules: TextRules) -> bytes:
    """Return `text` in NFC and with ordinary spaces, if `rules` are a classifier's usual ones."""
    if rules.tokenize != AUTO or text.isascii():
        return text
    excerpt = _without_plain_ascii(text)
    is_known_normal = excerpt is not text and in_normal_form(excerpt) == excerpt
    for space in WIDE_SPACES:
        if space in excerpt:
            text = text.replace(space, b" ")
    return text if is_known_normal else in_normal_form(text)


def split_text(text: bytes, rules: TextRules) -> bytes:
    """Return the tokens of `text` with white space between them. Its line ends stay."""
    if rules.tokenize != "words":
        return cased_bytes(with_plain_spelling(text, rules), rules)
    from fw2v.tokens.words import split_words  # Numba is slow to import.

    return normalized(split_words(text, rules.version).tobytes(), rules)


def split_lines(lines: Sequence[str], rules: TextRules) -> list[list[bytes]]:
    """Return the tokens of each of a few `lines`, such as the entries of a list."""
    text = "".join(f"{line}\n" for line in lines).encode(errors="surrogatepass")
    return [line.split() for line in split_text(text, rules).split(b"\n")[:-1]]
