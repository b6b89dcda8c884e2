"""The table of n-gram vectors, and the word vectors that are composed from it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import kernel
from fw2v.compute.memory import flat_view
from fw2v.subwords.hashing import Spellings, hashes_of
from fw2v.subwords.scheme import Scheme
from fw2v.system import machine
from fw2v.system.checked import LazyRows, verified_at, whole
from fw2v.system.parallel import map_in_order
from fw2v.types import SENTENCE_END, Flags, Floats, Ids, Longs

NO_ROW = -1
_LONGEST_WORD = 1000  # bytes, as in a corpus
_PREFETCH_ROWS = 4
_NUMBERS_AT_ONCE = 1 << 18


@kernel
def _add_rows(numbers: Floats, stride: int, rows: Ids, starts: Longs, sums: Floats) -> None:
    size = sums.shape[1]
    for word in range(len(sums)):
        total = sums[word]
        for at in range(starts[word], starts[word + 1]):
            upcoming = max(rows[min(at + _PREFETCH_ROWS, len(rows) - 1)], 0)
            for column in range(0, size, CACHE_LINE):
                prefetch(address(numbers, upcoming * stride), column)
            if rows[at] != NO_ROW:
                vector = numbers[rows[at] * stride : rows[at] * stride + size]
                for column in range(size):
                    total[column] += vector[column]


def row_sums(matrix: Floats, rows: Ids, starts: Longs) -> Floats:
    """Return, for each word w, the sum of the rows `rows[starts[w] : starts[w + 1]]`."""
    sums = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    if len(matrix):
        _add_rows(*flat_view(matrix), rows, starts, sums)
    return sums


class Subwords:
    """A table of n-gram vectors, by hash bucket.

    Row i of `matrix` belongs to bucket `buckets[i]`, or to bucket i if `buckets` is None. Any other
    bucket is zero. `centre` is subtracted from the vector of every bucket, and so of every word.
    """

    def __init__(
        self,
        scheme: Scheme,
        matrix: LazyRows,
        buckets: Longs | None,
        known: Sequence[str] | Spellings,
        centre: Floats | None = None,
    ) -> None:
        self.scheme, self._rows, self.buckets, self._known = scheme, matrix, buckets, known
        self.centre, self.size = centre, matrix.shape[1]

    @property
    def matrix(self) -> Floats:
        return whole(self._rows)

    def rotated(self, rotation: Floats) -> "Subwords":
        centre = None if self.centre is None else self.centre @ rotation
        return Subwords(self.scheme, self.matrix @ rotation, self.buckets, self._known, centre)

    def rows_of(self, buckets: Any) -> Ids:
        """Return each bucket's row of `matrix`, or NO_ROW if it has none."""
        if self.buckets is None:
            return buckets.astype(np.int32)
        rows = np.searchsorted(self.buckets, buckets)
        stored = rows < len(self.buckets)
        stored[stored] = self.buckets[rows[stored]] == buckets[stored]
        return np.where(stored, rows, NO_ROW).astype(np.int32)

    def every_bucket(self) -> Iterator[Floats]:
        """Yield the vectors of all buckets in order, a few rows at a time."""
        step, size = 1 + _NUMBERS_AT_ONCE // self.size, self.size
        for start in range(0, self.scheme.bucket, step):
            rows = self.rows_of(np.arange(start, min(start + step, self.scheme.bucket)))
            piece = np.zeros((len(rows), size), np.float32)
            piece[rows != NO_ROW] = self.matrix[rows[rows != NO_ROW]]
            yield piece if self.centre is None else piece - self.centre

    def sums(self, spellings: Spellings) -> tuple[Floats, Floats]:
        """Return the sum of each word's n-gram vectors, and a column with their number."""
        hashes, starts = hashes_of(spellings, self.scheme)
        rows = self.rows_of(hashes % np.uint32(self.scheme.bucket))
        sums = row_sums(verified_at(self._rows, rows[rows != NO_ROW]), rows, starts)
        counts = np.diff(starts).astype(np.float32)[:, np.newaxis]
        return sums if self.centre is None else sums - counts * self.centre, counts

    def means(self, spellings: Spellings, word_rows: Floats | None = None) -> Floats:
        """Return the mean of each word's n-gram vectors and, if given, its row of `word_rows`."""
        means = np.empty((spellings.words, self.size), np.float32)

        def fill(words: slice) -> None:
            sums, counts = self.sums(spellings.part(words))
            if word_rows is not None:
                sums += word_rows[words]
            np.divide(sums, np.maximum(counts + (word_rows is not None), 1), out=means[words])

        _on_all_cores(fill, spellings)
        return means

    def word_rows(self, spellings: Spellings, vectors: Floats) -> Iterator[Floats]:
        """Yield, a few at a time, the word rows whose `means` are `vectors`."""
        for part in spellings.slices():
            sums, counts = self.sums(spellings.part(part))
            yield vectors[part] * (counts + 1) - sums

    def in_every_bucket(self) -> "Subwords":
        """Return the same table with a writable row for each bucket, and nothing to subtract."""
        if self.buckets is None and self.centre is None and self.matrix.flags.writeable:
            return self
        matrix, filled = np.empty((self.scheme.bucket, self.size), np.float32), 0
        for rows in self.every_bucket():
            matrix[filled : filled + len(rows)], filled = rows, filled + len(rows)
        return Subwords(self.scheme, matrix, None, self._known)

    @cached_property
    def _known_hashes(self) -> Any:
        """Return the sorted hashes of the vocabulary's n-grams; buckets collide too often."""
        known = self._known if isinstance(self._known, Spellings) else Spellings.of(self._known)
        plain = self.scheme._replace(floret_hashes=0)
        parts = _on_all_cores(lambda words: hashes_of(known.part(words), plain).values, known)
        hashes = np.concatenate([*parts, np.array([2**32 - 1], np.uint32)])
        hashes.sort()
        return hashes

    def can_compose(self, words: Sequence[str]) -> Flags:
        """Return whether each word shares an n-gram with the vocabulary.

        The composed vector of a word that shares none would be noise.
        """
        spellings, found = Spellings.of(words), np.zeros(len(words), np.bool_)
        for part in spellings.slices():
            chunk = spellings.part(part)
            hashes, starts = hashes_of(chunk, self.scheme._replace(floret_hashes=0), _LONGEST_WORD)
            is_known = self._known_hashes[self._known_hashes.searchsorted(hashes)] == hashes
            hits = np.append(0, np.cumsum(is_known))
            found[part] = (np.diff(hits[starts]) > 0) & (np.diff(chunk.starts) <= _LONGEST_WORD + 2)
        return found

    def compose(self, words: Sequence[str]) -> Floats:
        """Return vectors made from n-grams alone, as for words outside the vocabulary."""
        return self.means(Spellings.of(words))


