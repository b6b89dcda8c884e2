"""The corpus as word ids, in a temporary file."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.system.scratch import Scratch
from fw2v.tokens.tokenizer import translate
from fw2v.types import LINE_END, Ids, Longs

_PIECE = 1 << 18  # So many ids are read at once.
_UNCHANGED = np.empty(0, np.int32)  # This mapping keeps every id.


class Spool(Scratch):
    """The encoded corpus, spooled to a temporary file: word ids, with a LINE_END after a line."""

    def __init__(self) -> None:
        super().__init__(np.int32, content="the tokenized corpus", unit="token")
        self.lines = 0
        self.longest_line = 0
        self._open_line = 0  # the number of words since the last LINE_END
        # These are the offsets where parts end, such as files. Rewriting keeps them up to date.
        self.breaks: list[int] = []

    @property
    def tokens(self) -> int:
        """The number of ids that are words."""
        return self.length - self.lines

    def append(self, ids: Ids, mapping: Ids = _UNCHANGED) -> None:
        """Append `ids`, without unknown words and empty lines. The array is overwritten.

        :param mapping: The id to store for each word, or UNKNOWN to leave it out.
        """
        filled, lines, self._open_line, longest = translate(ids, mapping, self._open_line)
        self.write(self.length, ids[:filled])
        self.lines += lines
        self.longest_line = max(self.longest_line, longest)

    def pieces(self, start: int, stop: int) -> Iterator[Ids]:
        """Yield the ids between two offsets, in arrays that may end in the middle of a line."""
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
        """Replace the content with that of `source`, part by part.

        :param source: The spool that gives the parts, which may be this one.
        :param pieces: Yields the new ids for the part between two offsets. If it reads this spool,
            it must stay ahead of the writing.
        :param mapping: The id to store for each word, or UNKNOWN to leave it out.
        """
        edges = [0, *source.breaks, source.length]
        self.length = 0
        self.lines = 0
        self.longest_line = 0
        self._open_line = 0
        part_ends = []
        for start, stop in pairwise(edges):
            for ids in pieces(start, stop):
                self.append(ids, mapping)
            part_ends.append(self.length)
        self.breaks = part_ends[:-1]
        self.file.truncate(self.length * self._dtype.itemsize)

    def counts(self, words: int, start: int = 0, stop: int | None = None) -> Longs:
        """Count the spool's ids, whatever a given vocabulary says.

        :param words: The size of the vocabulary.
        :param start, stop: The offsets to count between. By default all is counted.
        :return: The count of each id.
        """
        # As bincount takes no negative number, the ids are shifted to give LINE_END the first bin.
        counts = np.zeros(words + 1, np.int64)
        for ids in self.pieces(start, stop or self.length):
            counts += np.bincount(ids - LINE_END, minlength=len(counts))
        return counts[1:]

    def check_trainable(self, counts: Longs) -> None:
        """Raise an error if the corpus, whose words have these `counts`, can teach nothing."""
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
