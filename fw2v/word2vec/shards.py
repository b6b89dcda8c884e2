"""Training the shards of a round in parallel, with a result that no timing can change.

Each shard first marks the rows that it will touch. A row that only one shard has marked is trained
in place. Any other is contested: each of its shards trains a copy, and afterwards one of them, its
owner, merges the copies in a fixed order.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch, prefetch_to_write
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, subroutine
from fw2v.compute.memory import aligned_zeros, zeros_on_huge_pages
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import add_to, load, store, zeros
from fw2v.sgd.hot_rows import MAX_MERGE_NORM, SHARDS, ThreadRows, merge_factor
from fw2v.sgd.huffman import Paths
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.targets import Noise
from fw2v.sgd.update import add_scaled, clear
from fw2v.types import Floats, Ids, Longs, Matrix

_PREFETCH_ROWS = 4


class Copies(NamedTuple):
    """All shards' copies of the contested rows of one matrix."""

    shared: Matrix[Floats]
    slots: Floats  # as in `ThreadRows`, with a lane for each shard; floats, to be summed at once
    local: Matrix[Floats]
    max_norm: float  # of `merge_factor`, in multiples of the learning rate
    # By shard:
    marked: Matrix[Ids]  # rows
    counts: Matrix[Longs]  # of marked rows, each in a separate cache line
    addresses: Matrix[Longs]  # the addresses of one row's copies
    totals: Matrix[Floats]  # the sum of those copies' changes

    @classmethod
    def allocate(cls, shared: Floats, max_rows: int, max_norm: float = MAX_MERGE_NORM) -> "Copies":
        """Allocate for shards that each mark at most `max_rows` rows of the matrix `shared`."""
        capacity = min(max_rows, len(shared))
        size = shared.shape[1]
        return cls(
            shared=shared,
            slots=zeros_on_huge_pages(SHARDS * (len(shared) + 1)),
            local=aligned_zeros(SHARDS * capacity, size),
            max_norm=float(max_norm),
            # The spare entries let loops look ahead, to prefetch, with no check of the bounds.
            marked=np.zeros((SHARDS, capacity + 2 * _PREFETCH_ROWS), np.int32),
            counts=np.zeros((SHARDS, CACHE_LINE), np.int64),
            addresses=np.zeros((SHARDS, 2 * SHARDS), np.int64),
            totals=aligned_zeros(SHARDS, size),
        )


@helper
def _mark(copies: Copies, shard: int, row: int) -> bool:
    """Mark a row for a shard, and return whether it was unmarked before."""
    at = np.uint64(SHARDS * row + shard)  # Numba checks a signed index for being negative.
    count = copies.counts[shard, 0]
    is_new = copies.slots[at] == 0
    copies.slots[at] = 1
    # To avoid a branch, the row is always listed, but the list grows only if it is new.
    copies.marked[shard, count] = row
    copies.counts[shard, 0] = count + is_new
    return bool(is_new)


@subroutine
def clear_marks(copies: Copies, shard: int) -> None:
    """Unmark the rows that a shard still has marked from the round before."""
    for row in copies.marked[shard, : copies.counts[shard, 0]]:
        copies.slots[SHARDS * row + shard] = 0
    copies.counts[shard, 0] = 0


@subroutine
def mark_rows(copies: Copies, shard: int, rows: Ids) -> None:
    """Mark each of `rows` for a shard."""
    for at in range(len(rows)):
        upcoming = rows[min(at + 2 * _PREFETCH_ROWS, len(rows) - 1)]
        prefetch_to_write(address(copies.slots, SHARDS * upcoming), 0)
        _mark(copies, shard, rows[at])


@helper
def mark_paths(copies: Copies, shard: int, paths: Paths, words: Ids) -> None:
    """Mark the tree's nodes on the path of each of `words`, from the leaf up."""
    for word in words:
        for at in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            node = paths.turns[at] >> 1
            if not _mark(copies, shard, node):
                break  # All nodes above a marked node are marked too.


