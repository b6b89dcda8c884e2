"""The one update that every model shares: a batch of inputs against a tile of targets.

With s = +1 for a label of 1 and -1 for a label of 0, the loss of input x and target o is
log(1 + exp(-s x·o)), and minus its derivative by x·o is s (1 - sigmoid(s x·o)), which is the
paper's label - sigmoid(x·o). So, with e that error times the learning rate:

    x_i += Σ_k e_ik o_k        o_k += Σ_i e_ik x_i

Every right-hand side is read before it is written. Threads update shared rows with no lock
(Hogwild, Niu et al. 2011): a collision loses one small step, and never corrupts a number.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.arrays import Floats, Longs
from fw2v.jit import helper, macro
from fw2v.memory import aligned_zeros
from fw2v.simd import (
    CACHE_LINE,
    HALF,
    LANES,
    add_products,
    add_rows,
    add_to,
    address,
    any_above,
    clip,
    exp2,
    load,
    load_upright,
    prefetch,
    row_sums,
    side_by_side,
    store,
    zeros,
)

# Two inputs by six targets is twelve sums, the most that sixteen registers can feed.
TILE = 6
# The sum over a batch is one step, which overshoots if the batch grows much larger.
MAX_BATCH = 32

_SUMS = 2 * TILE
_PAIR = 2 * HALF
_WIDE = 2 * LANES
_LOG2_E = math.log2(math.e)
_MAX_EXPONENT = 24.0  # past 2**24, a float32 sigmoid is exactly 0 or 1 anyway
_MAX_PRODUCT = 1e30  # leaves room for one more factor

Addresses = tuple[int, ...]


class Batch(NamedTuple):
    """One thread's inputs to `update`, and its working space."""

    sources: Longs  # addresses of the vectors x
    sinks: Longs  # addresses of the rows that take x's step; often the same
    input_rates: Floats  # learning rate of each x's step
    output_rates: Floats  # learning rate of each x's part in the targets' step
    input_errors: Floats
    output_errors: Floats
    surprise: Floats  # running products of 1 / likelihood, so that logarithms are rare

    @classmethod
    def allocate(cls) -> "Batch":
        sources, sinks = np.zeros((2, MAX_BATCH + 1), np.int64)
        input_rates, output_rates = np.zeros((2, MAX_BATCH + 1), np.float32)
        input_errors, output_errors, surprise = aligned_zeros(3, MAX_BATCH * HALF)
        surprise[:] = 1
        return cls(sources, sinks, input_rates, output_rates, input_errors, output_errors, surprise)


@helper
def collect_loss(surprise: Floats) -> float:
    """The loss that `update` has not yet returned."""
    loss = 0.0
    for lane in range(_PAIR):
        loss += math.log(np.float64(surprise[lane]))
        surprise[lane] = 1
    return loss


@macro
def _score(batch: Batch, count: int, targets: Addresses, signs_at: int, width: int) -> float:
    """Equations (3) and (4): the error of every input against every target."""
    loss = 0.0
    signs = load(signs_at, 0, HALF)
    surprise_at = address(batch.surprise, 0)
    for i in range(0, count, 2):
        paired = i + 1 < count
        pair = batch.sources[i], batch.sources[i + paired]
        dots = zeros(_SUMS, LANES)
        for column in range(0, width, LANES):
            dots = add_products(dots, load(pair, column, LANES), targets, column)

        # A sign of 0 marks an empty slot: it gets no error and adds no loss.
        sign = side_by_side(signs, signs * np.float32(paired))
        exponent = clip(row_sums(dots) * (sign * -_LOG2_E), _MAX_EXPONENT)
        odds_against = exp2(exponent)
        inverse_likelihood = 1 + sign * sign * odds_against
        error = sign * odds_against / inverse_likelihood
        input_rate = side_by_side(batch.input_rates[i], batch.input_rates[i + 1])
        output_rate = side_by_side(batch.output_rates[i], batch.output_rates[i + 1])
        store(address(batch.input_errors, 0), i * HALF, error * input_rate)
        store(address(batch.output_errors, 0), i * HALF, error * output_rate)

        surprise = load(surprise_at, 0, _PAIR) * inverse_likelihood
        store(surprise_at, 0, surprise)
        if any_above(surprise, _MAX_PRODUCT):
            loss += collect_loss(batch.surprise)
    return loss


@macro
def _step_columns(batch: Batch, count: int, targets: Addresses, column: int, lanes: int) -> None:
    """Equations (5), (6), (9) and (10), for `lanes` columns of every row."""
    change = zeros(TILE, lanes)
    for i in range(count):
        errors = load_upright(address(batch.output_errors, 0), i * HALF, TILE)
        change += errors * load(batch.sources[i], column, lanes)
    outputs = load(targets, column, lanes)
    add_to(targets, column, change)
    for i in range(count):
        errors = load_upright(address(batch.input_errors, 0), i * HALF, TILE)
        sink = batch.sinks[i]
        store(sink, column, add_rows(load(sink, column, lanes), errors * outputs))


@helper
def update(
    batch: Batch, count: int, targets: Addresses, signs_at: int, width: int, upcoming: Addresses
) -> float:
    """Train the first `count` inputs against TILE targets, while fetching the `upcoming` rows.

    Returns a part of the loss so far; `collect_loss` has the rest.
    """
    loss = _score(batch, count, targets, signs_at, width)
    for column in range(0, width - LANES, _WIDE):
        for line in range(0, _WIDE, CACHE_LINE):
            prefetch(upcoming, column + line)
        _step_columns(batch, count, targets, column, _WIDE)
    if width % _WIDE:
        prefetch(upcoming, width - LANES)
        _step_columns(batch, count, targets, width - LANES, LANES)
    return loss
