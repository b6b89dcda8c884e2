"""A corpus's text as it was written, in a temporary file, with the source of each piece."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.system.scratch import Scratch

_PIECE = 1 << 20  # bytes


class Original(NamedTuple):
    """The place of a file's text, or of one row's, in `Originals`."""

    name: str
    row: int  # from 1, or 0 for a whole file
    start: int
    stop: int


class Originals(Scratch):
    def __init__(self) -> None:
        super().__init__(np.uint8, "a copy of the corpus", "byte of it")

    def append(self, text: bytes) -> None:
        self.write(self.length, np.frombuffer(text, np.uint8))

    def pieces(self, originals: Iterable[Original]) -> Iterator[bytes]:
        for _, _, start, stop in originals:
            for at in range(start, stop, _PIECE):
                yield self.read(at, min(at + _PIECE, stop)).tobytes()