@helper
def mark_noise(copies: Copies, shard: int, noise: Noise, key: int, draws: Ids) -> None:
    """Mark every noise word that the shard can draw. `draws` is scratch space."""
    length = (noise.period - 1) * noise.stride + (noise.draws - 1) * noise.lag + 1
    for start in range(0, length, len(draws)):
        noise_words = draws[: length - start]
        draw_noise(noise.table, key, start, noise_words)
        mark_rows(copies, shard, noise_words)


@helper
def _capacity(copies: Copies) -> int:
    """Return the number of rows that each shard has space to copy."""
    return len(copies.local) // SHARDS


@subroutine
def copy_contested(copies: Copies, shard: int) -> None:
    """Copy those of a shard's rows that other shards have marked too, and unmark the rest."""
    marked = copies.marked[shard]
    count = 0
    for at in range(copies.counts[shard, 0]):
        prefetch_to_write(address(copies.slots, SHARDS * marked[at + 2 * _PREFETCH_ROWS]), 0)
        row = marked[at]
        # Others may be changing their marks, but only from one positive number to another.
        is_contested = lane_sum(load(address(copies.slots, SHARDS * row), 0, SHARDS)) > 1
        # With no branch, a contested row stays listed and gets the next slot, and any other gets 0.
        marked[count] = row
        count += is_contested
        copies.slots[SHARDS * row + shard] = count * is_contested
    copies.counts[shard, 0] = count
    for slot in range(count):
        original = address(copies.shared, marked[slot])
        upcoming = address(copies.shared, marked[slot + _PREFETCH_ROWS])
        copy = address(copies.local, shard * _capacity(copies) + slot)
        for column in range(0, copies.shared.shape[1], LANES):
            prefetch(upcoming, column)
            store(copy, column, load(original, column, LANES))


@helper
def rows_of(copies: Copies, shard: int) -> ThreadRows:
    """Return the matrix as one shard sees it."""
    local = copies.local[shard * _capacity(copies) : (shard + 1) * _capacity(copies)]
    return ThreadRows(
        shared=copies.shared, first=0, local=local, before=local[:0], slots=copies.slots[shard:]
    )


@helper
def _owner(copies: Copies, row: int) -> int:
    """Return the shard that merges a contested row, which is one of those that copied it."""
    shard = row % SHARDS
    while not copies.slots[SHARDS * row + shard]:
        shard = (shard + 1) % SHARDS
    return shard


@helper
def _list_copies(copies: Copies, row: int, addresses: Longs) -> int:
    """Fill `addresses` with those of a row's copies, in shard order, and return their number."""
    count = 0
    for shard in range(SHARDS):
        slot = int(copies.slots[SHARDS * row + shard])
        # To avoid a branch, an address is always written, but is kept only if there is a copy.
        addresses[count] = address(copies.local, shard * _capacity(copies) + slot - 1)
        count += slot > 0
    return count


@subroutine
def merge_copies(copies: Copies, shard: int, rate: float) -> None:
    """Merge the copies of each row that this shard owns into the shared matrix."""
    addresses = copies.addresses[shard]
    total = address(copies.totals, shard)
    width = copies.local.shape[1]
    max_norm = copies.max_norm * rate
    for row in copies.marked[shard, : copies.counts[shard, 0]]:
        if _owner(copies, row) != shard:
            continue
        shared = address(copies.shared, row)
        count = _list_copies(copies, row, addresses)
        clear(total, width)
        sum_of_squares = zeros(1, LANES)
        for k in range(count):
            for column in range(0, width, LANES):
                prefetch(addresses[min(k + 1, count - 1)], column)
                change = load(addresses[k], column, LANES) - load(shared, column, LANES)
                add_to(total, column, change)
                sum_of_squares += change * change
        square_of_sum = zeros(1, LANES)
        for column in range(0, width, LANES):
            square_of_sum += load(total, column, LANES) * load(total, column, LANES)
        factor = merge_factor(lane_sum(sum_of_squares), lane_sum(square_of_sum), max_norm)
        add_scaled(shared, total, factor, width)