def _on_all_cores(function: Callable[[slice], Any], spellings: Spellings) -> list[Any]:
    return list(map_in_order(function, spellings.slices(), machine.usable_cores()))


class ComposedRows:
    """The vectors of a vocabulary, each composed only when it is asked for."""

    def __init__(self, subwords: Subwords, spellings: Spellings, word_rows: Floats) -> None:
        self._subwords, self._spellings, self.word_rows = subwords, spellings, word_rows
        self.shape = word_rows.shape

    def __len__(self) -> int:
        return len(self.word_rows)

    @property
    def are_as_in_fasttext(self) -> bool:
        """Whether today's fastText, whose sentence end has no n-grams, gives the same vectors."""
        text, _, end_is_word = self._spellings
        return not (end_is_word and f"<{SENTENCE_END}>".encode() in text.tobytes())

    def first(self, words: int) -> "ComposedRows":
        spellings = self._spellings.part(slice(0, words))
        return ComposedRows(self._subwords, spellings, self.word_rows[:words])

    def __getitem__(self, rows: Any) -> Floats:
        if "whole" in vars(self):
            return self.whole[rows]
        text, starts, end_is_word = self._spellings
        listing = b"".join(text[starts[r] + 1 : starts[r + 1] - 1].tobytes() + b"\0" for r in rows)
        return self._subwords.means(Spellings.parse(listing, end_is_word), self.word_rows[rows])

    @cached_property
    def whole(self) -> Floats:
        return self._subwords.means(self._spellings, self.word_rows)
