"""Vectors that are means of shared rows: n-grams (Bojanowski et al. 2017) or items' features."""

from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.sgd.working_set import SubwordRows
from fw2v.subwords.hashing import NO_LIMIT, Spellings, hashes_of
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import NO_ROW, Subwords, row_sums
from fw2v.types import Doubles, Flags, Floats, Ids, Longs

_FIRST_CHARACTERS = 40  # in which the n-grams of a word begin, under version 1 of the text rules
_SHORTEST_SEGMENT, LONGEST_SEGMENT = 32, 16_384  # centres
_ROWS_AT_ONCE = 8192


def _segment_length(words: int) -> int:
    """Return the number of centres to train between compositions, for so many `words`.

    A longer segment is faster. But its words learn nothing from each other, so they must be a small
    part of the vocabulary.
    """
    return min(max(int(words**1.5 / 1500), _SHORTEST_SEGMENT), LONGEST_SEGMENT)


@kernel
def _count_repeats(rows: Ids, starts: Longs, tally: Ids, squares: Floats) -> None:
    """Fill `squares` with Σ m² for each word, where it has each of its distinct rows m times."""
    for word in range(len(squares)):
        of_word = rows[starts[word] : starts[word + 1]]
        for row in of_word:
            squares[word] += 2 * tally[row] + 1
            tally[row] += 1
        for row in of_word:
            tally[row] = 0


class Composition:
    """The table from each word to its shared rows, which are `rows[starts[w] : starts[w + 1]]`."""

    name = "features"  # of the matrix of the shared rows

    def __init__(
        self,
        words: Sequence[str],
        rows: Ids,
        starts: Longs,
        shared: int,
        has_word_rows: bool = True,
    ) -> None:
        self._words, self._rows, self._starts, self.shared = words, rows, starts, shared
        self._has_word_rows = has_word_rows
        self._row_counts = np.diff(starts).astype(np.float32) + has_word_rows
        self.mean_rows = float(self._row_counts.mean())

    def allocate(self, word_rows: Floats, size: int, trained_words: int) -> Floats:
        """Allocate and return the shared rows that go with `word_rows`, and set `parts`."""
        ngrams, squares = aligned_zeros(self.shared, size), np.zeros_like(self._row_counts)
        _count_repeats(self._rows, self._starts, np.zeros(len(ngrams), np.int32), squares)
        # A row that a word has m times gets its change m times, and then counts m times.
        spread_factors = self._row_counts / (squares + self._has_word_rows)

        order = np.array(sorted(range(len(word_rows)), key=self._words.__getitem__), np.int32)
        ranks = np.argsort(order).astype(np.int32)
        table = word_rows, self._has_word_rows, ngrams, self._rows, self._starts, spread_factors
        length, no_multipliers = _segment_length(trained_words), np.empty(0, np.float32)
        self.parts = SubwordRows(*table, no_multipliers, length, order, ranks)
        self._word_rows, self._shared_rows = word_rows[:, :size], ngrams[:, :size]
        return ngrams

    def _sums(self, words: int) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, words, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, words)
            starts = self._starts[start : stop + 1]
            yield slice(start, stop), row_sums(self._shared_rows, self._rows, starts)

    def start(self, exact: int) -> None:
        """Adjust the word rows, which hold the initial vectors, so that the means equal those.

        If the shared rows have been trained, only the first `exact` words keep their vectors. The
        rest also get what those rows add.
        """
        if not self._has_word_rows:
            self._word_rows[:] = 0
            return
        self._word_rows *= self._row_counts[:, np.newaxis]
        for words, sums in self._sums(exact):
            self._word_rows[words] -= sums

    def row_multipliers(self, word_multipliers: Doubles) -> Floats:
        """Return each shared row's learning-rate multiplier: the least of any word that uses it."""
        multipliers = np.ones(self.shared * bool(len(word_multipliers)), np.float32)
        starts = self._starts[: len(word_multipliers) + 1]
        of_words = np.repeat(word_multipliers.astype(np.float32), np.diff(starts))
        np.minimum.at(multipliers, self._rows[: starts[-1]], of_words)
        return multipliers

    def means(self, of_word_rows: Doubles, of_shared_rows: Floats) -> Doubles:
        """Return, by word, the mean of a number that each of its rows has."""
        sums = row_sums(of_shared_rows[:, np.newaxis], self._rows, self._starts)[:, 0]
        return (sums + of_word_rows * self._has_word_rows) / self._row_counts

    def uses(self, word_uses: Doubles | Flags) -> Doubles:
        """Return how often each shared row is used, given how often each word is."""
        weights = np.repeat(word_uses, np.diff(self._starts))
        return np.bincount(self._rows, weights, self.shared).astype(float)

    def vectors(self) -> Floats:
        vectors = np.empty(self._word_rows.shape, np.float32)
        for words, sums in self._sums(len(vectors)):
            sums += self._word_rows[words]
            np.divide(sums, self._row_counts[words, np.newaxis], out=vectors[words])
        return vectors


class NgramComposition(Composition):
    """The n-gram rows of a vocabulary's words. Only the buckets that some word uses have a row."""

    name = "ngrams"

    def __init__(self, words: Sequence[str], scheme: Scheme, text_rules: int) -> None:
        max_starts = NO_LIMIT if text_rules > 1 else _FIRST_CHARACTERS
        hashes, starts = hashes_of(Spellings.of(words), scheme, max_starts)
        hashes %= np.uint32(scheme.bucket)
        buckets, rows = np.unique(hashes, return_inverse=True)
        self._scheme, self.buckets = scheme, buckets.astype(np.int64)
        has_word_rows = not scheme.floret_hashes
        super().__init__(words, rows.astype(np.int32), starts, len(buckets), has_word_rows)

    def copy_from(self, pretrained: Subwords) -> None:
        for start in range(0, len(self.buckets), _ROWS_AT_ONCE):
            rows = pretrained.rows_of(self.buckets[start : start + _ROWS_AT_ONCE])
            stored = np.flatnonzero(rows != NO_ROW)
            self._shared_rows[start + stored] = pretrained.matrix[rows[stored]]

    def subwords(self, centre: Floats | None = None) -> Subwords:
        return Subwords(self._scheme, self._shared_rows, self.buckets, self._words, centre)

    def vectors(self) -> Floats:
        if self._has_word_rows:
            return super().vectors()
        return self.subwords().compose(self._words)  # as spaCy will, however long the word
