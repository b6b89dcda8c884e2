"""The full softmax of equations (1) and (2), as a loss.

With p = softmax(x·o) over all words, the loss of predicting word w is -log p_w, and minus its
derivative by x·o_k is [k = w] - p_k. The part -p does not depend on w, so an input that makes
several predictions in a batch needs it only once. The two parts nearly cancel for a likely word,
so they are joined before the step: a collision of threads could otherwise lose just one.

Below, j numbers the predictions of a batch, and i its distinct inputs.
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
from fw2v.types import Floats, Ids, Longs, Matrix

_MAX_EXPONENT = 60.0  # odds of 1e18, which only a model that has diverged reaches


class Softmax(NamedTuple):
    """The output rows of the full softmax, arranged in tiles."""

    outputs: Matrix[Floats]  # syn1
    tiles: Matrix[Longs]  # addresses of the rows of all words that occur, TILE to a tile
    present: Matrix[Floats]  # 1 for each of those, and 0 for an empty slot
    slots: Longs  # each word's index, counting through the tiles

    @classmethod
    def build(cls, outputs: Floats, counts: Longs) -> "Softmax":
        """Arrange the rows of `outputs` whose words have a count above 0."""
        words = np.flatnonzero(counts)
        tile_count = -(-len(words) // TILE)
        rows = np.resize(words, (tile_count, TILE))  # Empty slots repeat the first words.
        present = np.zeros((tile_count, TARGET_LANES), np.float32)
        present[:, :TILE] = np.arange(rows.size).reshape(rows.shape) < len(words)
        return cls(
            outputs=outputs,
            tiles=outputs.ctypes.data + rows * outputs.strides[0],
            present=present,
            slots=np.cumsum(counts > 0) - 1,
        )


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
    odds: Matrix[Floats]  # by tile: each word's likelihood over that word's
    totals: Floats  # the sum of `odds` over the tiles
    sinks: Longs  # addresses of the rows that receive `steps`
    steps: Matrix[Floats]  # accumulated locally, as each input is stepped once for every tile

    @classmethod
    def allocate(cls, softmax: Softmax, width: int) -> "SoftmaxScratch":
        """Allocate for rows of `width` padded columns."""
        centres, inputs, sinks = np.zeros((3, MAX_BATCH), np.int64)
        # Inputs are scored in twos, so the score after the last may be read.
        floats = np.zeros((5, MAX_BATCH + 1), np.float32)
        fuzzy_rates, output_rates, output_sums, fuzzy_sums, label_scores = floats
        odds_and_totals = aligned_zeros(len(softmax.tiles) + 1, MAX_BATCH * TARGET_LANES)
        return cls(
            words=np.zeros(MAX_BATCH, np.int32),
            centres=centres,
            inputs=inputs,
            fuzzy_rates=fuzzy_rates,
            output_rates=output_rates,
            output_sums=output_sums,
            fuzzy_sums=fuzzy_sums,
            label_scores=label_scores,
            odds=odds_and_totals[:-1],
            totals=odds_and_totals[-1],
            sinks=sinks,
            steps=aligned_zeros(MAX_BATCH, width),
        )


@helper
def _merge_inputs(scratch: SoftmaxScratch, batch: Batch, predictions: int) -> int:
    """Merge duplicate inputs of the batch, summing their rates, and return how many remain."""
    count = 0
    for j in range(predictions):
        scratch.output_rates[j] = batch.inputs.output_rate[j, 0]
        scratch.fuzzy_rates[j] = batch.inputs.fuzzy_rate[j, 0]
        i = 0
        while i < count and batch.inputs.sources[i] != batch.inputs.sources[j]:
            i += 1
        if i == count:
            batch.inputs.sources[i] = batch.inputs.sources[j]
            scratch.sinks[i] = batch.inputs.sinks[j]
            scratch.output_sums[i] = scratch.fuzzy_sums[i] = 0
            count += 1
        scratch.output_sums[i] += scratch.output_rates[j]
        scratch.fuzzy_sums[i] += scratch.fuzzy_rates[j]
        scratch.inputs[j] = i
    return count


@helper
def _compute_odds(softmax: Softmax, scratch: SoftmaxScratch, batch: Batch, count: int) -> None:
    """Fill `odds` and `totals` with the exponentials of every input's score for every word.

    The score of a word that the input predicts is subtracted first, which keeps them in range.
    """
    totals_at = address(scratch.totals, 0)
    update.clear(totals_at, len(scratch.totals))
    for tile in range(len(softmax.tiles)):
        targets = addresses_at(address(softmax.tiles, tile), TILE)
        present = load(address(softmax.present, tile), 0, TARGET_LANES)
        for i in range(0, count, 2):
            label_score = side_by_side(scratch.label_scores[i], scratch.label_scores[i + 1])
            exponent = (update.score_two_inputs(batch, count, i, targets) - label_score) * LOG2_E
            odds = exp2(clip(exponent, _MAX_EXPONENT)) * side_by_side(present, present)
            store(address(scratch.odds, tile), i * TARGET_LANES, odds)
            add_to(totals_at, i * TARGET_LANES, odds)


@helper
def _score_labels(
    softmax: Softmax, scratch: SoftmaxScratch, batch: Batch, predictions: int
) -> float:
    """Score each prediction's own word, and return minus the sum, which is that part of the loss.

    The step will give each input the mean of its fuzzy weights, so this also starts each input's
    step with what makes up the difference.
    """
    loss = 0.0
    for j in range(predictions):
        i = scratch.inputs[j]
        word = scratch.words[j]
        score = np.float32(0)
        for column in range(batch.width):
            score += batch.hidden[i, column] * softmax.outputs[word, column]
        scratch.label_scores[i] = score
        loss -= float(score)
        mean_weight = scratch.fuzzy_sums[i] / (scratch.output_sums[i] or 1)
        remainder = scratch.fuzzy_rates[j] - mean_weight * scratch.output_rates[j]
        output = address(softmax.outputs, word)
        update.add_scaled(batch.inputs.sinks[i], output, remainder, batch.width)
    return loss


@helper
def _step_all_tiles(softmax: Softmax, scratch: SoftmaxScratch, batch: Batch, count: int) -> None:
    """Step every output row and every input, by the errors that `odds` and the rates now give."""
    last_tile = len(softmax.tiles) - 1
    for tile in range(len(softmax.tiles)):
        for i in range(0, count, ERROR_LANES // TARGET_LANES):
            odds = load(address(scratch.odds, tile), i * TARGET_LANES, ERROR_LANES)
            update.set_errors(batch, i, errors=odds, multipliers=np.float32(1))
        upcoming = addresses_at(address(softmax.tiles, min(tile + 1, last_tile)), TILE)
        targets = addresses_at(address(softmax.tiles, tile), TILE)
        update.summed_step(batch, count, targets, upcoming)


@helper
def softmax_update(
    softmax: Softmax, scratch: SoftmaxScratch, batch: Batch, predictions: int
) -> float:
    """Take one exact gradient step for a batch of predictions, and return their loss."""
    count = _merge_inputs(scratch, batch, predictions)
    update.copy_inputs(batch, count)
    for i in range(count):
        batch.inputs.sinks[i] = address(scratch.steps, i)
        update.clear(batch.inputs.sinks[i], batch.width)
    loss = _score_labels(softmax, scratch, batch, predictions)
    _compute_odds(softmax, scratch, batch, count)

    # An error is [k = w] - odds / total. So `total` is taken from the odds of each predicted word,
    # and the rates are divided by -total.
    for i in range(count):
        total = np.float32(0)
        for lane in range(TILE):
            total += scratch.totals[i * TARGET_LANES + lane]
        for j in range(predictions):
            if scratch.inputs[j] == i:
                loss += math.log(total) + scratch.label_scores[i]
                tile, lane = divmod(softmax.slots[scratch.words[j]], TILE)
                fraction = scratch.output_rates[j] / (scratch.output_sums[i] or 1)
                scratch.odds[tile, i * TARGET_LANES + lane] -= fraction * total
        for lane in range(TARGET_LANES):
            batch.inputs.output_rate[i, lane] = scratch.output_sums[i] / -total
            batch.inputs.fuzzy_rate[i, lane] = scratch.fuzzy_sums[i] / -total

    _step_all_tiles(softmax, scratch, batch, count)
    for i in range(count):
        update.add_scaled(
            sink=scratch.sinks[i], source=batch.inputs.sinks[i], scale=1, width=batch.width
        )
    return loss
