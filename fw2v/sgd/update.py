"""The one update that every model shares: a batch of inputs against a tile of targets.

With s = +1 for a label of 1 and -1 for a label of 0, the loss of input x and target o is
log(1 + exp(-s x·o)), and minus its derivative by x·o is s (1 - sigmoid(s x·o)), which is the
paper's label - sigmoid(x·o). An input and a target may stand for several pairs, or for none. With
e that error, R the summed learning rate of those pairs, and G the same under their weights:

    x_i += Σ_k G_ik e_ik o_k        o_k += Σ_i R_ik e_ik x_i

All errors are found first. In a summed step the targets then move, and the inputs last. Or the
inputs take turns, and each moves along the targets as those before it left them, as in C. That is
the same arithmetic in another order.

Threads update shared rows with no lock (Hogwild, Niu et al. 2011): a collision loses one small
step, and never corrupts a number.
"""

from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.addresses import address, addresses_at, prefetch
from fw2v.compute.cpu import CACHE_LINE, LANES, NEON
from fw2v.compute.elementwise import LOG2_E, clip, exp2, log, zero_below
from fw2v.compute.jit import helper, macro
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import add_rows, lane_sum, row_sums
from fw2v.compute.tiles import (
    HALF,
    add_products,
    add_to,
    load,
    load_upright,
    side_by_side,
    store,
    zeros,
)
from fw2v.types import Floats, Longs

# Two inputs by six targets is twelve sums, the most that sixteen registers can feed.
TILE = 6
MAX_GROUP = 2  # the most windows that share a batch; three leave too little of a tile for noise
MAX_BATCH = 32

PAIR = 2 * HALF  # lanes that hold the scores of two inputs
# Lanes whose errors are found at once. On NEON, a pair's would crowd out the constants.
ERRORS = HALF if NEON else PAIR

_SUMS = 2 * TILE
_WIDE = 2 * LANES  # twelve registers again, so each error that is loaded serves two products
# NEON has room for 24 in a summed step. Turns keep an input and its change too, and would spill.
_SUMMED = 4 * LANES if NEON else _WIDE
_MAX_EXPONENT = 24.0  # past 2**24, a float32 sigmoid is exactly 0 or 1 anyway
_EVER_SO_MUCH = 1e6

Addresses = tuple[int, ...]


class Inputs(NamedTuple):
    """Vectors, each with a row of HALF weights: a lane for each of the rows that it meets."""

    sources: Longs  # addresses of the vectors x
    sinks: Longs  # addresses of the rows that take x's step; often the same
    pairs: Floats  # how many a lane stands for
    given: Floats  # R: how much of x the lane's row is given
    taken: Floats  # G: how much of the lane's row x takes

    @classmethod
    def allocate(cls, room: int) -> "Inputs":
        sources, sinks = np.zeros((2, room + 1), np.int64)
        weights = aligned_zeros(3, (room + 1) * HALF)[:, : (room + 1) * HALF]
        return cls(sources, sinks, *(rows.reshape(-1, HALF) for rows in weights))


class Batch(NamedTuple):
    """One thread's predictions, as an architecture hands them to a loss, and working space."""

    width: int  # columns in use, padding included
    inputs: Inputs
    contexts: Inputs  # in CBOW, the words whose means are the inputs
    hidden: Floats  # a row for each x that is not a word's own
    steps: Floats  # and one for its step
    blank: Floats  # rows of zeros, for empty slots
    discarded: Floats  # the sink of frozen words
    shelves: Longs  # addresses of room for some columns of a tile
    errors: Floats  # R e, in HALF lanes for each x
    weighted_errors: Floats  # G e
    in_tile: Floats  # 1 for the first TILE of HALF lanes
    least_odds: np.float32 | None  # a decision with lower odds against it takes no step
    has_noise: bool

    @classmethod
    def allocate(
        cls, width: int, window: int, least_odds: np.float32 | None, has_noise: bool
    ) -> "Batch":
        room = MAX_BATCH + MAX_GROUP
        rows = aligned_zeros(2 * room + 2 * TILE + 1, width)
        hidden, steps, blank, shelves, discarded = np.split(
            rows, np.cumsum([room, room, TILE, TILE])
        )
        errors, weighted_errors = aligned_zeros(2, MAX_BATCH * HALF)
        return cls(
            width,
            Inputs.allocate(MAX_BATCH),
            Inputs.allocate(2 * window + MAX_GROUP),
            hidden,
            steps,
            blank,
            discarded,
            np.array([shelf.ctypes.data for shelf in shelves], np.int64),
            errors,
            weighted_errors,
            (np.arange(HALF) < TILE).astype(np.float32),
            least_odds,
            has_noise,
        )


@helper
def clear(row: int, width: int) -> None:
    for column in range(0, width, LANES):
        store(row, column, zeros(1, LANES))


@helper
def add_scaled(sink: int, source: int, scale: float | np.float32, width: int) -> None:
    for column in range(0, width, LANES):
        add_to(sink, column, load(source, column, LANES) * scale)


@helper
def hold_sources(batch: Batch, count: int) -> None:
    """Make every tile see the inputs as they are now, whatever steps they take meanwhile."""
    for i in range(count):
        copy = address(batch.hidden, i)
        for column in range(0, batch.width, LANES):
            store(copy, column, load(batch.inputs.sources[i], column, LANES))
        batch.inputs.sources[i] = copy


