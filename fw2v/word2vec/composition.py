"""A vocabulary whose vectors are made of n-grams' rows (Bojanowski et al. 2017)."""

from collections.abc import Iterator, Sequence

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.sgd.working_set import Parts
from fw2v.subwords.hashing import WHOLE, Spellings, hashes_of
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import NO_ROW, Subwords, row_sums
from fw2v.types import Doubles, Floats, Ids, Longs

_FIRST_CHARACTERS = 40  # in which the n-grams of a word begin, under version 1 of the text rules
_SHORTEST_STRETCH, LONGEST_STRETCH = 32, 16_384  # centres
_ROWS_AT_ONCE = 8192


def _stretch_length(words: int) -> int:
    """A longer one is faster. But its words learn nothing from each other, so they must be few."""
    return min(max(int(words**1.5 / 1500), _SHORTEST_STRETCH), LONGEST_STRETCH)


@kernel
def _count_repeats(rows: Ids, starts: Longs, tally: Ids, squares: Floats) -> None:
    """For each word, the sum over its distinct rows of how often it has each, squared."""
    for word in range(len(squares)):
        own = rows[starts[word] : starts[word + 1]]
        for row in own:
            squares[word] += 2 * tally[row] + 1
            tally[row] += 1
        for row in own:
            tally[row] = 0


class Composition:
    """Only the buckets that some word uses have a row."""

    def __init__(self, words: Sequence[str], scheme: Scheme, text_rules: int) -> None:
        self._words, self._scheme = words, scheme
        reach = WHOLE if text_rules > 1 else _FIRST_CHARACTERS
        hashes, self._starts = hashes_of(Spellings.of(words), scheme, reach)
        hashes %= np.uint32(scheme.bucket)
        buckets, rows = np.unique(hashes, return_inverse=True)
        self.buckets, self._rows = buckets.astype(np.int64), rows.astype(np.int32)
        self._has_own = not scheme.floret_hashes
        self._totals = np.diff(self._starts).astype(np.float32) + self._has_own

    def allocate(self, own: Floats, size: int) -> Floats:
        """The n-grams' matrix, to go with that of the words' `own` rows."""
        ngrams, squares = aligned_zeros(len(self.buckets), size), np.zeros_like(self._totals)
        _count_repeats(self._rows, self._starts, np.zeros(len(ngrams), np.int32), squares)
        # A row that a word has m times gets its change m times, and then counts m times.
        spreads = self._totals / (squares + self._has_own)
        whole = np.empty(0, np.float32)
        stretch = _stretch_length(len(own))
        order = np.array(sorted(range(len(own)), key=self._words.__getitem__), np.int32)
        places = np.argsort(order).astype(np.int32)
        self.parts = Parts(
            own,
            self._has_own,
            ngrams,
            self._rows,
            self._starts,
            spreads,
            whole,
            stretch,
            order,
            places,
        )
        self._own, self._ngrams = own[:, :size], ngrams[:, :size]
        return ngrams

    @property
    def mean_rows(self) -> float:
        return float(self._totals.mean())

    def _sums(self, words: int) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, words, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, words)
            yield (
                slice(start, stop),
                row_sums(self._ngrams, self._rows, self._starts[start : stop + 1]),
            )

    def start(self, exact: int, given: Subwords | None) -> None:
        """The own rows hold the words' first vectors. Make them such that the means do.

        Words past the first `exact` also get what the `given` n-grams say of them.
        """
        if self._has_own:
            self._own *= self._totals[:, np.newaxis]
        else:
            self._own[:] = 0
        if given is None:
            return
        for start in range(0, len(self.buckets), _ROWS_AT_ONCE):
            rows = given.rows_of(self.buckets[start : start + _ROWS_AT_ONCE])
            held = np.flatnonzero(rows != NO_ROW)
            self._ngrams[start + held] = given.matrix[rows[held]]
        for words, sums in self._sums(exact if self._has_own else 0):
            self._own[words] -= sums

    def row_shares(self, word_shares: Doubles) -> Floats:
        """A row takes no more of its steps than any of its words does."""
        shares = np.ones(len(self.buckets) * bool(len(word_shares)), np.float32)
        starts = self._starts[: len(word_shares) + 1]
        of_words = np.repeat(word_shares.astype(np.float32), np.diff(starts))
        np.minimum.at(shares, self._rows[: starts[-1]], of_words)
        return shares

    def uses(self, of_words: Doubles) -> Doubles:
        weights = np.repeat(of_words, np.diff(self._starts))
        return np.bincount(self._rows, weights, len(self.buckets)).astype(float)

    def subwords(self, centre: Floats | None = None) -> Subwords:
        return Subwords(self._scheme, self._ngrams, self.buckets, self._words, centre)

    def vectors(self) -> Floats:
        if not self._has_own:
            return self.subwords().compose(self._words)  # as spaCy will, however long the word
        vectors = np.empty(self._own.shape, np.float32)
        for words, sums in self._sums(len(vectors)):
            sums += self._own[words]
            np.divide(sums, self._totals[words, np.newaxis], out=vectors[words])
        return vectors
