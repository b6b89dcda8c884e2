"""Word ids in an unnamed temporary file, which the system removes however the process ends."""

import os
import tempfile
from collections.abc import Iterator

import numpy as np

from fw2v.arrays import Ids
from fw2v.errors import Fw2vError
from fw2v.tokenizer import translate

_PIECE = 1 << 18
_ID_BYTES = 4


class Spool:
    """A stream of ids with one LINE_END after each line. Any thread may read it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.length = self.lines = self.longest_line = self._open_line = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def tokens(self) -> int:
        return self.length - self.lines

    def append(self, ids: Ids, mapping: Ids) -> None:
        """Add `ids`, which are overwritten, as `mapping` translates them."""
        filled, lines, self._open_line, longest = translate(ids, mapping, self._open_line)
        unwritten, offset = ids[:filled].view(np.uint8), self.length * _ID_BYTES
        try:
            while len(unwritten):
                written = os.pwrite(self._file.fileno(), unwritten.data, offset)
                unwritten, offset = unwritten[written:], offset + written
        except OSError as error:
            raise Fw2vError(
                f"Cannot write the tokenized corpus in {tempfile.gettempdir()}: {error.strerror}. "
                f"Set TMPDIR to a folder with room for {_ID_BYTES} bytes a token."
            ) from error
        self.length += filled
        self.lines += lines
        self.longest_line = max(self.longest_line, longest)

    def read(self, start: int, stop: int) -> Ids:
        ids = np.empty(stop - start, np.int32)
        if os.preadv(self._file.fileno(), [ids.data], start * _ID_BYTES) != ids.nbytes:
            raise Fw2vError(f"The tokenized corpus in {tempfile.gettempdir()} was cut short.")
        return ids

    def pieces(self, start: int, stop: int) -> Iterator[Ids]:
        for at in range(start, stop, _PIECE):
            yield self.read(at, min(at + _PIECE, stop))

    def rewrite(self, mapping: Ids, source: "Spool") -> None:
        """Become a translation of `source`, which may be this very spool: ids only drop out."""
        pieces = source.pieces(0, source.length)
        self.length = self.lines = self.longest_line = self._open_line = 0
        for ids in pieces:
            self.append(ids, mapping)
        self._file.truncate(self.length * _ID_BYTES)
