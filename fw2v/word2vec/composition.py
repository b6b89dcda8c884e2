"""A vocabulary whose vectors are made of n-grams' rows (Bojanowski et al. 2017)."""

from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.sgd.working_set import SubwordRows
from fw2v.subwords.hashing import NO_LIMIT, Spellings, hashes_of
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import NO_ROW, Subwords, row_sums
from fw2v.types import Doubles, Floats, Ids, Longs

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
    """The n-gram rows of a vocabulary's words. Only the buckets that some word uses have a row."""

    def __init__(self, words: Sequence[str], scheme: Scheme, text_rules: int) -> None:
        self._words, self._scheme = words, scheme
        max_starts = NO_LIMIT if text_rules > 1 else _FIRST_CHARACTERS
        hashes, self._starts = hashes_of(Spellings.of(words), scheme, max_starts)
        hashes %= np.uint32(scheme.bucket)
        buckets, rows = np.unique(hashes, return_inverse=True)
        self.buckets, self._rows = buckets.astype(np.int64), rows.astype(np.int32)
        self._has_word_rows = not scheme.floret_hashes
        self._row_counts = np.diff(self._starts).astype(np.float32) + self._has_word_rows
        self.mean_rows = float(self._row_counts.mean())

    def allocate(self, word_rows: Floats, size: int) -> Floats:
        """Allocate and return the n-gram matrix that goes with `word_rows`, and set `parts`."""
        ngrams, squares = aligned_zeros(len(self.buckets), size), np.zeros_like(self._row_counts)
        _count_repeats(self._rows, self._starts, np.zeros(len(ngrams), np.int32), squares)
        # A row that a word has m times gets its change m times, and then counts m times.
        spread_factors = self._row_counts / (squares + self._has_word_rows)

        order = np.array(sorted(range(len(word_rows)), key=self._words.__getitem__), np.int32)
        ranks = np.argsort(order).astype(np.int32)
        table = word_rows, self._has_word_rows, ngrams, self._rows, self._starts, spread_factors
        length, no_multipliers = _segment_length(len(word_rows)), np.empty(0, np.float32)
        self.parts = SubwordRows(*table, no_multipliers, length, order, ranks)
        self._word_rows, self._ngrams = word_rows[:, :size], ngrams[:, :size]
        return ngrams

    def _sums(self, words: int) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, words, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, words)
            starts = self._starts[start : stop + 1]
            yield slice(start, stop), row_sums(self._ngrams, self._rows, starts)

    def start(self, exact: int, pretrained: Subwords | None) -> None:
        """Adjust the word rows, which hold the initial vectors, so that the means equal those.

        The n-gram rows start from `pretrained`, if given. The first `exact` words still keep their
        vectors, and the rest also get what those n-grams add.
        """
        if self._has_word_rows:
            self._word_rows *= self._row_counts[:, np.newaxis]
        else:
            self._word_rows[:] = 0
        if pretrained is None:
            return
        for start in range(0, len(self.buckets), _ROWS_AT_ONCE):
            rows = pretrained.rows_of(self.buckets[start : start + _ROWS_AT_ONCE])
            stored = np.flatnonzero(rows != NO_ROW)
            self._ngrams[start + stored] = pretrained.matrix[rows[stored]]
        for words, sums in self._sums(exact if self._has_word_rows else 0):
            self._word_rows[words] -= sums

    def row_multipliers(self, word_multipliers: Doubles) -> Floats:
        """Return each n-gram row's learning-rate multiplier: the least of any word that uses it."""
        multipliers = np.ones(len(self.buckets) * bool(len(word_multipliers)), np.float32)
        starts = self._starts[: len(word_multipliers) + 1]
        of_words = np.repeat(word_multipliers.astype(np.float32), np.diff(starts))
        np.minimum.at(multipliers, self._rows[: starts[-1]], of_words)
        return multipliers

    def uses(self, word_uses: Doubles) -> Doubles:
        """Return how often each n-gram row is used, given how often each word is."""
        weights = np.repeat(word_uses, np.diff(self._starts))
        return np.bincount(self._rows, weights, len(self.buckets)).astype(float)

    def subwords(self, centre: Floats | None = None) -> Subwords:
        return Subwords(self._scheme, self._ngrams, self.buckets, self._words, centre)

    def vectors(self) -> Floats:
        if not self._has_word_rows:
            return self.subwords().compose(self._words)  # as spaCy will, however long the word
        vectors = np.empty(self._word_rows.shape, np.float32)
        for words, sums in self._sums(len(vectors)):
            sums += self._word_rows[words]
            np.divide(sums, self._row_counts[words, np.newaxis], out=vectors[words])
        return vectors
