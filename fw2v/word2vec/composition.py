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

# Under version 1 of the text rules, n-grams begin only within this many characters of a word.
_FIRST_CHARACTERS = 40
_SHORTEST_SEGMENT = 32  # centres
LONGEST_SEGMENT = 16_384  # centres
_ROWS_AT_ONCE = 8192


def _segment_length(words: int) -> int:
    """Return the number of centres to train between compositions, for so many `words`.

    A longer segment is faster. But its words learn nothing from each other, so they must be a small
    part of the vocabulary.
    """
    length = int(words**1.5 / 1500)
    return min(max(length, _SHORTEST_SEGMENT), LONGEST_SEGMENT)


@kernel
def _count_repeats(rows: Ids, starts: Longs, tally: Ids, squares: Floats) -> None:
    """Fill `squares` with Σ m² for each word, where it has each of its distinct rows m times.

    `tally` is scratch space, with a zero for each shared row.
    """
    for word in range(len(squares)):
        rows_of_word = rows[starts[word] : starts[word + 1]]
        for row in rows_of_word:
            squares[word] += 2 * tally[row] + 1  # (m + 1)² - m²
            tally[row] += 1
        for row in rows_of_word:
            tally[row] = 0


class Composition:
    """The table from each word to the rows whose mean is its vector."""

    name = "features"  # the name of the matrix of shared rows

    def __init__(
        self,
        words: Sequence[str],
        rows: Ids,
        starts: Longs,
        shared_count: int,
        has_word_rows: bool = True,
    ) -> None:
        """Hold the table. No vectors exist until `allocate` is called.

        :param words: The vocabulary.
        :param rows, starts: Word w has the shared rows `rows[starts[w] : starts[w + 1]]`.
        :param shared_count: The number of shared rows.
        :param has_word_rows: Whether each word's mean also takes in a row that is only that word's.
        """
        self._words = words
        self._rows = rows
        self._starts = starts
        self.shared_count = shared_count
        self._has_word_rows = has_word_rows
        self._row_counts = np.diff(starts).astype(np.float32)
        if has_word_rows:
            self._row_counts += 1
        self.mean_rows = float(self._row_counts.mean())

    def _spread_factors(self) -> Floats:
        """Return, by word, the scale at which a change to all its rows moves its mean by as much.

        A row that a word has m times gets the change m times, and then counts m times in the mean.
        """
        squares = np.zeros_like(self._row_counts)
        tally = np.zeros(self.shared_count, np.int32)
        _count_repeats(self._rows, self._starts, tally, squares)
        if self._has_word_rows:
            squares += 1
        return self._row_counts / squares

    def allocate(self, word_rows: Floats, size: int, trained_words: int) -> Floats:
        """Allocate the shared rows, and set `parts`, which is the table as kernels take it.

        :param word_rows: The padded matrix with a row for each word.
        :param size: The number of its columns that are not padding.
        :param trained_words: The number of words that sets the length of a segment.
        :return: The padded matrix of shared rows, all zero.
        """
        shared_rows = aligned_zeros(self.shared_count, size)
        alphabetical = np.array(
            sorted(range(len(word_rows)), key=self._words.__getitem__), np.int32
        )
        self.parts = SubwordRows(
            word_rows=word_rows,
            has_word_rows=self._has_word_rows,
            ngrams=shared_rows,
            rows=self._rows,
            starts=self._starts,
            spread_factors=self._spread_factors(),
            multipliers=np.empty(0, np.float32),
            segment_length=_segment_length(trained_words),
            order=alphabetical,
            ranks=np.argsort(alphabetical).astype(np.int32),
        )
        self._word_rows = word_rows[:, :size]
        self._shared_rows = shared_rows[:, :size]
        return shared_rows

    def _shared_sums(self, word_count: int) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of the first `word_count` words, with the sum of each word's shared rows."""
        for start in range(0, word_count, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, word_count)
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
        for words, sums in self._shared_sums(exact):
            self._word_rows[words] -= sums

    def row_multipliers(self, word_multipliers: Doubles) -> Floats:
        """Return each shared row's learning-rate multiplier: the least of any word that uses it.

        :param word_multipliers: Those of the first words. If it is empty, so is the result.
        """
        if not len(word_multipliers):
            return np.empty(0, np.float32)
        starts = self._starts[: len(word_multipliers) + 1]
        by_use = np.repeat(word_multipliers.astype(np.float32), np.diff(starts))
        multipliers = np.ones(self.shared_count, np.float32)
        np.minimum.at(multipliers, self._rows[: starts[-1]], by_use)
        return multipliers

    def means(self, of_word_rows: Doubles, of_shared_rows: Floats) -> Doubles:
        """Return, by word, the mean of a number that each of its rows has."""
        if not self._has_word_rows:
            of_word_rows = np.zeros_like(of_word_rows)
        sums = row_sums(of_shared_rows[:, np.newaxis], self._rows, self._starts)[:, 0]
        return (sums + of_word_rows) / self._row_counts

    def uses(self, word_uses: Doubles | Flags) -> Doubles:
        """Return how often each shared row is used, given how often each word is."""
        weights = np.repeat(word_uses, np.diff(self._starts))
        return np.bincount(self._rows, weights, minlength=self.shared_count).astype(float)

    def vectors(self) -> Floats:
        """Compose the vector of every word."""
        vectors = np.empty(self._word_rows.shape, np.float32)
        for words, sums in self._shared_sums(len(vectors)):
            sums += self._word_rows[words]
            np.divide(sums, self._row_counts[words, np.newaxis], out=vectors[words])
        return vectors


class NgramComposition(Composition):
    """The n-gram rows of a vocabulary's words. Only the buckets that some word uses have a row."""

    name = "ngrams"

    def __init__(self, words: Sequence[str], scheme: Scheme, text_rules: int) -> None:
        """Hash the n-grams of `words`, as version `text_rules` of the text rules cuts them."""
        max_starts = NO_LIMIT if text_rules > 1 else _FIRST_CHARACTERS
        hashes, starts = hashes_of(Spellings.of(words), scheme, max_starts)
        hashes %= np.uint32(scheme.bucket)
        buckets, rows = np.unique(hashes, return_inverse=True)
        self._scheme = scheme
        self.buckets = buckets.astype(np.int64)  # the bucket of each shared row
        super().__init__(
            words,
            rows=rows.astype(np.int32),
            starts=starts,
            shared_count=len(buckets),
            has_word_rows=not scheme.floret_hashes,
        )

    def copy_from(self, pretrained: Subwords) -> None:
        """Copy the vector of each bucket that both this table and `pretrained` have."""
        for start in range(0, len(self.buckets), _ROWS_AT_ONCE):
            rows = pretrained.rows_of(self.buckets[start : start + _ROWS_AT_ONCE])
            stored = np.flatnonzero(rows != NO_ROW)
            self._shared_rows[start + stored] = pretrained.matrix[rows[stored]]

    def subwords(self, centre: Floats | None = None) -> Subwords:
        """Return a view of the n-gram rows as a table that subtracts `centre` from each."""
        return Subwords(
            self._scheme, self._shared_rows, buckets=self.buckets, known=self._words, centre=centre
        )

    def vectors(self) -> Floats:
        if self._has_word_rows:
            return super().vectors()
        # spaCy composes a floret vector from all of a word's n-grams, however long the word is.
        return self.subwords().compose(self._words)
