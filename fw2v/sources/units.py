"""Making one line of each paragraph, or of a whole file."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.tokens.tokenizer import is_space
from fw2v.types import Bytes

_NEWLINE, _RETURN, _SPACE = b"\n\r "
_LINE_ENDS_TO_SPACES = bytes.maketrans(b"\n\r", b"  ")

_SOFT_HYPHEN = "\N{SOFT HYPHEN}".encode()
# Each pattern matches one kind of hyphen at the end of a line, with the next line's indent. They
# are listed by their first bytes, as a single pattern for all would search slowly.
_BROKEN_WORDS = {
    hyphen[:1]: re.compile(hyphen + rb"[ \t]*(?:\r\n?|\n)[ \t]*")
    for hyphen in map(str.encode, ("-", "\N{SOFT HYPHEN}", "\N{HYPHEN}"))
}
# This matches up to the last word that ends in no hyphen. The two bytes end the wide hyphens.
_LAST_WHOLE_WORD = re.compile(rb"(?s).*[^\s\-\xad\x90](?=\s)")
_CONTEXT_BYTES = 8  # So many bytes before a hyphen hold a whole character.
_MOST_HELD_BYTES = 4096

# A suspended hyphen stands for the second half of a later compound, as in "pre- and post-war".
# These conjunctions show one, since no word is broken just before their letters.
_CONJUNCTIONS = "and und oder bzw sowie och eller og és vagy или"
# These may also end a word, as in "col-or", so they show one only before a hyphenated compound.
_AMBIGUOUS_CONJUNCTIONS = "or nor to vs versus bis als wie noch en of et ou y e o ed ja tai i и"
_AFTER_SUSPENDED_HYPHEN = re.compile(
    rf"(?:{_CONJUNCTIONS.replace(' ', '|')})(?:\.|/\w+)?\s"
    rf"|(?:{_AMBIGUOUS_CONJUNCTIONS.replace(' ', '|')})\.?\s+\w+[-\N{{HYPHEN}}]\w",
    re.IGNORECASE,
)
_LOOK_AHEAD_BYTES = 128  # These hold a conjunction and the first half of a compound.


def _mended(hyphen: re.Match[bytes], following: bytes, text_rules: int) -> bytes:
    """Return nothing for a `hyphen` that breaks a word, and else the match as it stands.

    No word is broken in `Anglo-` above `Saxon`, or in `pre-` above `and post-war`.

    :param following: The text after the string in which the `hyphen` was found.
    """
    text = hyphen.string
    start, stop = hyphen.span()
    before = text[max(start - _CONTEXT_BYTES, 0) : start].decode(errors="replace")[-1:]
    ahead = (text[stop : stop + _LOOK_AHEAD_BYTES] + following)[:_LOOK_AHEAD_BYTES]
    after = ahead.decode(errors="replace")
    ends_in_letter = before.isalpha() or (before and unicodedata.category(before).startswith("M"))
    goes_on = after[:1].isalpha() and (before.isupper() or not after[0].isupper())
    if not (ends_in_letter and goes_on):
        return hyphen[0]
    may_be_suspended = text_rules > 2 and not hyphen[0].startswith(_SOFT_HYPHEN)
    if may_be_suspended and _AFTER_SUSPENDED_HYPHEN.match(after):
        return hyphen[0]
    return b""


def _without_breaks(text: bytes, following: bytes, text_rules: int) -> bytes:
    mended = functools.partial(_mended, following=following, text_rules=text_rules)
    for first_byte, broken_word in _BROKEN_WORDS.items():
        if first_byte in text:
            text = broken_word.sub(mended, text)
    return text


def _dehyphenated(pieces: Iterable[bytes], text_rules: int) -> Iterator[bytes]:
    """Yield the text with its broken words mended, wherever the `pieces` end."""
    held = b""
    for piece in pieces:
        text = held + piece
        latest = max(len(text) - _LOOK_AHEAD_BYTES, 0)
        earliest = max(latest - _MOST_HELD_BYTES, 0)
        last_word = _LAST_WHOLE_WORD.match(text, earliest, latest)
        cut = last_word.end() if last_word else earliest
        held = text[cut:]
        yield _without_breaks(text[:cut], held[:_LOOK_AHEAD_BYTES], text_rules)
    yield _without_breaks(held, b"", text_rules)


@kernel
def _unwrap(text: Bytes, has_words: bool, after_return: bool) -> tuple[bool, bool]:
    """Turn the ends of all but blank lines into spaces. The flags carry over to the next text."""
    for at in range(len(text)):
        byte = text[at]
        if byte == _NEWLINE and after_return:
            text[at] = _SPACE
        elif byte in (_NEWLINE, _RETURN):
            text[at] = _SPACE if has_words else _NEWLINE
            has_words = False
        else:
            has_words |= not is_space(byte)
        after_return = byte == _RETURN
    return has_words, after_return


def in_units(pieces: Iterable[bytes], unit: str, text_rules: int) -> Iterator[bytes]:
    """Yield the text of one file, with a line end after each unit."""
    is_ended = True
    has_words = False
    after_return = False
    if unit != "line" and text_rules > 1:
        pieces = filter(None, _dehyphenated(pieces, text_rules))
    for piece in pieces:
        if unit == "paragraph":
            text = np.frombuffer(piece, np.uint8).copy()
            has_words, after_return = _unwrap(text, has_words, after_return)
            piece = text.tobytes()
        elif unit == "file":
            piece = piece.translate(_LINE_ENDS_TO_SPACES)
        is_ended = piece.endswith((b"\n", b"\r"))
        yield piece
    if not is_ended:
        yield b"\n"
