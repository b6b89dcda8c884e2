"""One vector for a text: a weighted mean of its words' vectors."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import kernel
from fw2v.compute.memory import flat_view
from fw2v.formats.archive import row_slices
from fw2v.types import LINE_END, Doubles, Floats, Ids, Longs, Matrix
from fw2v.vectors.cosines import units

# These stand in place of a token's row.
SKIPPED = -1  # The token adds nothing to its text.
TEXT_END = -2  # The token ends a text.
COMPOSED = -3  # The token's vector has yet to be composed from its n-grams.

_SIF_SMOOTHING = 1e-3  # This is the constant a of Arora, Liang and Ma.
_PREFETCH_TOKENS = 4
_NUMBERS_AT_ONCE = 1 << 20


class Weighting(NamedTuple):
    """The way in which the words of a text are averaged."""

    weights: Floats  # by row
    common: Floats  # a direction to project out, or zeros

    @classmethod
    def even(cls, words: int, size: int) -> "Weighting":
        """Return the plain mean, for so many `words` with vectors of `size` dimensions."""
        return cls(weights=np.ones(words, np.float32), common=np.zeros(size, np.float32))

    @classmethod
    def smooth_inverse_frequency(cls, matrix: Floats, counts: Longs | Doubles) -> "Weighting":
        """Return SIF weights, and the direction of the expected text under `counts`.

        SIF's authors take it from the texts at hand, which makes each depend on the rest.
        """
        probabilities = counts / max(counts.sum(dtype=float), 1)
        weights = _SIF_SMOOTHING / (_SIF_SMOOTHING + probabilities)
        expected_weights = probabilities * weights
        expected_text = np.zeros(matrix.shape[1])
        start = 0
        for rows in row_slices(matrix):
            stop = start + len(rows)
            finite_rows = np.nan_to_num(rows, posinf=0, neginf=0)
            expected_text += expected_weights[start:stop] @ finite_rows
            start = stop
        common = units(expected_text.astype(np.float32))
        return cls(weights=weights.astype(np.float32), common=common)


class _OpenText(NamedTuple):
    """The text that is being summed, which may go on in the next piece."""

    total: Doubles
    word_count: Longs  # one number, in an array so that the kernel can change it


@kernel
def _pool(
    ids: Ids,
    rows: Longs,
    flat_matrix: Floats,
    stride: int,
    weighting: Weighting,
    text: _OpenText,
    pooled: Matrix[Floats],
) -> tuple[int, int]:
    """Fill `pooled` until it is full or `ids` end. Return how many ids and texts it used."""
    total = text.total
    size = len(total)
    filled = 0
    for at in range(len(ids)):
        row = SKIPPED if ids[at] == LINE_END else rows[ids[at]]
        # A negative id or row prefetches the first instead, which needs no branch.
        upcoming_id = max(ids[min(at + _PREFETCH_TOKENS, len(ids) - 1)], 0)
        upcoming_row = max(rows[upcoming_id], 0)
        for column in range(0, size, CACHE_LINE):
            prefetch(address(flat_matrix, upcoming_row * stride), column)
        if row >= 0:
            vector = flat_matrix[row * stride : row * stride + size]
            weight = weighting.weights[row]
            for column in range(size):
                total[column] += weight * vector[column]
            text.word_count[0] += 1
        elif row == TEXT_END:
            scale = 1 / max(text.word_count[0], 1)
            projection = 0.0
            for column in range(size):
                projection += total[column] * weighting.common[column]
            for column in range(size):
                remainder = total[column] - projection * weighting.common[column]
                pooled[filled, column] = remainder * scale
                total[column] = 0
            text.word_count[0] = 0
            filled += 1
            if filled == len(pooled):
                return at + 1, filled
    return len(ids), filled


class Piece(NamedTuple):
    """A chunk of text. `rows` maps each id to a row of `matrix` and of `weighting`."""

    ids: Ids
    rows: Longs
    matrix: Floats
    weighting: Weighting


def pool(pieces: Iterable[Piece], size: int) -> Iterator[Floats]:
    """Yield the vectors of the texts in `pieces`, of `size` dimensions, a batch at a time."""
    text = _OpenText(total=np.zeros(size), word_count=np.zeros(1, np.int64))
    for ids, rows, matrix, weighting in pieces:
        while len(ids):
            most_texts = min(len(ids), 1 + _NUMBERS_AT_ONCE // size)
            pooled = np.empty((most_texts, size), np.float32)
            flat_matrix, stride = flat_view(matrix)
            ids_used, text_count = _pool(ids, rows, flat_matrix, stride, weighting, text, pooled)
            ids = ids[ids_used:]
            yield pooled[:text_count]
