"""The full softmax of equations (1) and (2), as a loss.

With p = softmax(x·o) over all words, the loss of predicting word w is -log p_w, and minus its
derivative by x·o_k is [k = w] - p_k. The part -p does not depend on w, so an input that makes
several predictions in a batch needs it only once. The two parts nearly cancel for a likely word,
so they are joined before the step: a collision of threads could otherwise lose just one.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, addresses_at
from fw2v.compute.elementwise import LOG2_E, clip, exp2
from fw2v.compute.jit import helper
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.tiles import TARGET_LANES, add_to, load, side_by_side, store
from fw2v.sgd import update
from fw2v.sgd.update import ERROR_LANES, MAX_BATCH, TILE, Batch
from fw2v.types import Floats, Ids, Longs

_MAX_EXPONENT = 60.0  # odds of 1e18, which only a model that has diverged reaches


class Softmax(NamedTuple):
    """The output rows of the full softmax, arranged in tiles."""

    outputs: Floats  # syn1
    tiles: Longs  # addresses of the rows of all words that occur, TILE to a tile
    present: Floats  # 1 for each of those, and 0 for an empty slot
    slots: Longs  # each word's index, counting through the tiles

    @classmethod
    def build(cls, outputs: Floats, counts: Longs) -> "Softmax":
        words = np.flatnonzero(counts)
        tiles = -(-len(words) // TILE)
        rows = np.resize(words, (tiles, TILE))
        present = np.zeros((tiles, TARGET_LANES), np.float32)
        present[:, :TILE] = np.arange(rows.size).reshape(rows.shape) < len(words)
        addresses = outputs.ctypes.data + rows * outputs.strides[0]
        return cls(outputs, addresses, present, np.cumsum(counts > 0) - 1)


class SoftmaxScratch(NamedTuple):
    """One thread's scratch space for the full softmax."""

    # By prediction:
    words: Ids  # to be predicted
    centres: Longs  # the windows that they come from
    inputs: Longs  # the distinct input that makes each
    fuzzy_rates: Floats
    output_rates: Floats
    # By distinct input, TARGET_LANES lanes to each in `odds` and `totals`:
    output_sums: Floats  # the sum of its output rates
    fuzzy_sums: Floats  # the sum of its fuzzy rates
    label_scores: Floats  # of one word that it predicts
    odds: Floats  # by tile: each word's likelihood over that word's
    totals: Floats
    sinks: Longs
    steps: Floats  # accumulated locally, as each input is stepped once for every tile

    @classmethod
    def allocate(cls, softmax: Softmax, width: int) -> "SoftmaxScratch":
        words = np.zeros(MAX_BATCH, np.int32)
        centres, inputs, sinks = np.zeros((3, MAX_BATCH), np.int64)
        rates_and_scores = np.zeros((5, MAX_BATCH + 1), np.float32)
        odds = aligned_zeros(len(softmax.tiles) + 1, MAX_BATCH * TARGET_LANES)
        by_input = odds[:-1], odds[-1], sinks, aligned_zeros(MAX_BATCH, width)
        return cls._make([words, centres, inputs, *rates_and_scores, *by_input])


@helper
def _merge_inputs(space: SoftmaxScratch, batch: Batch, predictions: int) -> int:
    """Merge duplicate inputs of the batch, summing their rates, and return how many remain."""
    count = 0
    for j in range(predictions):
        space.output_rates[j] = batch.inputs.output_rate[j, 0]
        space.fuzzy_rates[j] = batch.inputs.fuzzy_rate[j, 0]
        i = 0
        while i < count and batch.inputs.sources[i] != batch.inputs.sources[j]:
            i += 1
        if i == count:
            batch.inputs.sources[i], space.sinks[i] = batch.inputs.sources[j], batch.inputs.sinks[j]
            space.output_sums[i] = space.fuzzy_sums[i] = 0
            count += 1
        space.output_sums[i] += space.output_rates[j]
        space.fuzzy_sums[i] += space.fuzzy_rates[j]
        space.inputs[j] = i
    return count


@helper
def _compute_odds(softmax: Softmax, space: SoftmaxScratch, batch: Batch, count: int) -> None:
    """Fill `odds` and `totals` with the exponentials of every input's score for every word.

    The score of a word that the input predicts is subtracted first, which keeps them in range.
    """
    totals_at = address(space.totals, 0)
    update.clear(totals_at, len(space.totals))
    for tile in range(len(softmax.tiles)):
        targets = addresses_at(address(softmax.tiles, tile), TILE)
        present = load(address(softmax.present, tile), 0, TARGET_LANES)
        for i in range(0, count, 2):
            label_score = side_by_side(space.label_scores[i], space.label_scores[i + 1])
            exponent = (update.score_two_inputs(batch, count, i, targets) - label_score) * LOG2_E
            odds = exp2(clip(exponent, _MAX_EXPONENT)) * side_by_side(present, present)
            store(address(space.odds, tile), i * TARGET_LANES, odds)
            add_to(totals_at, i * TARGET_LANES, odds)


@helper
def softmax_update(
    softmax: Softmax, space: SoftmaxScratch, batch: Batch, predictions: int
) -> float:
    """Take one exact gradient step for a batch of predictions, and return their loss."""
    count, loss = _merge_inputs(space, batch, predictions), 0.0
    update.copy_inputs(batch, count)
    for i in range(count):
        batch.inputs.sinks[i] = address(space.steps, i)
        update.clear(batch.inputs.sinks[i], batch.width)
    for j in range(predictions):
        i, word, score = space.inputs[j], space.words[j], np.float32(0)
        for column in range(batch.width):
            score += batch.hidden[i, column] * softmax.outputs[word, column]
        space.label_scores[i] = score
        loss -= float(score)
        # The step gives each input the mean of its fuzzy weights, so this makes up the difference.
        mean_weight = space.fuzzy_sums[i] / (space.output_sums[i] or 1)
        remainder = space.fuzzy_rates[j] - mean_weight * space.output_rates[j]
        output = address(softmax.outputs, word)
        update.add_scaled(batch.inputs.sinks[i], output, remainder, batch.width)

    _compute_odds(softmax, space, batch, count)
    for i in range(count):
        total = np.float32(0)
        for lane in range(TILE):
            total += space.totals[i * TARGET_LANES + lane]
        for j in range(predictions):
            if space.inputs[j] == i:
                loss += math.log(total) + space.label_scores[i]
                tile, lane = divmod(softmax.slots[space.words[j]], TILE)
                fraction = space.output_rates[j] / (space.output_sums[i] or 1)
                space.odds[tile, i * TARGET_LANES + lane] -= fraction * total
        for lane in range(TARGET_LANES):  # the errors are the odds divided by -total
            batch.inputs.output_rate[i, lane] = space.output_sums[i] / -total
            batch.inputs.fuzzy_rate[i, lane] = space.fuzzy_sums[i] / -total
    for tile in range(len(softmax.tiles)):
        for i in range(0, count, ERROR_LANES // TARGET_LANES):
            odds = load(address(space.odds, tile), i * TARGET_LANES, ERROR_LANES)
            update.set_errors(batch, i, odds, np.float32(1))
        upcoming = addresses_at(address(softmax.tiles, min(tile + 1, len(softmax.tiles) - 1)), TILE)
        targets = addresses_at(address(softmax.tiles, tile), TILE)
        update.summed_step(batch, count, targets, upcoming)

    for i in range(count):
        update.add_scaled(space.sinks[i], batch.inputs.sinks[i], 1, batch.width)
    return loss
