"""The full softmax of equations (1) and (2), as a loss.

With p = softmax(x·o) over all words, the loss of predicting word w is -log p_w, and minus its
derivative by x·o_k is [k = w] - p_k. That error then takes the same step as any other.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.arrays import Floats, Ids, Longs
from fw2v.jit import helper
from fw2v.memory import aligned_zeros
from fw2v.simd import (
    HALF,
    add_to,
    address,
    addresses_at,
    clip,
    exp2,
    load,
    side_by_side,
    store,
)
from fw2v.update import (
    LOG2_E,
    MAX_BATCH,
    PAIR,
    TILE,
    Batch,
    add_scaled,
    clear,
    hold_sources,
    pair_scores,
    set_errors,
    step,
)

_MAX_EXPONENT = 60.0  # odds of 1e18, which only a model that has diverged reaches


class Softmax(NamedTuple):
    outputs: Floats  # syn1
    tiles: Longs  # addresses of the rows of all words that occur, TILE to a tile
    present: Floats  # 1 for each of those, and 0 for an empty slot
    slots: Ids  # by word: its place among them

    @classmethod
    def build(cls, outputs: Floats, counts: Longs) -> "Softmax":
        words = np.flatnonzero(counts)
        tiles = -(-len(words) // TILE)
        rows = np.resize(words, (tiles, TILE))
        present = np.zeros((tiles, HALF), np.float32)
        present[:, :TILE] = np.arange(rows.size).reshape(rows.shape) < len(words)
        slots = (np.cumsum(counts > 0) - 1).astype(np.int32)
        return cls(outputs, outputs.ctypes.data + rows * outputs.strides[0], present, slots)


class Odds(NamedTuple):
    """One thread's working space. Predictions take HALF lanes each in `odds` and `totals`."""

    words: Ids  # to be predicted
    centres: Longs  # the windows that they come from
    own_scores: Floats
    odds: Floats  # by tile: each word's likelihood over that of the right word
    totals: Floats
    sinks: Longs
    steps: Floats  # gathered privately, as each input is stepped once for every tile

    @classmethod
    def allocate(cls, softmax: Softmax, width: int) -> "Odds":
        centres, sinks = np.zeros((2, MAX_BATCH), np.int64)
        return cls(
            np.zeros(MAX_BATCH, np.int32),
            centres,
            np.zeros(MAX_BATCH + 1, np.float32),
            aligned_zeros(len(softmax.tiles), MAX_BATCH * HALF),
            aligned_zeros(1, MAX_BATCH * HALF)[0],
            sinks,
            aligned_zeros(MAX_BATCH, width),
        )


@helper
def _weigh_all_words(softmax: Softmax, space: Odds, batch: Batch, count: int) -> None:
    """Scores are taken relative to the right word's, which keeps their exponentials in range."""
    for i in range(count):
        space.own_scores[i] = 0
        for column in range(batch.width):
            space.own_scores[i] += batch.hidden[i, column] * softmax.outputs[space.words[i], column]
    totals_at = address(space.totals, 0)
    clear(totals_at, len(space.totals))
    for tile in range(len(softmax.tiles)):
        targets = addresses_at(address(softmax.tiles, tile), TILE)
        present = load(address(softmax.present, tile), 0, HALF)
        for i in range(0, count, 2):
            own = side_by_side(space.own_scores[i], space.own_scores[i + 1])
            exponent = (pair_scores(batch, count, i, targets) - own) * LOG2_E
            odds = exp2(clip(exponent, _MAX_EXPONENT)) * side_by_side(present, present)
            store(address(space.odds, tile), i * HALF, odds)
            add_to(totals_at, i * HALF, odds)


@helper
def softmax_update(softmax: Softmax, space: Odds, batch: Batch, count: int) -> float:
    """One exact gradient step for the first `count` predictions. Returns their loss."""
    hold_sources(batch, count)
    _weigh_all_words(softmax, space, batch, count)
    loss = 0.0
    for i in range(count):
        total = np.float32(0)
        for lane in range(TILE):
            total += space.totals[i * HALF + lane]
        loss += math.log(total)
        # From here on, odds over -total are the errors [k = w] - p_k.
        slot = softmax.slots[space.words[i]]
        space.odds[slot // TILE, i * HALF + slot % TILE] -= total
        batch.input_rates[i] /= -total
        batch.output_rates[i] /= -total
        space.sinks[i], batch.sinks[i] = batch.sinks[i], address(space.steps, i)
        clear(batch.sinks[i], batch.width)
    for tile in range(len(softmax.tiles)):
        for i in range(0, count, 2):
            set_errors(batch, i, load(address(space.odds, tile), i * HALF, PAIR))
        upcoming = addresses_at(address(softmax.tiles, min(tile + 1, len(softmax.tiles) - 1)), TILE)
        step(batch, count, addresses_at(address(softmax.tiles, tile), TILE), upcoming)
    for i in range(count):
        add_scaled(space.sinks[i], batch.sinks[i], 1, batch.width)
    return loss
