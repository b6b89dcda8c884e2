"""The table of n-gram vectors, and the word vectors that are composed from it."""

import functools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import kernel, specialized
from fw2v.compute.memory import check_memory, flat_view
from fw2v.subwords import composing
from fw2v.subwords.hashing import Spellings, hashes_of
from fw2v.subwords.quantized import QuantizedRows
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.sparse import SparseRows
from fw2v.system import machine
from fw2v.system.checked import LazyRows, first, is_verified, whole
from fw2v.system.parallel import map_in_order
from fw2v.types import SENTENCE_END, Flags, Floats, Ids, Longs, Matrix

NO_ROW = -1  # the row of a bucket whose vector is zero, and is not stored
_LONGEST_WORD = 1000  # bytes, as in a corpus
_BRACKETS = 2  # the bytes of the `<` and `>` around a word
_PREFETCH_ROWS = 4
# These cached attributes hold addresses, or what they point to, so no copy may take them.
_OF_THIS_PROCESS = "ngram_rows", "_whole", "_word_kernel"
_NUMBERS_AT_ONCE = 1 << 18


@kernel
def _add_rows(numbers: Floats, stride: int, rows: Ids, starts: Longs, sums: Matrix[Floats]) -> None:
    """Add each word's rows to its row of `sums`. Row r starts at `numbers[r * stride]`."""
    size = sums.shape[1]
    for word in range(len(sums)):
        total = sums[word]
        for at in range(starts[word], starts[word + 1]):
            upcoming = max(rows[min(at + _PREFETCH_ROWS, len(rows) - 1)], 0)
            for column in range(0, size, CACHE_LINE):
                prefetch(address(numbers, upcoming * stride), column)
            if rows[at] != NO_ROW:
                offset = rows[at] * stride
                vector = numbers[offset : offset + size]
                for column in range(size):
                    total[column] += vector[column]


def row_sums(matrix: LazyRows, rows: Ids, starts: Longs) -> Floats:
    """Return, for each word w, the sum of the rows `rows[starts[w] : starts[w + 1]]`."""
    if isinstance(matrix, QuantizedRows):
        return matrix.sums(rows, starts)
    if isinstance(matrix, SparseRows):
        needed = np.unique(rows[rows != NO_ROW])
        matrix = matrix[needed]
        rows = np.where(rows == NO_ROW, NO_ROW, np.searchsorted(needed, rows)).astype(np.int32)
    sums = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    if len(matrix):
        if not isinstance(matrix, np.ndarray):
            matrix = matrix.verified_at(rows[rows != NO_ROW])
        numbers, stride = flat_view(matrix)
        _add_rows(numbers, stride, rows=rows, starts=starts, sums=sums)
    return sums


