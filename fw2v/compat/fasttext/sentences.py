"""fastText's vectors of words and of sentences, from a model of word vectors."""

import functools
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.jit import specialized, summing_kernel
from fw2v.subwords.composing import NgramRows, add_ngrams, add_row, hashes_per_byte
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import ComposedRows
from fw2v.tokens.tokenizer import WordTable, find_word, insert_words, is_space
from fw2v.types import Bytes, Floats, Thresholds
from fw2v.vectors.word_vectors import WordVectors

_OPENING = ord("<")
_CLOSING = ord(">")
_LEAST_ROOM = 1 << 10  # bytes of text
_NO_NGRAMS = Scheme(minn=1, maxn=0, bucket=1, floret_hashes=0)


class _WordRows(NamedTuple):
    """The rows of the vocabulary."""

    first_row: int  # its address
    stride: int  # in bytes
    are_parts: bool  # whether a word's vector is the mean of its row and its n-grams
    end_is_word: bool  # whether the sentence end of the vocabulary has n-grams


@summing_kernel
def _mean_of_units(
    table: WordTable,
    words: _WordRows,
    ngrams: NgramRows,
    centre: Floats,
    spelling: Bytes,
    hashes: Thresholds,
    vector: Floats,
    text: bytes,
    mean: Floats,
) -> None:
    """Fill `mean` with that of the unit vectors of the tokens in `text`, but for zero ones.

    :param centre: What is subtracted from each n-gram's vector.
    :param spelling, hashes, vector: Scratch space for one token.
    """
    size = len(mean)
    for column in range(size):
        mean[column] = 0
    unit_count = 0
    start = 0
    for stop in range(len(text) + 1):
        if stop < len(text) and text[stop] and not is_space(text[stop]):
            spelling[stop - start + 1] = text[stop]
            continue
        length = stop - start
        start = stop + 1
        if not length:
            continue
        spelling[0] = _OPENING
        spelling[length + 1] = _CLOSING
        for column in range(size):
            vector[column] = 0
        row = find_word(table, spelling, 1, length + 1)
        if row < 0 or words.are_parts:
            end_is_word = words.end_is_word and row >= 0
            count = add_ngrams(ngrams, spelling[: length + 2], end_is_word, hashes, vector)
            for column in range(len(centre)):
                vector[column] -= np.float32(count) * centre[column]
        if row >= 0:
            add_row(vector, words.first_row + row * words.stride)
        square = np.float32(0)
        for column in range(size):
            square += vector[column] * vector[column]
        unit_count += square != 0
        if 0 < square < math.inf:
            scale = np.float32(1) / np.sqrt(square)
            for column in range(size):
                mean[column] += scale * vector[column]
    for column in range(size):
        mean[column] /= np.float32(max(unit_count, 1))


class SentenceVectors:
    """Gives the vectors of words and sentences, each in one call of a kernel."""

    def __init__(self, vectors: WordVectors, rows: dict[str, int]) -> None:
        """Take word vectors, and the row of each of their words."""
        self._vectors = vectors
        self._rows = rows
        self._size = vectors.size
        self._subwords = vectors.record.subwords
        stored = vectors.stored.vectors
        is_composed = isinstance(stored, ComposedRows)
        self._matrix = stored.word_rows if isinstance(stored, ComposedRows) else vectors.matrix
        self._words = _WordRows(
            first_row=self._matrix.ctypes.data,
            stride=self._matrix.strides[0],
            are_parts=is_composed,
            end_is_word=isinstance(stored, ComposedRows) and not stored.are_as_in_fasttext,
        )
        # These are kernels with scratch space that no thread is using, each with its room.
        self._idle: list[tuple[int, Any]] = []

    def of_word(self, word: str) -> Floats:
        """Return the mean of the rows of a word and its n-grams, or zeros if it has none.

        :param word: Any word.
        """
        row = self._rows.get(word)
        if row is None:
            if self._subwords is None:
                return np.zeros(self._size, np.float32)
            return self._subwords.compose_word(word)
        first_row, stride, are_parts, end_is_word = self._words
        if not are_parts:
            return self._matrix[row].copy()
        assert self._subwords
        if "\\" in word:  # It may stand for bytes that are not UTF-8, which the model has kept.
            return self._vectors.stored.vectors[[row]][0]
        return self._subwords.compose_word(word, end_is_word, first_row + row * stride)

    @cached_property
    def _model(self) -> tuple[WordTable, _WordRows, NgramRows, Floats]:
        """The first arguments of `_mean_of_units`."""
        words = self._vectors.words
        # Each word must take one line and one id. Any that cannot is spelt as no token can be.
        lines = (
            f" {row}" if "\n" in word or self._rows[word] != row else word
            for row, word in enumerate(words)
        )
        listing = "\n".join([*lines, ""]).encode(errors="surrogatepass")
        table = WordTable.allocate(words=len(words), text_bytes=len(listing))
        insert_words(np.frombuffer(listing, np.uint8), table, np.empty(len(words), np.int32))
        subwords = self._subwords
        ngrams = subwords.ngram_rows if subwords else NgramRows.of(_NO_NGRAMS, self._matrix, None)
        centre: Any = subwords.centre if subwords and subwords.centre is not None else []
        return table, self._words, ngrams, np.array(centre, np.float32)

    def _new_kernel(self, room: int) -> Any:
        """Return `_mean_of_units` with all but its last two arguments, for `room` bytes of text."""
        _, _, ngrams, _ = self._model
        spelling = np.empty(room + 2, np.uint8)
        hashes = np.empty(len(spelling) * hashes_per_byte(ngrams.scheme), np.uint32)
        vector = np.empty(self._size, np.float32)
        bound = *self._model, spelling, hashes, vector
        return functools.partial(specialized(_mean_of_units, *bound, b"", vector), *bound)

    def of_sentence(self, text: bytes) -> Floats:
        """Return the mean of the unit vectors of the words in a text.

        :param text: The text, in UTF-8.
        """
        try:
            room, compiled = self._idle.pop()
        except IndexError:
            room = -1
        if room < len(text):
            room = max(2 * len(text), _LEAST_ROOM)
            compiled = self._new_kernel(room)
        mean = np.empty(self._size, np.float32)
        compiled(text, mean)
        self._idle.append((room, compiled))
        return mean
