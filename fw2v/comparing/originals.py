"""A corpus's text as it was written, in a temporary file, with the source of each piece."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.system.scratch import Scratch

_PIECE = 1 << 20  # bytes that are read at a time


class Original(NamedTuple):
    """The place of a file's text, or of one row's, in `Originals`."""

    name: str
    row: int  # from 1, or 0 for a whole file
    start: int
    stop: int


class Originals(Scratch):
    """The temporary file. Texts are appended to it, and read back by their places."""

    def __init__(self) -> None:
        super().__init__(np.uint8, "a copy of the corpus", "byte of it")

    def append(self, text: bytes) -> None:
        """Add `text` at the end, which is at `length`."""
        self.write(self.length, np.frombuffer(text, np.uint8))

    def pieces(self, originals: Iterable[Original]) -> Iterator[bytes]:
        """Yield the texts at these places in turn, in pieces of bounded size."""
        for original in originals:
            for start in range(original.start, original.stop, _PIECE):
                yield self.read(start, min(start + _PIECE, original.stop)).tobytes()
