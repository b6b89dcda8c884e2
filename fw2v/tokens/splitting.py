"""Splitting a text into words and spelling them, before any list of words is applied."""

from collections.abc import Sequence

from fw2v.settings.rules import AUTO
from fw2v.tokens.case import cased_bytes, in_normal_form, normalized
from fw2v.tokens.text_rules import TextRules

WIDE_SPACES = "\N{NO-BREAK SPACE}".encode(), "\N{IDEOGRAPHIC SPACE}".encode()


def with_rare_replaced(text: bytes, rare: bytes, replacement: bytes) -> bytes:
    """Do as `bytes.replace` does, but far sooner if `text` lacks a byte of the `rare` string."""
    return text.replace(rare, replacement) if all(byte in text for byte in rare) else text


def with_plain_spelling(text: bytes, rules: TextRules) -> bytes:
    """Return `text` in NFC and with ordinary spaces, if `rules` are a classifier's usual ones."""
    if rules.tokenize != AUTO or text.isascii():
        return text
    for space in WIDE_SPACES:
        text = with_rare_replaced(text, space, b" ")
    return in_normal_form(text)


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
