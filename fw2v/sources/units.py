"""Making one line of each paragraph, or of a whole file."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.tokens.tokenizer import is_space
from fw2v.types import Bytes

_NEWLINE, _RETURN, _SPACE = b"\n\r "
UNBROKEN = bytes.maketrans(b"\n\r", b"  ")

# Each hyphen at the end of a line, with the next line's indent. One pattern would search slowly.
_BROKEN_WORDS = {
    hyphen[:1]: re.compile(hyphen + rb"[ \t]*(?:\r\n?|\n)[ \t]*")
    for hyphen in map(str.encode, ("-", "\N{SOFT HYPHEN}", "\N{HYPHEN}"))
}
_LAST_WHOLE_WORD = re.compile(rb"(?s).*[^\s\-\xad\x90](?=\s)")
_CONTEXT_BYTES = 8  # on each side of a break, to hold a character
_MOST_HELD = 4096  # bytes


def _joined(found: re.Match[bytes]) -> bytes:
    """Return nothing if the break is inside a word, as it is not in `Anglo-` above `Saxon`."""
    text, (start, stop) = found.string, found.span()
    before = text[max(start - _CONTEXT_BYTES, 0) : start].decode(errors="replace")[-1:]
    after = text[stop : stop + _CONTEXT_BYTES].decode(errors="replace")[:1]
    in_word = before.isalpha() or (before and unicodedata.category(before).startswith("M"))
    goes_on = after.isalpha() and (before.isupper() or not after.isupper())
    return b"" if in_word and goes_on else found[0]


def _without_breaks(text: bytes) -> bytes:
    for first_byte, broken_word in _BROKEN_WORDS.items():
        text = broken_word.sub(_joined, text) if first_byte in text else text
    return text


def _dehyphenated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        text = held + piece
        earliest = max(len(text) - _MOST_HELD, 0)
        whole = _LAST_WHOLE_WORD.match(text, earliest)
        cut = whole.end() if whole else earliest
        held = text[cut:]
        yield _without_breaks(text[:cut])
    yield _without_breaks(held)


@kernel
def _unwrap(text: Bytes, has_words: bool, after_return: bool) -> tuple[bool, bool]:
    """Turn the ends of all but blank lines into spaces. The flags carry over to the next text."""
    for at in range(len(text)):
        byte = text[at]
        if byte == _NEWLINE and after_return:
            text[at] = _SPACE
        elif byte in (_NEWLINE, _RETURN):
            text[at], has_words = _SPACE if has_words else _NEWLINE, False
        else:
            has_words |= not is_space(byte)
        after_return = byte == _RETURN
    return has_words, after_return


def in_units(pieces: Iterable[bytes], unit: str, text_rules: int) -> Iterator[bytes]:
    """Yield the text of one file, with a line end after each unit."""
    ended, state = True, (False, False)
    if unit != "line" and text_rules > 1:
        pieces = filter(None, _dehyphenated(pieces))
    for piece in pieces:
        if unit == "paragraph":
            text = np.frombuffer(piece, np.uint8).copy()
            state = _unwrap(text, *state)
            piece = text.tobytes()
        elif unit == "file":
            piece = piece.translate(UNBROKEN)
        ended = piece.endswith((b"\n", b"\r"))
        yield piece
    if not ended:
        yield b"\n"
