"""Word2vec's training loops. Start at `train_plain`, which is the paper's fuzzy skip-gram.

The default is `train_logistic`, which approximates it with SIMD, batches and shared negative
samples, from the parts in `sgd/`. The others add subwords and the full softmax. `word2vec/plan.py`
chooses among them. Each trains one `Segment`, and returns its total loss and its predictions.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, addresses_at
from fw2v.compute.jit import helper, kernel
from fw2v.sgd.architectures import (
    Architecture,
    WindowGroup,
    gather,
    list_contexts,
    scatter,
    use_noise_weights,
)
from fw2v.sgd.hot_rows import merge, row_address
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.softmax import Softmax, SoftmaxScratch, softmax_update
from fw2v.sgd.targets import LogisticLoss, Targets, list_targets, prefetch_paths
from fw2v.sgd.update import TILE, Batch, copy_inputs, update
from fw2v.sgd.windows import Windows
from fw2v.sgd.working_set import SubwordRows, WorkingSet, gather_words, list_words, scatter_words
from fw2v.types import Doubles, Floats, Ids, Thresholds

_MAX_RATE_OF_A_WORD = 0.25  # summed over its predictions in a batch of the full softmax


class Segment(NamedTuple):
    """The centres from `start` to `stop`, to be trained at a rate that falls in a straight line."""

    windows: Windows
    start: int
    stop: int
    first_rate: float
    last_rate: float
    key: int  # the seed of the negative samples
    # The run's rate by now, which other threads lower. Without it, a thread that was kept waiting
    # would shake the finished model with the high rate of an earlier block.
    ceiling: Doubles


@helper
def _rate(segment: Segment, centre: int) -> np.float32:
    change = (segment.last_rate - segment.first_rate) / (segment.stop - segment.start)
    own = segment.first_rate + change * (centre - segment.start)
    return np.float32(min(own, segment.ceiling[0]))


@kernel
def train_plain(
    syn0: Floats,
    syn1: Floats,
    fuzzy_weights: Floats,
    output_weights: Floats,
    noise_table: Thresholds,
    targets: Ids,
    err_output: Doubles,
    err_h: Doubles,
    segment: Segment,
) -> tuple[float, int]:
    """Train fuzzy skip-gram with negative sampling, pair by pair, as He, Lee and Wu state it.

    The symbols and the numbers of the equations are the paper's. `syn0` holds the input vectors,
    `syn1` the output vectors, and `targets` gets `pword` and then its negative samples. The weights
    go by distance; `output_weights` are 1 except under `-fuzzy-update both`.
    """
    words, firsts, lasts, _ = segment.windows
    size, negatives, loss, pairs = len(err_h), len(targets) - 1, 0.0, 0
    for centre in range(segment.start, segment.stop):
        alpha, pword = _rate(segment, centre), words[centre]
        for context in range(firsts[centre], lasts[centre] + 1):
            if context == centre:
                continue
            lword, distance = words[context], abs(context - centre)
            targets[0] = pword
            draw_noise(noise_table, segment.key, pairs * negatives, targets[1:])
            pairs += 1

            err_h[:], err_output[:] = 0, 0
            for k, target in enumerate(targets):
                label, score = k == 0, 0.0
                if not label and target == pword:
                    continue  # skip a negative sample that equals the positive word
                for i in range(size):
                    score += syn0[lword, i] * syn1[target, i]
                output = 1 / (1 + math.exp(-score))  # (3)
                err_output[k] = alpha * (label - output)  # (4)
                loss += math.log1p(math.exp(-score if label else score))

            for k, target in enumerate(targets):
                step = output_weights[distance] * err_output[k]
                for i in range(size):
                    err_h[i] += err_output[k] * syn1[target, i]  # (5)
                    syn1[target, i] += step * syn0[lword, i]  # (6)
            fuzzy_weight = fuzzy_weights[distance]  # (8): G = exp(-distance² / 2σ²)
            for i in range(size):
                new_err_h = fuzzy_weight * err_h[i]  # (9)
                syn0[lword, i] += new_err_h  # (10), which is word2vec's (7) where G = 1
    return loss, pairs


@helper
def count_pieces(segment: Segment, length: int) -> int:
    """Return into how many equal pieces of about `length` centres the segment divides."""
    centres = segment.stop - segment.start
    return max(round(centres / length), 1) * (centres > 0)


def longest_piece(length: int) -> int:
    return 3 * length // 2 + 1


@helper
def piece_of(segment: Segment, piece: int, pieces: int) -> Segment:
    centres = segment.stop - segment.start
    start = segment.start + centres * piece // pieces
    stop = segment.start + centres * (piece + 1) // pieces
    first_rate, last_rate = float(_rate(segment, start)), float(_rate(segment, stop))
    key = segment.key + start - segment.start
    return Segment(segment.windows, start, stop, first_rate, last_rate, key, segment.ceiling)


@helper
def _is_sequential(pairs: int, rate: np.float32, max_summed_rate: float | None) -> bool:
    if max_summed_rate is None:  # a type of its own, so that the kernel has only the summed step
        return False
    return pairs > 1 and pairs * float(rate) > max_summed_rate


@kernel
def train_logistic(
    architecture: Architecture,
    logistic: LogisticLoss,
    batch: Batch,
    targets: Targets,
    merge_interval: int,
    segment: Segment,
) -> tuple[float, int]:
    """Train with negative sampling, hierarchical softmax or both. This is the default kernel.

    A batch is all or part of a window group. Targets are listed one batch ahead, for prefetching.
    """
    windows, start, stop, key = segment.windows, segment.start, segment.stop, segment.key
    if start == stop:
        return 0.0, 0
    words, blank, radius = windows.words, batch.blank, len(architecture.weights) - 1
    loss, predictions, batches, centre, resume, merged = 0.0, 0, 0, start, 0, start
    centres = words[start : min(start + logistic.group, stop)]
    next_slots = list_targets(targets, batches, centres, logistic, key, blank)
    while centre < stop:
        group = WindowGroup(centre, min(logistic.group, stop - centre), _rate(segment, centre))
        count, pairs, contexts, resume = gather(architecture, batch, 0, windows, group, resume)
        centre += group.size * (resume == 0)
        predictions += pairs
        batches += 1
        first_slot, slot_stop = next_slots
        centres = words[min(centre, stop - 1) : min(centre + logistic.group, stop)]
        next_slots = list_targets(targets, batches, centres, logistic, key, blank)

        prefetch_paths(logistic.paths, words, centre)
        last = min(centre + radius + logistic.group - 1, stop - 1)
        next_input_rows = (
            row_address(architecture.inputs, windows.inputs[np.uint64(last)]),
            row_address(architecture.inputs, windows.inputs[np.uint64(max(last - 1, start))]),
        )

        if architecture.batch_limit == 1 and slot_stop - first_slot > TILE:
            copy_inputs(batch, count)  # in the paper's order, all targets see the same input
        sequential = _is_sequential(pairs, group.rate, architecture.max_summed_rate)
        for slot in range(first_slot, slot_stop, TILE):
            if slot == first_slot + TILE and group.size > 1:
                use_noise_weights(batch.inputs, count)
            # The last tiles hold the rarest rows, so those are always fetched.
            coming = address(targets.rows, max(next_slots[0], next_slots[1] - (slot_stop - slot)))
            upcoming = (*addresses_at(coming, TILE), *next_input_rows)
            rows = addresses_at(address(targets.rows, slot), TILE)
            labels, rates = address(targets.labels, slot), address(targets.multipliers, slot)
            loss += update(batch, count, rows, labels, rates, logistic.shift, upcoming, sequential)
        if contexts:
            scatter(batch, contexts, 0)
        if centre >= min(merged + merge_interval, stop):
            for matrix in (architecture.inputs, logistic.outputs, logistic.tree):
                merge(matrix)
            merged = centre
    return loss, predictions


@kernel
def train_composed(
    parts: SubwordRows,
    space: WorkingSet,
    multipliers: Doubles,
    architecture: Architecture,
    logistic: LogisticLoss,
    batch: Batch,
    targets: Targets,
    segment: Segment,
) -> tuple[float, int]:
    """Train with subwords: for each short piece, compose its inputs in `space` and train those."""
    loss, predictions, pieces = 0.0, 0, count_pieces(segment, parts.segment_length)
    for piece in range(pieces):
        short = piece_of(segment, piece, pieces)
        count = list_words(parts, space, short.windows, short.start, short.stop, multipliers)
        gather_words(space, 0, count, batch.width)
        own = train_logistic(architecture, logistic, batch, targets, parts.segment_length, short)
        scatter_words(parts, space, count, short.first_rate, address(batch.hidden, 0), batch.width)
        loss, predictions = loss + own[0], predictions + own[1]
    return loss, predictions


@kernel
def train_softmax(
    architecture: Architecture,
    softmax: Softmax,
    batch: Batch,
    space: SoftmaxScratch,
    segment: Segment,
) -> tuple[float, int]:
    """Train with the full softmax. All targets are shared, so a batch spans windows."""
    windows, start, stop = segment.windows, segment.start, segment.stop
    loss, predictions, centre, resume = 0.0, 0, start, 0
    while centre < stop:
        count = 0
        while centre < stop and count < architecture.batch_limit:
            group = WindowGroup(centre, 1, _rate(segment, centre))
            filled, _, _, resume = gather(architecture, batch, count, windows, group, resume)
            for slot in range(count, filled):
                space.words[slot], space.centres[slot] = windows.words[centre], centre
            repeats = 0
            for slot in range(filled):
                repeats += space.words[slot] == windows.words[centre]
            count, centre = filled, centre + (resume == 0)
            if resume or repeats * group.rate > _MAX_RATE_OF_A_WORD:
                break
        loss += softmax_update(softmax, space, batch, count)
        predictions += count
        for slot in range(count * architecture.cbow):
            group = WindowGroup(space.centres[slot], 1, np.float32(0))
            scatter(batch, list_contexts(architecture, batch, windows, group), slot)
    return loss, predictions
