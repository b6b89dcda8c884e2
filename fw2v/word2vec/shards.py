"""Training the shards of a round in parallel, with a result that no timing can change.

Each shard first marks the rows that it will touch. A row that only one shard has marked is trained
in place. Any other is contested: each of its shards trains a copy, and afterwards one of them, its
owner, merges the copies in a fixed order.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch, prefetch_to_write
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros, zeros_on_huge_pages
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import add_to, load, store, zeros
from fw2v.sgd.hot_rows import MAX_MERGE_NORM, SHARDS, ThreadRows, merge_factor
from fw2v.sgd.huffman import Paths
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.targets import Noise
from fw2v.sgd.update import add_scaled, clear
from fw2v.types import Floats, Ids, Longs

_PREFETCH_ROWS = 4


class Copies(NamedTuple):
    """All shards' copies of the contested rows of one matrix."""

    shared: Floats
    slots: Floats  # as in `ThreadRows`, with a lane for each shard; floats, to be summed at once
    local: Floats
    max_norm: float  # of `merge_factor`, in multiples of the learning rate
    # By shard:
    marked: Ids  # rows
    counts: Longs  # of marked rows, each in a separate cache line
    addresses: Longs  # the addresses of one row's copies
    totals: Floats  # the sum of those copies' changes

    @classmethod
    def allocate(cls, shared: Floats, max_rows: int, max_norm: float = MAX_MERGE_NORM) -> "Copies":
        capacity, size = min(max_rows, len(shared)), shared.shape[1]
        return cls(
            shared,
            zeros_on_huge_pages(SHARDS * (len(shared) + 1)),
            aligned_zeros(SHARDS * capacity, size),
            float(max_norm),
            np.zeros((SHARDS, capacity + 2 * _PREFETCH_ROWS), np.int32),
            np.zeros((SHARDS, CACHE_LINE), np.int64),
            np.zeros((SHARDS, 2 * SHARDS), np.int64),
            aligned_zeros(SHARDS, size),
        )


@helper
def _mark(copies: Copies, shard: int, row: int) -> bool:
    """Mark a row for a shard, and return whether it was unmarked before."""
    at, count = np.uint64(SHARDS * row + shard), copies.counts[shard, 0]
    new = copies.slots[at] == 0
    copies.slots[at], copies.marked[shard, count] = 1, row
    copies.counts[shard, 0] = count + new
    return bool(new)


@kernel
def clear_marks(copies: Copies, shard: int) -> None:
    for row in copies.marked[shard, : copies.counts[shard, 0]]:
        copies.slots[SHARDS * row + shard] = 0
    copies.counts[shard, 0] = 0


@kernel
def mark_rows(copies: Copies, shard: int, rows: Ids) -> None:
    for at in range(len(rows)):
        upcoming = rows[min(at + 2 * _PREFETCH_ROWS, len(rows) - 1)]
        prefetch_to_write(address(copies.slots, SHARDS * upcoming), 0)
        _mark(copies, shard, rows[at])


@helper
def mark_paths(copies: Copies, shard: int, paths: Paths, words: Ids) -> None:
    for word in words:
        for at in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            if not _mark(copies, shard, paths.turns[at] >> 1):
                break  # all nodes above it are marked too


@helper
def mark_noise(copies: Copies, shard: int, noise: Noise, key: int, draws: Ids) -> None:
    """Mark every noise word that the shard can draw. `draws` is scratch space."""
    length = (noise.period - 1) * noise.stride + (noise.draws - 1) * noise.lag + 1
    for start in range(0, length, len(draws)):
        draw_noise(noise.table, key, start, draws[: length - start])
        mark_rows(copies, shard, draws[: length - start])


@helper
def _capacity(copies: Copies) -> int:
    return len(copies.local) // SHARDS


@kernel
def copy_contested(copies: Copies, shard: int) -> None:
    """Copy those of a shard's rows that other shards have marked too, and unmark the rest."""
    marked, count = copies.marked[shard], 0
    for at in range(copies.counts[shard, 0]):
        prefetch_to_write(address(copies.slots, SHARDS * marked[at + 2 * _PREFETCH_ROWS]), 0)
        row = marked[count] = marked[at]
        # Others may be changing their marks, but only from one positive number to another.
        contested = lane_sum(load(address(copies.slots, SHARDS * row), 0, SHARDS)) > 1
        count += contested
        copies.slots[SHARDS * row + shard] = count * contested
    copies.counts[shard, 0] = count
    for slot in range(count):
        row = address(copies.shared, marked[slot])
        upcoming = address(copies.shared, marked[slot + _PREFETCH_ROWS])
        copy = address(copies.local, shard * _capacity(copies) + slot)
        for column in range(0, copies.shared.shape[1], LANES):
            prefetch(upcoming, column)
            store(copy, column, load(row, column, LANES))


@helper
def rows_of(copies: Copies, shard: int) -> ThreadRows:
    """Return the matrix as one shard sees it."""
    local = copies.local[shard * _capacity(copies) : (shard + 1) * _capacity(copies)]
    return ThreadRows(copies.shared, 0, local, local[:0], copies.slots[shard:])


@helper
def _owner(copies: Copies, row: int) -> int:
    """Return the shard that merges a contested row, which is one of those that copied it."""
    shard = row % SHARDS
    while not copies.slots[SHARDS * row + shard]:
        shard = (shard + 1) % SHARDS
    return shard


@kernel
def merge_copies(copies: Copies, shard: int, rate: float) -> None:
    """Merge the copies of each row that this shard owns into the shared matrix."""
    addresses, total = copies.addresses[shard], address(copies.totals, shard)
    width, max_norm = copies.local.shape[1], copies.max_norm * rate
    for row in copies.marked[shard, : copies.counts[shard, 0]]:
        if _owner(copies, row) != shard:
            continue
        count, shared = 0, address(copies.shared, row)
        for other in range(SHARDS):
            slot = int(copies.slots[SHARDS * row + other])
            addresses[count] = address(copies.local, other * _capacity(copies) + slot - 1)
            count += slot > 0
        clear(total, width)
        sum_of_squares = square_of_sum = zeros(1, LANES)
        for k in range(count):
            for column in range(0, width, LANES):
                prefetch(addresses[min(k + 1, count - 1)], column)
                change = load(addresses[k], column, LANES) - load(shared, column, LANES)
                add_to(total, column, change)
                sum_of_squares += change * change
        for column in range(0, width, LANES):
            square_of_sum += load(total, column, LANES) * load(total, column, LANES)
        factor = merge_factor(lane_sum(sum_of_squares), lane_sum(square_of_sum), max_norm)
        add_scaled(shared, total, factor, width)
