"""The loss: which output rows a word is scored against, and with which labels.

Targets are listed one batch ahead of their use, so that their rows can be fetched meanwhile.
"""

from typing import NamedTuple

import numpy as np

from fw2v.arrays import Floats, Ids, Longs, Thresholds
from fw2v.jit import helper
from fw2v.sampling import draw_noise
from fw2v.simd import HALF, address
from fw2v.update import TILE

_DRAWS_AT_ONCE = 2048  # drawing many together overlaps their cache misses
_MAX_LAG = 32  # more would push the rows in use out of the second-level cache


class Noise(NamedTuple):
    """Batch b takes draws `b * stride + k * lag` of one stream, for k below `negatives`."""

    table: Thresholds
    negatives: int
    stride: int
    lag: int

    @classmethod
    def shared(cls, table: Thresholds, negatives: int, window: int) -> "Noise":
        """Each batch brings in one new row, and finds the others still in the cache.

        The batches that share a draw lie more than a window apart, so a token still meets
        independent noise in each of its windows.
        """
        return cls(table, negatives, 1, min(2 * window + 1, _MAX_LAG))

    @classmethod
    def fresh(cls, table: Thresholds, negatives: int) -> "Noise":
        return cls(table, negatives, negatives, 1)


class Targets(NamedTuple):
    """One thread's two lists of targets, in tiles: the one in use and the next."""

    rows: Longs  # addresses
    signs: Floats  # +1 for a label of 1, -1 for a label of 0, and 0 for an empty slot
    draws: Ids  # a stretch of the noise stream
    stretch: Longs  # where that stretch starts and stops in the stream

    @classmethod
    def allocate(cls, noise: Noise) -> "Targets":
        tiles = -(-(1 + noise.negatives) // TILE)
        return cls(
            np.zeros((2 * tiles, TILE), np.int64),
            np.zeros((2 * tiles, HALF), np.float32),
            np.zeros(2 * noise.negatives * noise.lag + _DRAWS_AT_ONCE, np.int32),
            np.zeros(2, np.int64),
        )


@helper
def _put(targets: Targets, first_tile: int, slot: int, row: int, sign: int) -> None:
    tile, lane = np.uint32(slot) // np.uint32(TILE), np.uint32(slot) % np.uint32(TILE)
    targets.rows[np.uint64(first_tile + tile), lane] = row
    targets.signs[np.uint64(first_tile + tile), lane] = sign


@helper
def list_targets(
    targets: Targets, batch: int, word: int, outputs: Floats, noise: Noise, key: int, blank: int
) -> tuple[int, int]:
    """List the targets of a block's `batch`-th batch, which predicts `word`; return their tiles.

    Empty slots point at the `blank` row.
    """
    first_tile = (batch & 1) * (len(targets.rows) >> 1)
    start = batch * noise.stride
    if batch == 0 or start + noise.negatives * noise.lag > targets.stretch[1]:
        draw_noise(noise.table, key, start, targets.draws)
        targets.stretch[0], targets.stretch[1] = start, start + len(targets.draws)
    _put(targets, first_tile, 0, address(outputs, word), 1)
    for k in range(noise.negatives):
        drawn = targets.draws[np.uint64(start - targets.stretch[0] + k * noise.lag)]
        _put(targets, first_tile, 1 + k, address(outputs, drawn), 0 if drawn == word else -1)
    filled = 1 + noise.negatives
    tiles = (filled + TILE - 1) // TILE
    for slot in range(filled, tiles * TILE):
        _put(targets, first_tile, slot, blank, 0)
    return first_tile, first_tile + tiles
