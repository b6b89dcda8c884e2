"""Skip-gram and CBOW: which input vectors predict the centre word, and with what fuzzy weight.

Skip-gram makes a prediction from each context word. CBOW makes one, from their weighted mean.
Neither knows how a prediction is scored.

Neighbouring windows overlap, so a group of them is trained at once. Each word in the group is
listed once, with a weight in one lane for each centre. The remaining lanes, which meet the noise
words, hold the sum of those weights.
"""

from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.jit import helper, macro
from fw2v.compute.reductions import add_rows
from fw2v.compute.tiles import TARGET_LANES, add_to, load, load_column, store, zeros
from fw2v.sgd.hot_rows import ThreadRows, row_address
from fw2v.sgd.update import MAX_GROUP, Addresses, Batch, Inputs
from fw2v.sgd.windows import Windows, span
from fw2v.types import Doubles, Floats, Matrix

NO_MULTIPLIERS = np.empty(0)
# A batch is cut where the rates of one word's duplicates would sum to more than this for each
# window. Duplicates overshoot soonest, as their errors are equal.
_MAX_DUPLICATE_RATE = 0.1
_MEAN_LANES = 4 * LANES  # columns of CBOW's means that are computed at once
_NOISE_LANE = TARGET_LANES - 1  # It is never a centre's, so it holds the sum over the whole group.


class WindowGroup(NamedTuple):
    """The windows of `size` consecutive centres, which share a batch and a learning rate."""

    first: int  # the position of the first centre
    size: int
    rate: np.float32


class Architecture(NamedTuple):
    """The input side of the model: syn0, the weights by distance, and the limits of a batch."""

    inputs: ThreadRows  # syn0
    cbow: bool
    # A row for each distance, all zeros at 0. The columns make the three weights of `Inputs`: 1,
    # the weight of the target's step (or in CBOW's mean), and the fuzzy weight G of equation (8).
    weights: Matrix[Floats]
    mean_prior: np.float32  # added to the total weight by which CBOW's mean is divided
    mean_weight: np.float32  # scales both rates of CBOW's mean
    batch_limit: int  # 1 trains pair by pair
    max_batch_rate: float  # caps the sum of a batch's rates, as all errors precede the step
    max_summed_rate: float | None  # past this sum of rates, a batch's step is sequential
    multipliers: Doubles = NO_MULTIPLIERS  # of the first rows' learning rates; 0 freezes one


def _lane_masks() -> Floats:
    """Return 1 for each lane that a window's weight is added to, by group size and centre.

    Those are its centre's lane and the noise words' lanes. Size 0 gives only the centre's lane.
    """
    size, centre, lane = np.ogrid[: MAX_GROUP + 1, :MAX_GROUP, :TARGET_LANES]
    is_noise_lane = (size > 0) & (lane >= size)
    masks: Floats = ((lane == centre) | is_noise_lane).astype(np.float32)
    return masks


_LANE_MASKS = _lane_masks()


