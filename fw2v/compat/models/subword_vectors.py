"""`FastTextKeyedVectors`: the vectors of words, their own rows, and the n-grams' rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import Self

from fw2v.compat.keys import Key
from fw2v.compat.models.fasttext_inner import spellings_of
from fw2v.compat.models.keyedvectors import KeyedVectors
from fw2v.errors import SettingError, brief
from fw2v.formats.records import ModelRecord, Stored
from fw2v.progress import log
from fw2v.subwords.scheme import Scheme
from fw2v.types import Floats
from fw2v.vectors import cosines

# These need Numba, which is slow to import, and which models without n-grams can do without.
if TYPE_CHECKING:
    from fw2v.subwords.hashing import Spellings
    from fw2v.subwords.table import Subwords


class FastTextKeyedVectors(KeyedVectors):
    """Vectors for any string.

    `vectors` and `subwords` are the whole state. The word rows and the full table of n-grams follow
    from those when a program first asks for them, and are then its to change, as in gensim.
    """

    compatible_hash = True
    _word_rows: Floats | None = None
    _has_lent_parts = False  # Whether a program may have changed the word rows or the n-grams.

    def __init__(
        self,
        vector_size: int,
        min_n: int = 3,
        max_n: int = 0,
        bucket: int = 0,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        """Start with no keys.

        :param vector_size: The dimension of the vectors.
        :param min_n: The number of characters in the shortest n-gram.
        :param max_n: That in the longest. Below `min_n`, words have no n-grams.
        :param bucket: The number of rows that n-grams are hashed to; 0 turns n-grams off.
        :param count: The number of rows to reserve for `add_vector`.
        :param dtype: The type of the vectors' numbers.
        """
        super().__init__(vector_size, count, dtype)
        self.min_n = min_n
        self.max_n = max_n
        self.bucket = bucket if max_n >= max(min_n, 1) else 0
        self.vectors_vocab_lockf: Any = np.ones(1, np.float32)
        self.vectors_ngrams_lockf: Any = np.ones(1, np.float32)

    @classmethod
    def of(cls, stored: Stored, mapped: bool) -> Self:
        """Return the vectors and n-grams in a file's content.

        :param stored: The content.
        :param mapped: Leave the rows in the file, where they are read-only.
        """
        from fw2v.subwords.table import ComposedRows

        subwords = stored.record.subwords
        word_rows = None
        if subwords and isinstance(stored.vectors, ComposedRows):
            word_rows = stored.vectors.word_rows if mapped else np.array(stored.vectors.word_rows)
            stored = stored._replace(vectors=subwords.means(spellings_of(stored.words), word_rows))
        wv = super().of(stored, mapped)
        if subwords:
            wv.subwords = subwords
            wv.min_n = subwords.scheme.minn
            wv.max_n = subwords.scheme.maxn
            wv.bucket = subwords.scheme.bucket
        wv._word_rows = word_rows
        return wv

    def __contains__(self, key: Key) -> bool:
        return self.bucket > 0 or key in self.key_to_index

    def get_vector(self, word: Key, norm: bool = False) -> Any:
        """Return a key's vector. That of an unknown string is the mean of its n-grams' rows.

        :param word: A key, any string, or the number of a row.
        :param norm: Scale the vector to length 1.
        """
        if word in self.key_to_index or not (self.bucket and isinstance(word, str)):
            return KeyedVectors.get_vector(self, word, norm)  # super() takes half as long again.
        vector = self._table().compose_word(word, end_is_word=True)
        if not np.count_nonzero(vector):
            log.warning(f"{brief(word)} has no trained n-gram, so its vector is zero.")
        return cosines.units(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Key]) -> Any:
        """Return the mean of the unit vectors of a sentence's words.

        :param sentence: The words, known or not.
        """
        return self.get_mean_vector(sentence)

    def _spellings(self) -> "Spellings":
        return spellings_of(list(map(str, self.index_to_key)))

    def _check_ngram_attributes(self) -> None:
        """Refuse a change to how n-grams are cut and hashed, once they have vectors."""
        if not self.subwords:
            return
        scheme = self.subwords.scheme
        for name, given, trained in (
            ("min_n", max(self.min_n, 1), max(scheme.minn, 1)),
            ("max_n", self.max_n, scheme.maxn),
            ("bucket", self.bucket, scheme.bucket),
        ):
            if given != trained:
                raise SettingError(
                    f"The n-grams were trained with {name}={trained}, so it cannot become {given}. "
                    "Make a new model."
                )

    def check_consistent(self) -> None:
        """Refuse attributes that a program has left at odds, before they are trained or saved."""
        super().check_consistent()
        self._check_ngram_attributes()

    def _table(self) -> "Subwords":
        """Return the n-grams' vectors, which are all zero before training."""
        self._check_ngram_attributes()
        if self.subwords:
            return self.subwords
        from fw2v.subwords.table import Subwords

        scheme = Scheme(
            minn=max(self.min_n, 1), maxn=self.max_n, bucket=self.bucket, floret_hashes=0
        )
        no_rows = np.zeros((0, self.vector_size), np.float32)
        return Subwords(scheme, no_rows, buckets=np.zeros(0, np.int64), known=[])

    def _hold(self, keys: Any, vectors: Any) -> None:
        super()._hold(keys, vectors)
        self._word_rows = None

    @property
    def _has_word_rows(self) -> bool:
        return self._word_rows is not None and len(self._word_rows) == len(self)

    @property
    def vectors_vocab(self) -> Floats:
        """Each word's own row. Its vector is the mean of that row and those of its n-grams."""
        if not self.bucket or not len(self):
            return self.vectors
        self._has_lent_parts = True
        if self._word_rows is None or not self._has_word_rows:
            derived = self._table().word_rows(self._spellings(), self.vectors)
            self._word_rows = np.concatenate(list(derived))
        return self._word_rows

    @vectors_vocab.setter
    def vectors_vocab(self, rows: Floats) -> None:
        self._word_rows = self._checked(rows, len(self))
        self._has_lent_parts = True
        if not self.bucket:
            self.vectors = self._word_rows

    @property
    def vectors_ngrams(self) -> Floats:
        """The row of every bucket, which is zero if no trained n-gram falls in it."""
        if not self.bucket:
            return np.zeros((0, self.vector_size), np.float32)
        # The word rows must be derived now, before a program can change the n-grams.
        self.vectors_vocab  # noqa: B018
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
        from fw2v.subwords.hashing import hashes_of

        hashes, starts = hashes_of(self._spellings(), self._table().scheme)
        return np.split(hashes % np.uint32(self.bucket or 1), starts[1:-1])

    def adjust_vectors(self) -> None:
        """Compose the vectors anew, if a program may have changed their parts."""
        if self.bucket and self._has_word_rows:
            self.vectors = self._table().means(self._spellings(), self._word_rows)
            self.norms = None

    def _prepare_to_write(self) -> None:
        """Make the vectors the whole state again, so that no word row undoes a change to them."""
        self._word_rows = None

    def stored(self, model: ModelRecord | None = None) -> Stored:
        """Return the form to save. As in gensim, the word rows decide, if they were asked for.

        :param model: The rest of the model that these vectors belong to, if any.
        """
        stored = super().stored(model)
        if self.bucket and self._has_word_rows and self._has_lent_parts:
            return stored._replace(vectors=self._table().means(self._spellings(), self._word_rows))
        return stored

    def take_trained(self, trained: "Subwords") -> None:
        """Hold the n-grams that training gives. A full table keeps its other rows.

        :param trained: The n-grams' vectors.
        """
        if self.subwords and self.subwords.buckets is None and trained.buckets is not None:
            self.subwords = self.subwords.in_every_bucket()
            self.subwords.matrix[trained.buckets] = trained.matrix
        else:
            self.subwords = trained
        self._word_rows = None

    def with_word_rows(self, stored: Stored) -> Stored:
        """Return a model in the form for Facebook's file, which holds the word rows.

        :param stored: The form for fw2v's file, of the model that these vectors belong to.
        """
        from fw2v.subwords.hashing import Spellings
        from fw2v.subwords.table import ComposedRows

        if not self.bucket:
            return stored
        vectors = ComposedRows(self._table(), Spellings.of(stored.words), self.vectors_vocab)
        return Stored(stored.words, vectors, replace(stored.record, subwords=self._table()))


KeyedVectors.kind_with_subwords = FastTextKeyedVectors
