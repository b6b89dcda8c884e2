"""Random numbers, and the starting values and orders made from them.

A random number is a hash of a key and a counter, so it does not depend on which thread asks, or
on what was asked before.
"""

import hashlib

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.system.parallel import map_in_order
from fw2v.types import Floats, Ids, Longs, Matrix

CERTAIN = 2**32 - 1  # a probability of 1, as a 32-bit fraction
_FILLED_AT_ONCE = 1 << 20  # numbers in one thread's task


def random_key(*parts: int | str) -> int:
    """Return the key of an independent stream, such as `random_key(seed, "noise", epoch)`."""
    stream_name = " ".join(map(str, parts))
    digest = hashlib.sha256(stream_name.encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


@helper
def random_halves(key: int, counter: int) -> tuple[int, int]:
    """Return two uniform 32-bit numbers, by SplitMix64 (Steele, Lea and Flood 2014).

    `draw * n >> 32` turns either into a number below n, with no division.
    """
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    high = int(np.int64(bits >> np.uint64(32)))
    low = int(np.int64(bits & np.uint64(CERTAIN)))
    return high, low


@kernel
def _fill_rows(
    matrix: Matrix[Floats], start: int, stop: int, size: int, bound: float, key: int
) -> None:
    for row in range(start, stop):
        for column in range(size):
            draw, _ = random_halves(key, row * size + column)
            matrix[row, column] = (draw / 2**31 - 1) * bound


def fill_uniform(matrix: Floats, size: int, bound: float, key: int, threads: int = 1) -> None:
    """Fill the first `size` columns with uniform random numbers within ±`bound`."""
    rows_at_once = 1 + _FILLED_AT_ONCE // size

    def fill(start: int) -> None:
        stop = min(start + rows_at_once, len(matrix))
        _fill_rows(matrix, start, stop, size, bound, key)

    list(map_in_order(fill, range(0, len(matrix), rows_at_once), threads))


def shuffled(count: int, key: int) -> Longs:
    """Return a permutation that, unlike NumPy's, is the same in every NumPy release."""
    ranks = np.empty((count, 1), np.float32)
    fill_uniform(ranks, size=1, bound=1.0, key=key)
    return np.argsort(ranks[:, 0], kind="stable")


@kernel
def fill_permutation(order: Ids, key: int) -> None:
    """Fill `order` by a Fisher-Yates shuffle, which is faster than the sort in `shuffled`."""
    for last in range(len(order)):
        draw, _ = random_halves(key, last)
        other = draw * (last + 1) >> 32
        order[last] = order[other]
        order[other] = last
