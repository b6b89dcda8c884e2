"""The architecture: which input vectors predict the centre word of a window.

Skip-gram makes a prediction from each context word. CBOW makes one, from their weighted mean.
Neither knows how a prediction is scored.

Neighbouring windows overlap, so a band of them is taken at once. Each word in it is listed once,
with a weight for each centre. The lanes after the centres' have the sum of those weights.
"""

from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.jit import helper, macro
from fw2v.compute.reductions import add_rows
from fw2v.compute.tiles import HALF, add_to, load, load_upright, store, zeros
from fw2v.sgd.hot_rows import Rows, row_address
from fw2v.sgd.update import MAX_GROUP, Addresses, Batch, Inputs
from fw2v.sgd.windows import Windows, span
from fw2v.types import Doubles, Floats

NO_MULTIPLIERS = np.empty(0)
_MOST_RATE_OF_COPIES = 0.1  # copies of one word overshoot soonest, as their errors are all the same
_NOT_ZERO = 1e-30
_WIDEST = 4 * LANES


class WindowGroup(NamedTuple):
    first: int  # centre
    size: int
    rate: np.float32


class Architecture(NamedTuple):
    inputs: Rows  # syn0
    cbow: bool
    # By distance, where 0 is no pair: 1, and what a context word gives and takes (see `Inputs`).
    # In CBOW it gives that to the mean, and takes it of the mean's step.
    weights: Floats
    mean_weight: np.float32  # what CBOW's mean gives and takes
    batch_limit: int  # 1 trains pair by pair
    max_batch_rate: (
        float  # the sum of a batch's rates; its errors all come first, so more overshoots
    )
    max_summed_rate: float | None  # past this sum, its inputs step in turn
    shares: Doubles = NO_MULTIPLIERS  # of their steps, which the first rows take


# By a band's size, or 0 for the centres' own lanes alone, and by centre: the lanes that it adds to.
_LANES_OF = np.array(
    [
        [
            [lane == centre or 0 < size <= lane for lane in range(HALF)]
            for centre in range(MAX_GROUP)
        ]
        for size in range(MAX_GROUP + 1)
    ],
    np.float32,
)


@helper
def _put_weights(listed: Inputs, slot: int, pairs: Any, given: Any, taken: Any) -> None:
    store(address(listed.pairs, 0), slot * HALF, pairs)
    store(address(listed.given, 0), slot * HALF, given)
    store(address(listed.taken, 0), slot * HALF, taken)


@helper
def _list_word(
    architecture: Architecture,
    batch: Batch,
    listed: Inputs,
    slot: int,
    windows: Windows,
    group: WindowGroup,
    position: int,
) -> int:
    """Returns how many of the band's windows have the word at `position` for a context."""
    lanes_of, count = _LANES_OF[0 if architecture.cbow else group.size], 0
    pairs = given = taken = zeros(1, HALF)
    for k in range(MAX_GROUP):
        if k == group.size:
            break
        centre = np.uint64(group.first + k)
        inside = (windows.firsts[centre] <= position) & (position <= windows.lasts[centre])
        distance = np.uint64(abs(position - group.first - k) * inside)
        lanes, weights = load(address(lanes_of, k), 0, HALF), architecture.weights[distance]
        pairs += lanes * weights[0]
        given += lanes * weights[1]
        taken += lanes * weights[2]
        count += bool(distance)
    word = windows.inputs[np.uint64(position)]
    share = architecture.shares[np.uint64(word)] if word < len(architecture.shares) else 1.0
    row = listed.sources[np.uint64(slot)] = row_address(architecture.inputs, word)
    listed.sinks[np.uint64(slot)] = row if share else address(batch.discarded, 0)
    rate = np.float32(1) if architecture.cbow else group.rate
    _put_weights(listed, slot, pairs, given * rate, taken * (rate * np.float32(share)))
    return count


@helper
def list_contexts(
    architecture: Architecture, batch: Batch, windows: Windows, group: WindowGroup
) -> int:
    """CBOW's, all at once. Returns their number."""
    first, stop = span(windows, group.first, group.first + group.size)
    count = 0
    for position in range(first, stop):
        count += (
            _list_word(architecture, batch, batch.contexts, count, windows, group, position) > 0
        )
    return count


@helper
def _band_rows(matrix: Floats, slot: int) -> Addresses:
    return address(matrix, slot), address(matrix, slot + 1)


