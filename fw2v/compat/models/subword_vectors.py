"""`FastTextKeyedVectors`: the vectors of words, their own rows, and the n-grams' rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self

from fw2v.compat.keyed import Key
from fw2v.compat.models.fasttext_inner import spellings_of
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.errors import SettingError, brief
from fw2v.formats.model import Stored
from fw2v.progress import log
from fw2v.subwords.hashing import Spellings, hashes_of
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import ComposedRows, Subwords
from fw2v.types import Floats
from fw2v.vectors import cosines


class FastTextKeyedVectors(KeyedVectors):
    """Vectors for any string.

    `vectors` and `subwords` are the whole state. The word rows and the full table of n-grams follow
    from those when a program first asks for them, and are then its to change, as in gensim.
    """

    compatible_hash = True
    vectors_vocab_lockf: Any = None
    vectors_ngrams_lockf: Any = None
    _word_rows: Floats | None = None

    def __init__(
        self,
        vector_size: int,
        min_n: int = 3,
        max_n: int = 0,
        bucket: int = 0,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket * (max_n >= max(min_n, 1))
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones((2, 1), np.float32)

    @classmethod
    def of(cls, stored: Stored, mapped: bool) -> Self:
        words, vectors, model = stored
        word_rows = None
        if model.subwords and isinstance(vectors, ComposedRows):
            word_rows = vectors.word_rows if mapped else np.array(vectors.word_rows)
            stored = stored._replace(vectors=model.subwords.means(spellings_of(words), word_rows))
        wv = super().of(stored, mapped)
        if subwords := model.subwords:
            wv.subwords, (wv.min_n, wv.max_n, wv.bucket, _) = subwords, subwords.scheme
        wv._word_rows = word_rows
        return wv

    def __contains__(self, key: Key) -> bool:
        return self.bucket > 0 or key in self.key_to_index

    def get_vector(self, key: Key, norm: bool = False) -> Any:
        if not (self.bucket and isinstance(key, str)) or key in self.key_to_index:
            return super().get_vector(key, norm)
        (vector,) = self._table().means(spellings_of([key]))
        if not vector.any():
            log.warning(f"{brief(key)} has no trained n-gram, so its vector is zero.")
        return cosines.units(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Key]) -> Any:
        return self.get_mean_vector(sentence)

    def _spellings(self) -> Spellings:
        return spellings_of(list(map(str, self.index_to_key)))

    def _table(self) -> Subwords:
        """Return the n-grams' vectors, which are all zero before training."""
        scheme = Scheme(max(self.min_n, 1), self.max_n, self.bucket, 0)
        blank = np.zeros((0, self.vector_size), np.float32)
        return self.subwords or Subwords(scheme, blank, np.zeros(0, np.int64), [])

    def _hold(self, keys: Any, vectors: Any) -> None:
        super()._hold(keys, vectors)
        self._word_rows = None

    @property
    def _has_word_rows(self) -> bool:
        return self._word_rows is not None and len(self._word_rows) == len(self)

    @property
    def vectors_vocab(self) -> Floats:
        if not self.bucket or not len(self):
            return self.vectors
        if self._word_rows is None or not self._has_word_rows:
            derived = self._table().word_rows(self._spellings(), self.vectors)
            self._word_rows = np.concatenate(list(derived))
        return self._word_rows

    @vectors_vocab.setter
    def vectors_vocab(self, rows: Floats) -> None:
        self._word_rows = self._checked(rows, len(self))
        self.vectors = self.vectors if self.bucket else self._word_rows

    @property
    def vectors_ngrams(self) -> Floats:
        if not self.bucket:
            return np.zeros((0, self.vector_size), np.float32)
        self.vectors_vocab  # noqa: B018  (they are derived before the n-grams can change)
        self.subwords = self._table().in_every_bucket()
        return self.subwords.matrix

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: Floats) -> None:
        self.vectors_ngrams[:] = self._checked(rows, self.bucket)

    def _checked(self, rows: Any, count: int) -> Floats:
        if np.shape(rows) != (count, self.vector_size):
            raise SettingError(
                f"The shape must be {count, self.vector_size}, not {np.shape(rows)}."
            )
        return np.ascontiguousarray(rows, np.float32)

    @property
    def buckets_word(self) -> list[Any]:
        """The buckets of each word's n-grams."""
        hashes, starts = hashes_of(self._spellings(), self._table().scheme)
        return np.split(hashes % np.uint32(self.bucket or 1), starts[1:-1])

    def adjust_vectors(self) -> None:
        """Compose the vectors anew, if a program may have changed their parts."""
        if self.bucket and self._has_word_rows:
            self.vectors, self.norms = self._table().means(self._spellings(), self._word_rows), None

    def take_trained(self, trained: Subwords) -> None:
        """Hold the n-grams that training gives. A full table keeps its other rows."""
        if self.subwords and self.subwords.buckets is None and trained.buckets is not None:
            self.subwords = self.subwords.in_every_bucket()
            self.subwords.matrix[trained.buckets] = trained.matrix
        else:
            self.subwords = trained
        self._word_rows = None

    def with_word_rows(self, stored: Stored) -> Stored:
        """Return `stored` in the form for Facebook's file, which holds the word rows."""
        if not self.bucket:
            return stored
        vectors = ComposedRows(self._table(), Spellings.of(stored.words), self.vectors_vocab)
        return Stored(stored.words, vectors, replace(stored.record, subwords=self._table()))


KeyedVectors.kind_with_subwords = FastTextKeyedVectors
