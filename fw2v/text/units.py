"""Making one line of each paragraph, or of a whole file."""

from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.text.tokenizer import is_space
from fw2v.types import Bytes

_NEWLINE, _RETURN, _SPACE = b"\n\r "
UNBROKEN = bytes.maketrans(b"\n\r", b"  ")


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


def in_units(pieces: Iterable[bytes], unit: str) -> Iterator[bytes]:
    """The text of one file, with a line end after each unit."""
    ended, state = True, (False, False)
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
