"""One vector for a text: a weighted mean of its words' vectors."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import kernel
from fw2v.compute.memory import flat_view
from fw2v.formats.archive import row_slices
from fw2v.types import LINE_END, Doubles, Floats, Ids, Longs
from fw2v.vectors.cosines import units

SKIPPED, TEXT_END, COMPOSED = -1, -2, -3  # in place of a row
_SIF_SMOOTHING = 1e-3  # Arora, Liang and Ma's a
_AHEAD = 4  # tokens
_NUMBERS_AT_ONCE = 1 << 20


class Weighting(NamedTuple):
    weights: Floats  # by row
    common: Floats  # a direction to project out, or zeros

    @classmethod
    def even(cls, words: int, size: int) -> "Weighting":
        return cls(np.ones(words, np.float32), np.zeros(size, np.float32))

    @classmethod
    def smooth_inverse_frequency(cls, matrix: Floats, counts: Longs | Doubles) -> "Weighting":
        """Return SIF weights, and the direction of the expected text under `counts`.

        SIF's authors take it from the texts at hand, which makes each depend on the rest.
        """
        probs = counts / max(counts.sum(dtype=float), 1)
        weights = _SIF_SMOOTHING / (_SIF_SMOOTHING + probs)
        mass, expected, start = probs * weights, np.zeros(matrix.shape[1]), 0
        for rows in row_slices(matrix):
            expected += mass[start : start + len(rows)] @ np.nan_to_num(rows, posinf=0, neginf=0)
            start += len(rows)
        return cls(weights.astype(np.float32), units(expected.astype(np.float32)))


class _Sum(NamedTuple):
    total: Doubles
    words: Longs  # holds their number


@kernel
def _pool(
    ids: Ids,
    rows: Longs,
    numbers: Floats,
    stride: int,
    weighting: Weighting,
    text: _Sum,
    pooled: Floats,
) -> tuple[int, int]:
    """Fill `pooled` until it is full or `ids` end. Return how many ids and texts it used."""
    total, size, filled = text.total, len(text.total), 0
    for at in range(len(ids)):
        row = SKIPPED if ids[at] == LINE_END else rows[ids[at]]
        ahead = max(rows[max(ids[min(at + _AHEAD, len(ids) - 1)], 0)], 0)
        for column in range(0, size, CACHE_LINE):
            prefetch(address(numbers, ahead * stride), column)
        if row >= 0:
            vector, weight = numbers[row * stride : row * stride + size], weighting.weights[row]
            for column in range(size):
                total[column] += weight * vector[column]
            text.words[0] += 1
        elif row == TEXT_END:
            along, scale = 0.0, 1 / max(text.words[0], 1)
            for column in range(size):
                along += total[column] * weighting.common[column]
            for column in range(size):
                pooled[filled, column] = (total[column] - along * weighting.common[column]) * scale
                total[column] = 0
            text.words[0], filled = 0, filled + 1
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
    """Yield the vectors of the texts in `pieces`, a batch at a time."""
    text = _Sum(np.zeros(size), np.zeros(1, np.int64))
    for ids, rows, matrix, weighting in pieces:
        while len(ids):
            pooled = np.empty((min(len(ids), 1 + _NUMBERS_AT_ONCE // size), size), np.float32)
            read, filled = _pool(ids, rows, *flat_view(matrix), weighting, text, pooled)
            ids = ids[read:]
            yield pooled[:filled]