@helper
def _put_weights(listed: Inputs, slot: int, pairs: Any, output_rate: Any, fuzzy_rate: Any) -> None:
    store(address(listed.pairs, 0), slot * TARGET_LANES, pairs)
    store(address(listed.output_rate, 0), slot * TARGET_LANES, output_rate)
    store(address(listed.fuzzy_rate, 0), slot * TARGET_LANES, fuzzy_rate)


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
    """Put the word at `position` in `slot`, with its fuzzy weight in each window of the group.

    Return the number of those windows in which it is a context word.
    """
    masks = _LANE_MASKS[0 if architecture.cbow else group.size]
    count = 0
    pairs = output_weight = fuzzy_weight = zeros(1, TARGET_LANES)
    for k in range(MAX_GROUP):  # A constant bound lets the compiler unroll this loop.
        if k == group.size:
            break
        centre = np.uint64(group.first + k)
        # Outside the window the distance becomes 0, whose weights are 0. That needs no branch.
        inside = (windows.firsts[centre] <= position) & (position <= windows.lasts[centre])
        distance = np.uint64(abs(position - group.first - k) * inside)
        mask = load(address(masks, k), 0, TARGET_LANES)
        weights = architecture.weights[distance]
        pairs += mask * weights[0]
        output_weight += mask * weights[1]
        fuzzy_weight += mask * weights[2]  # G(d), equation (8)
        count += bool(distance)
    word = windows.inputs[np.uint64(position)]
    multipliers = architecture.multipliers
    multiplier = multipliers[np.uint64(word)] if word < len(multipliers) else 1.0
    row = row_address(architecture.inputs, word)
    listed.sources[np.uint64(slot)] = row
    listed.sinks[np.uint64(slot)] = row if multiplier else address(batch.discarded, 0)
    rate = np.float32(1) if architecture.cbow else group.rate
    # Equation (9) multiplies err_h by G. That is linear in the rate, so G is applied to the rate.
    fuzzy_rate = fuzzy_weight * (rate * np.float32(multiplier))
    _put_weights(listed, slot, pairs, output_rate=output_weight * rate, fuzzy_rate=fuzzy_rate)
    return count


@helper
def list_contexts(
    architecture: Architecture, batch: Batch, windows: Windows, group: WindowGroup
) -> int:
    """List all of a group's context words for CBOW, and return their number."""
    first, stop = span(windows, group.first, group.first + group.size)
    count = 0
    for position in range(first, stop):
        pairs = _list_word(architecture, batch, batch.contexts, count, windows, group, position)
        count += pairs > 0  # A word that is in no window is overwritten by the next.
    return count


@helper
def _group_rows(matrix: Floats, slot: int) -> Addresses:
    """Return the addresses of MAX_GROUP rows, from `slot` on."""
    return address(matrix, slot), address(matrix, slot + 1)


@macro
def _mean_columns(
    batch: Batch, contexts: int, slot: int, scales: Any, column: int, lanes: int
) -> None:
    """Compute `lanes` columns of each window's mean, and clear the same columns of its step."""
    sums = zeros(MAX_GROUP, lanes)
    for i in range(contexts):
        weights = load_column(address(batch.contexts.output_rate, i), 0, MAX_GROUP)
        sums += weights * load(batch.contexts.sources[i], column, lanes)
    store(_group_rows(batch.hidden, slot), column, sums * scales)
    store(_group_rows(batch.steps, slot), column, zeros(MAX_GROUP, lanes))


@helper
def _gather_means(
    architecture: Architecture, batch: Batch, slot: int, contexts: int, group: WindowGroup
) -> None:
    """Add each window's hidden vector Σ G x / Σ G to the batch, where G is the fuzzy weight."""
    totals = zeros(1, TARGET_LANES) + architecture.mean_prior
    for i in range(contexts):
        totals += load(address(batch.contexts.output_rate, i), 0, TARGET_LANES)
    # A trip through scratch memory turns the row into a column, with a scale for each window.
    store(address(batch.errors, 0), 0, 1 / totals)
    scales = load_column(address(batch.errors, 0), 0, MAX_GROUP)
    for column in range(0, batch.width - _MEAN_LANES + 1, _MEAN_LANES):
        _mean_columns(batch, contexts, slot, scales, column, _MEAN_LANES)
    for column in range(batch.width - batch.width % _MEAN_LANES, batch.width, LANES):
        _mean_columns(batch, contexts, slot, scales, column, LANES)
    rate = group.rate * architecture.mean_weight
    for k in range(group.size):
        batch.inputs.sources[slot + k] = address(batch.hidden, slot + k)
        batch.inputs.sinks[slot + k] = address(batch.steps, slot + k)
        mask = load(address(_LANE_MASKS[group.size], k), 0, TARGET_LANES)
        _put_weights(
            batch.inputs, slot + k, pairs=mask, output_rate=mask * rate, fuzzy_rate=mask * rate
        )


