"""The corpus as word ids, in a temporary file."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.system.scratch import Scratch
from fw2v.tokens.tokenizer import translate
from fw2v.types import LINE_END, Ids, Longs

_PIECE = 1 << 18
_UNCHANGED = np.empty(0, np.int32)


class Spool(Scratch):
    """The encoded corpus, spooled to a temporary file: word ids, with a LINE_END after a line."""

    def __init__(self) -> None:
        super().__init__(np.int32, "the tokenized corpus", "token")
        self.lines = self.longest_line = self._open_line = 0
        self.breaks: list[int] = []  # where parts end, such as files; they outlast any rewriting

    @property
    def tokens(self) -> int:
        return self.length - self.lines

    def append(self, ids: Ids, mapping: Ids = _UNCHANGED) -> None:
        """Append `ids`, translated by `mapping`. The array is overwritten."""
        filled, lines, self._open_line, longest = translate(ids, mapping, self._open_line)
        self.write(self.length, ids[:filled])
        self.lines += lines
        self.longest_line = max(self.longest_line, longest)

    def pieces(self, start: int, stop: int) -> Iterator[Ids]:
        for at in range(start, stop, _PIECE):
            yield self.read(at, min(at + _PIECE, stop))

    def rewrite(self, mapping: Ids, source: "Spool") -> None:
        """Refill with `source` under `mapping`. It may be this spool, as ids only drop out."""
        self.refill(source, source.pieces, mapping)

    def refill(
        self,
        source: "Spool",
        pieces: Callable[[int, int], Iterable[Ids]],
        mapping: Ids = _UNCHANGED,
    ) -> None:
        """Refill with the `pieces` of each part of `source`, which must stay ahead of writing."""
        parts = pairwise([0, *source.breaks, source.length])
        self.length = self.lines = self.longest_line = self._open_line = 0
        ends = []
        for start, stop in parts:
            for ids in pieces(start, stop):
                self.append(ids, mapping)
            ends.append(self.length)
        self.breaks = ends[:-1]
        self.file.truncate(self.length * self._dtype.itemsize)

    def counts(self, words: int, start: int = 0, stop: int | None = None) -> Longs:
        """Count the spool's ids, whatever a given vocabulary says."""
        counts = np.zeros(words + 1, np.int64)
        for ids in self.pieces(start, stop or self.length):
            counts += np.bincount(ids - LINE_END, minlength=len(counts))
        return counts[1:]

    def check_trainable(self, counts: Longs) -> None:
        if np.count_nonzero(counts) == 1:
            raise Fw2vError(
                "The vocabulary has only one distinct word, so there is nothing to learn. "
                "Lower -min-count, or use more text."
            )
        if self.longest_line == 1:
            raise Fw2vError(
                "No line holds more than one word of the vocabulary, so there are no pairs to "
                "train on. Put a sentence on each line, with spaces between its words."
            )