class Subwords:
    """A table of n-gram vectors, by hash bucket."""

    def __init__(
        self,
        scheme: Scheme,
        matrix: LazyRows,
        buckets: Longs | None,
        known: Sequence[str] | Spellings,
        centre: Floats | None = None,
    ) -> None:
        """Wrap the rows of a table.

        :param scheme: How words are cut into n-grams and hashed.
        :param matrix: The stored vectors.
        :param buckets: The bucket of each row of `matrix`, in rising order; any other bucket is
            zero. If None, row i belongs to bucket i.
        :param known: The vocabulary on which the table was trained.
        :param centre: A vector to subtract from that of every bucket, and so of every word.
        """
        # Users' pickles hold these attributes by name.
        self.scheme = scheme
        self._rows = matrix
        self.buckets = buckets
        self._known = known
        self.centre = centre
        self.size = matrix.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _OF_THIS_PROCESS}

    @property
    def matrix(self) -> Floats:
        """All the stored vectors, with `centre` not yet subtracted."""
        return whole(self._rows)

    def stored_at(self, rows: Ids) -> Floats:
        """Return some `rows` of `matrix`, without verifying or decoding the others."""
        return self._rows[rows]

    def rotated(self, rotation: Floats) -> "Subwords":
        """Return a copy of the table in which every vector is multiplied by `rotation`."""
        return Subwords(
            self.scheme,
            self.matrix @ rotation,
            buckets=self.buckets,
            known=self._known,
            centre=None if self.centre is None else self.centre @ rotation,
        )

    def rows_of(self, buckets: Any) -> Ids:
        """Return the row of `matrix` for each of an array of `buckets`, or NO_ROW for none."""
        if self.buckets is None:
            return buckets.astype(np.int32)
        rows = np.searchsorted(self.buckets, buckets)
        stored = rows < len(self.buckets)
        stored[stored] = self.buckets[rows[stored]] == buckets[stored]
        return np.where(stored, rows, NO_ROW).astype(np.int32)

    def every_bucket(self) -> Iterator[Floats]:
        """Yield the vectors of all buckets in order, a few rows at a time."""
        step = 1 + _NUMBERS_AT_ONCE // self.size
        is_as_stored = self.buckets is None and self.centre is None and is_verified(self._rows)
        for start in range(0, self.scheme.bucket, step):
            if is_as_stored:
                yield self.matrix[start : start + step]
                continue
            rows = self.rows_of(np.arange(start, min(start + step, self.scheme.bucket)))
            stored = rows != NO_ROW
            vectors = np.zeros((len(rows), self.size), np.float32)
            vectors[stored] = self.stored_at(rows[stored])
            yield vectors if self.centre is None else vectors - self.centre

    def sums(self, spellings: Spellings) -> tuple[Floats, Floats]:
        """Return the sum of each word's n-gram vectors, and a column with their number."""
        hashes, starts = hashes_of(spellings, self.scheme)
        rows = self.rows_of(hashes % np.uint32(self.scheme.bucket))
        sums = row_sums(self._rows, rows, starts)
        counts = np.diff(starts).astype(np.float32)[:, np.newaxis]
        if self.centre is not None:
            sums = sums - counts * self.centre
        return sums, counts

    def means(self, spellings: Spellings, word_rows: Floats | None = None) -> Floats:
        """Return the mean of each word's n-gram vectors and, if given, its row of `word_rows`."""
        means = np.empty((spellings.words, self.size), np.float32)

        def fill(words: slice) -> None:
            sums, counts = self.sums(spellings.part(words))
            if word_rows is not None:
                sums += word_rows[words]
                counts += 1
            np.divide(sums, np.maximum(counts, 1), out=means[words])

        _on_all_cores(fill, spellings)
        return means

    def word_rows(self, spellings: Spellings, vectors: Floats) -> Iterator[Floats]:
        """Yield, a few at a time, the word rows whose `means` are `vectors`."""
        for words in spellings.slices():
            sums, counts = self.sums(spellings.part(words))
            yield vectors[words] * (counts + 1) - sums

    def in_every_bucket(self) -> "Subwords":
        """Return the same table with a writable row for each bucket, and nothing to subtract."""
        if self.buckets is None and self.centre is None and self.matrix.flags.writeable:
            return self
        check_memory(self.scheme.bucket, self.size, matrices=1)
        matrix = np.empty((self.scheme.bucket, self.size), np.float32)
        filled = 0
        for vectors in self.every_bucket():
            matrix[filled : filled + len(vectors)] = vectors
            filled += len(vectors)
        return Subwords(self.scheme, matrix, buckets=None, known=self._known)

    @cached_property
    def _one_hash(self) -> Scheme:
        return self.scheme._replace(floret_hashes=0)

    @cached_property
    def _known_hashes(self) -> Any:
        """The sorted hashes of the vocabulary's n-grams. Their buckets would collide too often."""
        known = self._known if isinstance(self._known, Spellings) else Spellings.of(self._known)
        one_hash = self._one_hash
        by_slice = _on_all_cores(lambda words: hashes_of(known.part(words), one_hash).values, known)
        hashes = np.concatenate([*by_slice, np.empty(0, np.uint32)])
        hashes.sort()
        return hashes

    def can_compose_word(self, word: str) -> bool:
        """Return whether a word shares an n-gram with the vocabulary, and is not too long.

        The composed vector of a word that shares none would be noise.
        """
        spelling = composing.bracketed(word)
        if len(spelling) > _LONGEST_WORD + _BRACKETS:
            return False
        scheme = self._one_hash
        hashes = np.empty(len(spelling) * composing.hashes_per_byte(scheme), np.uint32)
        return composing.shares_ngram(spelling, scheme, self._known_hashes, hashes)

    def can_compose(self, words: Sequence[str]) -> Flags:
        """Return `can_compose_word` for each of `words`."""
        return np.fromiter(map(self.can_compose_word, words), np.bool_, len(words))

    def compose(self, words: Sequence[str]) -> Floats:
        """Return vectors for `words` from n-grams alone, as for words outside the vocabulary."""
        return self.means(Spellings.of(words))

    @cached_property
    def ngram_rows(self) -> composing.NgramRows:
        """The table as the kernels of one word take it. Its first use verifies every row."""
        # Any rows that had to be decoded must outlive the address that is taken of them.
        matrix = vars(self).setdefault("_whole", self.matrix)
        return composing.NgramRows.of(self.scheme, matrix, self.buckets)

    @cached_property
    def _word_kernel(self) -> tuple[Callable[..., int], int]:
        """`compose_word` with the table bound, and the hashes that it needs room for a byte."""
        samples = b"", False, 0, np.empty(0, np.uint32), np.empty(0, np.float32)
        compiled = specialized(composing.compose_word, self.ngram_rows, *samples)
        return functools.partial(compiled, self.ngram_rows), composing.hashes_per_byte(self.scheme)

    def compose_word(self, word: str, end_is_word: bool = False, word_row: int = 0) -> Floats:
        """Return the vector of one word, as `means` gives it, in a microsecond or two.

        :param end_is_word: Whether the sentence end has n-grams.
        :param word_row: The address of a row that joins the n-grams in the mean, or 0 for none.
        """
        if not (word_row or is_verified(self._rows)):  # One word should not read the whole table.
            return self.means(Spellings.of([word])._replace(end_is_word=end_is_word))[0]
        compiled, hashes_per_byte = self._word_kernel
        spelling = composing.bracketed(word)
        hashes = np.empty(len(spelling) * hashes_per_byte, np.uint32)
        mean = np.empty(self.size, np.float32)
        ngram_count = compiled(spelling, end_is_word, word_row, hashes, mean)
        if self.centre is not None and ngram_count:
            mean -= self.centre * (ngram_count / (ngram_count + bool(word_row)))
        return mean