@helper
def pair_scores(batch: Batch, count: int, i: int, targets: Addresses) -> Any:
    """x·o of input i, and of i + 1 if there is one, with each target, HALF lanes to an input."""
    first = batch.inputs.sources[np.uint64(i)]
    if i + 1 == count:
        lone = zeros(TILE, LANES)
        for column in range(0, batch.width, LANES):
            lone += load(first, column, LANES) * load(targets, column, LANES)
        return row_sums(lone, 1)
    pair, dots = (first, batch.inputs.sources[np.uint64(i + 1)]), zeros(_SUMS, LANES)
    for column in range(0, batch.width, LANES):
        dots = add_products(dots, load(pair, column, LANES), targets, column)
    return row_sums(dots, 2)


@helper
def set_errors(batch: Batch, i: int, errors: Any) -> None:
    """Take the errors from input i on, laid out as their scores are, for the next step."""
    given, taken = address(batch.inputs.given, i), address(batch.inputs.taken, i)
    store(address(batch.errors, 0), i * HALF, errors * load(given, 0, ERRORS))
    store(address(batch.weighted_errors, 0), i * HALF, errors * load(taken, 0, ERRORS))


@helper
def _of_input(errors: Floats, i: int) -> Any:
    return load_upright(address(errors, 0), i * HALF, TILE)


@macro
def _fetch(upcoming: Addresses, column: int, lanes: int) -> None:
    for line in range(0, lanes, CACHE_LINE):
        prefetch(upcoming, column + line, True)


@macro
def _sum_columns(batch: Batch, count: int, targets: Addresses, column: int, lanes: int) -> None:
    change = _of_input(batch.errors, 0) * load(batch.inputs.sources[0], column, lanes)
    for i in range(1, count):
        source = load(batch.inputs.sources[np.uint64(i)], column, lanes)
        change += _of_input(batch.errors, i) * source
    outputs = add_to(targets, column, change)
    for i in range(count):
        step = add_rows(_of_input(batch.weighted_errors, i) * outputs)
        add_to(batch.inputs.sinks[i], column, step)


@macro
def _turn_columns(
    batch: Batch, count: int, targets: Addresses, repeats: bool, column: int, lanes: int
) -> None:
    outputs, before = load(targets, column, lanes), addresses_at(address(batch.shelves, 0), TILE)
    if repeats:
        store(before, 0, outputs)  # as no register is left to keep them in
    for i in range(count):
        change = add_rows(_of_input(batch.weighted_errors, i) * outputs)
        source = load(batch.inputs.sources[i], column, lanes)
        add_to(batch.inputs.sinks[i], column, change)
        outputs += _of_input(batch.errors, i) * source
    if repeats:
        # A row that is listed twice must get both changes. Were they measured from the
        # row as it is now, each would also undo another thread's step, and the row would swing.
        add_to(targets, column, outputs - load(before, 0, lanes))
    else:
        store(targets, column, outputs)


@helper
def summed_step(batch: Batch, count: int, targets: Addresses, upcoming: Addresses) -> None:
    """Equations (5), (6), (9) and (10), while fetching the `upcoming` rows."""
    for column in range(0, batch.width - _SUMMED + 1, _SUMMED):
        _fetch(upcoming, column, _SUMMED)
        _sum_columns(batch, count, targets, column, _SUMMED)
    for column in range(batch.width - batch.width % _SUMMED, batch.width, LANES):
        _fetch(upcoming, column, LANES)
        _sum_columns(batch, count, targets, column, LANES)


@helper
def _has_repeats(targets: Addresses) -> bool:
    found = False
    for k in range(TILE):
        for other in range(k):
            found |= targets[k] == targets[other]
    return found


@helper
def _step_in_turn(batch: Batch, count: int, targets: Addresses, upcoming: Addresses) -> None:
    repeats = batch.has_noise and _has_repeats(targets)
    for column in range(0, batch.width - _WIDE + 1, _WIDE):
        _fetch(upcoming, column, _WIDE)
        _turn_columns(batch, count, targets, repeats, column, _WIDE)
    for column in range(batch.width - batch.width % _WIDE, batch.width, LANES):
        _fetch(upcoming, column, LANES)
        _turn_columns(batch, count, targets, repeats, column, LANES)


@helper
def _unless_sure(odds_against: Any, least_odds: np.float32 | None) -> Any:
    if least_odds is None:
        return odds_against
    return zero_below(odds_against, least_odds)


@helper
def update(
    batch: Batch, count: int, targets: Addresses, labels_at: int, upcoming: Addresses, in_turn: bool
) -> float:
    """Train `count` inputs on TILE logistic decisions: equations (3) and (4), then a step.

    From `labels_at` lie their signs, each times what its target counts for. Returns the loss.
    """
    labels = load(labels_at, 0, HALF) * load(address(batch.in_tile, 0), 0, HALF)
    loss = zeros(1, ERRORS)
    for i in range(0, count, 2):
        store(address(batch.errors, 0), i * HALF, pair_scores(batch, count, i, targets))
    for i in range(0, count, ERRORS // HALF):  # a loop of its own, so that its long chains overlap
        scores = load(address(batch.errors, 0), i * HALF, ERRORS)
        label = labels if NEON else side_by_side(labels, labels * np.float32(i + 1 < count))
        sign = clip(label * _EVER_SO_MUCH, 1)
        odds_against = exp2(clip(scores * (sign * -LOG2_E), _MAX_EXPONENT))
        inverse_likelihood = 1 + odds_against
        sure = _unless_sure(odds_against, batch.least_odds)
        set_errors(batch, i, label * sure / inverse_likelihood)
        pairs = load(address(batch.inputs.pairs, i), 0, ERRORS) * label * sign
        loss += pairs * log(inverse_likelihood)
    if in_turn:
        _step_in_turn(batch, count, targets, upcoming)
    else:
        summed_step(batch, count, targets, upcoming)
    return float(lane_sum(loss))