@helper
def _duplicate_pairs(inputs: Inputs, first: int, last: int) -> float:
    """Count the pairs of the word in slot `last` over all its slots, or return 0 if it has one."""
    pairs = np.float32(0)
    for slot in range(first, last):
        same = inputs.sources[np.uint64(slot)] == inputs.sources[np.uint64(last)]
        pairs += inputs.pairs[np.uint64(slot), _NOISE_LANE] * np.float32(same)
    if not pairs:
        return 0.0
    return float(pairs + inputs.pairs[np.uint64(last), _NOISE_LANE])


class Gathered(NamedTuple):
    """The counts that `gather` returns."""

    inputs: int  # in the batch
    pairs: int  # the predictions that were added
    contexts: int  # CBOW's context words
    resume: int  # the position at which the group continues, or 0 if it is finished


@helper
def gather(
    architecture: Architecture,
    batch: Batch,
    count: int,
    windows: Windows,
    group: WindowGroup,
    resume: int,
) -> Gathered:
    """Add as many of a group's predictions as fit to a batch that holds `count` inputs.

    :param resume: `Gathered.resume` of the previous call, or 0 at the start of a group.
    """
    if architecture.cbow:
        contexts = list_contexts(architecture, batch, windows, group)
        _gather_means(architecture, batch, count, contexts, group)
        return Gathered(inputs=count + group.size, pairs=group.size, contexts=contexts, resume=0)
    first, stop = span(windows, group.first, group.first + group.size)
    filled = count
    total_pairs = 0
    # Counting duplicates is slow, so a bit for each word modulo 64 tells when there may be some.
    # The conditions below use arithmetic, which needs fewer branches than `and` and `or`.
    seen_bits = 0
    collisions = 0
    for position in range(max(first, resume), stop):
        pairs = _list_word(architecture, batch, batch.inputs, filled, windows, group, position)
        bit = 1 << (windows.inputs[np.uint64(position)] & 63)
        is_full = filled == architecture.batch_limit
        is_full |= bool((total_pairs + pairs) * group.rate > architecture.max_batch_rate)
        collides = (seen_bits & bit) != 0
        collisions += collides
        most_duplicates = collides * (collisions + 1)
        if most_duplicates * group.rate > _MAX_DUPLICATE_RATE:
            duplicates = _duplicate_pairs(batch.inputs, first=count, last=filled)
            is_full |= bool(duplicates * group.rate > _MAX_DUPLICATE_RATE * group.size)
        if is_full and pairs and total_pairs:
            return Gathered(inputs=filled, pairs=total_pairs, contexts=0, resume=position)
        filled += pairs > 0  # A word that is in no window is overwritten by the next.
        total_pairs += pairs
        seen_bits |= bit
    return Gathered(inputs=filled, pairs=total_pairs, contexts=0, resume=0)


@helper
def use_noise_weights(inputs: Inputs, count: int) -> None:
    """Give every lane the group's summed weight, for the later tiles, which hold only noise."""
    for weights in (inputs.pairs, inputs.output_rate, inputs.fuzzy_rate):
        for i in range(count):
            store(address(weights, i), 0, zeros(1, TARGET_LANES) + weights[i, _NOISE_LANE])


@macro
def _scatter_columns(batch: Batch, contexts: int, slot: int, column: int, lanes: int) -> None:
    steps = load(_group_rows(batch.steps, slot), column, lanes)
    for i in range(contexts):
        weights = load_column(address(batch.contexts.fuzzy_rate, i), 0, MAX_GROUP)
        add_to(batch.contexts.sinks[i], column, add_rows(weights * steps))


@helper
def scatter(batch: Batch, contexts: int, slot: int) -> None:
    """Add the step of each CBOW mean to its context words, times their fuzzy weights.

    This is equations (9) and (10). As in the C tool, the step is not divided among the words.
    """
    for column in range(0, batch.width - _MEAN_LANES + 1, _MEAN_LANES):
        _scatter_columns(batch, contexts, slot, column, _MEAN_LANES)
    for column in range(batch.width - batch.width % _MEAN_LANES, batch.width, LANES):
        _scatter_columns(batch, contexts, slot, column, LANES)