def _on_all_cores(function: Callable[[slice], Any], spellings: Spellings) -> list[Any]:
    """Call `function` on each slice of the words in parallel, and return the results in order."""
    slices = list(spellings.slices())
    # Counting the cores reads several files, which takes longer than composing a few words.
    threads = machine.usable_cores() if len(slices) > 1 else 1
    return list(map_in_order(function, slices, threads))


class ComposedRows:
    """The vectors of a vocabulary, each composed only when it is asked for."""

    def __init__(self, subwords: Subwords, spellings: Spellings, word_rows: LazyRows) -> None:
        """Hold what the vectors are composed from.

        :param subwords: The table of n-gram vectors.
        :param spellings: The words of the vocabulary.
        :param word_rows: The row of each word that joins its n-grams in the mean.
        """
        # Users' pickles hold these attributes by name.
        self._subwords = subwords
        self._spellings = spellings
        self._word_rows = word_rows
        self.shape = word_rows.shape

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "word_rows" in state:  # A pickle of release 0.3.0 has the rows under this name.
            self._word_rows = vars(self).pop("word_rows")

    def __len__(self) -> int:
        return len(self._word_rows)

    @property
    def word_rows(self) -> Floats:
        """The row of every word, which joins its n-grams in the mean."""
        return whole(self._word_rows)

    @property
    def are_as_in_fasttext(self) -> bool:
        """Whether today's fastText, whose sentence end has no n-grams, gives the same vectors."""
        if not self._spellings.end_is_word:
            return True
        return f"<{SENTENCE_END}>".encode() not in self._spellings.text.tobytes()

    def first(self, words: int) -> "ComposedRows":
        """Return a view of so many first `words`."""
        spellings = self._spellings.part(slice(0, words))
        return ComposedRows(self._subwords, spellings, first(self._word_rows, words))

    def __getitem__(self, rows: Any) -> Floats:
        """Return the vectors of a sequence of `rows`."""
        if "whole" in vars(self):  # All the vectors have been composed already.
            return self.whole[rows]
        text, starts, end_is_word = self._spellings
        unbracketed = (text[starts[row] + 1 : starts[row + 1] - 1] for row in rows)
        listing = b"".join(word.tobytes() + b"\0" for word in unbracketed)
        return self._subwords.means(Spellings.parse(listing, end_is_word), self._word_rows[rows])

    @cached_property
    def whole(self) -> Floats:
        """The matrix of all the vectors, which is composed on first use."""
        return self._subwords.means(self._spellings, self.word_rows)