@macro
def _mean_columns(
    batch: Batch, contexts: int, slot: int, totals: Any, column: int, lanes: int
) -> None:
    sums = zeros(MAX_GROUP, lanes)
    for i in range(contexts):
        weights = load_upright(address(batch.contexts.given, i), 0, MAX_GROUP)
        sums += weights * load(batch.contexts.sources[i], column, lanes)
    store(_band_rows(batch.hidden, slot), column, sums * totals)
    store(_band_rows(batch.steps, slot), column, zeros(MAX_GROUP, lanes))


@helper
def _gather_means(
    architecture: Architecture, batch: Batch, slot: int, contexts: int, group: WindowGroup
) -> None:
    """The hidden vector Σ G x / Σ G of each window."""
    totals = zeros(1, HALF) + _NOT_ZERO
    for i in range(contexts):
        totals += load(address(batch.contexts.given, i), 0, HALF)
    store(address(batch.errors, 0), 0, 1 / totals)
    totals = load_upright(address(batch.errors, 0), 0, MAX_GROUP)
    for column in range(0, batch.width - _WIDEST + 1, _WIDEST):
        _mean_columns(batch, contexts, slot, totals, column, _WIDEST)
    for column in range(batch.width - batch.width % _WIDEST, batch.width, LANES):
        _mean_columns(batch, contexts, slot, totals, column, LANES)
    rate = group.rate * architecture.mean_weight
    for k in range(group.size):
        batch.inputs.sources[slot + k] = address(batch.hidden, slot + k)
        batch.inputs.sinks[slot + k] = address(batch.steps, slot + k)
        lanes = load(address(_LANES_OF[group.size], k), 0, HALF)
        _put_weights(batch.inputs, slot + k, lanes, lanes * rate, lanes * rate)


@helper
def _pairs_of_copies(inputs: Inputs, first: int, last: int) -> float:
    """Those of the word in slot `last`, if an earlier slot has it too."""
    pairs = np.float32(0)
    for slot in range(first, last):
        same = inputs.sources[np.uint64(slot)] == inputs.sources[np.uint64(last)]
        pairs += inputs.pairs[np.uint64(slot), HALF - 1] * np.float32(same)
    return float(pairs and pairs + inputs.pairs[np.uint64(last), HALF - 1])


class Gathered(NamedTuple):
    inputs: int  # in the batch
    pairs: int  # the predictions that were added
    contexts: int  # of CBOW
    resume: int  # the position at which the band goes on, or 0 if it is finished


@helper
def gather(
    architecture: Architecture,
    batch: Batch,
    count: int,
    windows: Windows,
    group: WindowGroup,
    resume: int,
) -> Gathered:
    """Add to a batch of `count` inputs what fits of a band's predictions."""
    if architecture.cbow:
        contexts = list_contexts(architecture, batch, windows, group)
        _gather_means(architecture, batch, count, contexts, group)
        return Gathered(count + group.size, group.size, contexts, 0)
    first, stop = span(windows, group.first, group.first + group.size)
    filled, total = count, 0
    seen = clashes = 0  # a bit for each word mod 64, so that copies seldom need counting
    for position in range(max(first, resume), stop):
        pairs = _list_word(architecture, batch, batch.inputs, filled, windows, group, position)
        bit = 1 << (windows.inputs[np.uint64(position)] & 63)
        full = filled == architecture.batch_limit
        full |= bool((total + pairs) * group.rate > architecture.max_batch_rate)
        clash = (seen & bit) != 0
        clashes += clash
        if clash * (clashes + 1) * group.rate > _MOST_RATE_OF_COPIES:
            copies = _pairs_of_copies(batch.inputs, count, filled)
            full |= bool(copies * group.rate > _MOST_RATE_OF_COPIES * group.size)
        if full and pairs and total:
            return Gathered(filled, total, 0, position)
        filled, total, seen = filled + (pairs > 0), total + pairs, seen | bit
    return Gathered(filled, total, 0, 0)


@helper
def level_lanes(inputs: Inputs, count: int) -> None:
    """For the tiles after the one with the centres."""
    for weights in (inputs.pairs, inputs.given, inputs.taken):
        for i in range(count):
            store(address(weights, i), 0, zeros(1, HALF) + weights[i, HALF - 1])


@helper
def scatter(batch: Batch, contexts: int, slot: int) -> None:
    """Pass the steps of CBOW's means on: G times all of one to each of its contexts, as in C."""
    steps = _band_rows(batch.steps, slot)
    for i in range(contexts):
        weights = load_upright(address(batch.contexts.taken, i), 0, MAX_GROUP)
        sink = batch.contexts.sinks[i]
        for column in range(0, batch.width, LANES):
            add_to(sink, column, add_rows(weights * load(steps, column, LANES)))
