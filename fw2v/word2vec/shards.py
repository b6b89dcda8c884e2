"""Training the strands of a round side by side, with a result that no timing can change.

Each strand first notes the rows that it will touch. A row that only one has noted is trained where
it lies. Any other is copied by each of its strands, and afterwards one of them, its owner, merges
the copies in a fixed order.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros, zeros_on_huge_pages
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import add_to, load, store, zeros
from fw2v.sgd.hot_rows import MAX_MERGE_NORM, SHARDS, Rows, merge_factor
from fw2v.sgd.huffman import Paths
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.targets import Noise
from fw2v.sgd.update import add_scaled, clear
from fw2v.types import Floats, Ids, Longs

_AHEAD = 4  # rows


class Copies(NamedTuple):
    """All strands' copies of one matrix."""

    shared: Floats
    places: Floats  # as in `Rows`, with a lane for each strand; floats, to be summed at once
    own: Floats
    reach: float  # of a merge, in rates
    # By strand:
    noted: Ids  # rows
    counts: Longs  # of those, in a cache line of its own
    found: Longs  # the addresses of one row's copies
    totals: Floats  # and the sum of their changes

    @classmethod
    def allocate(cls, shared: Floats, most_rows: int, reach: float = MAX_MERGE_NORM) -> "Copies":
        room, size = min(most_rows, len(shared)), shared.shape[1]
        return cls(
            shared,
            zeros_on_huge_pages(SHARDS * (len(shared) + 1)),
            aligned_zeros(SHARDS * room, size),
            float(reach),
            np.zeros((SHARDS, room + 2 * _AHEAD), np.int32),
            np.zeros((SHARDS, CACHE_LINE), np.int64),
            np.zeros((SHARDS, 2 * SHARDS), np.int64),
            aligned_zeros(SHARDS, size),
        )


@helper
def _is_new(copies: Copies, shard: int, row: int) -> bool:
    """Notes the row."""
    at, count = np.uint64(SHARDS * row + shard), copies.counts[shard, 0]
    new = copies.places[at] == 0
    copies.places[at], copies.noted[shard, count] = 1, row
    copies.counts[shard, 0] = count + new
    return bool(new)


@kernel
def forget_rows(copies: Copies, shard: int) -> None:
    for row in copies.noted[shard, : copies.counts[shard, 0]]:
        copies.places[SHARDS * row + shard] = 0
    copies.counts[shard, 0] = 0


@kernel
def note_rows(copies: Copies, shard: int, rows: Ids) -> None:
    for at in range(len(rows)):
        coming = rows[min(at + 2 * _AHEAD, len(rows) - 1)]
        prefetch(address(copies.places, SHARDS * coming), 0, True)
        _is_new(copies, shard, rows[at])


@helper
def note_paths(copies: Copies, shard: int, paths: Paths, words: Ids) -> None:
    for word in words:
        for at in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            if not _is_new(copies, shard, paths.turns[at] >> 1):
                break  # as are all nodes above it


@helper
def note_noise(copies: Copies, shard: int, noise: Noise, key: int, draws: Ids) -> None:
    length = (noise.period - 1) * noise.stride + (noise.draws - 1) * noise.lag + 1
    for start in range(0, length, len(draws)):
        draw_noise(noise.table, key, start, draws[: length - start])
        note_rows(copies, shard, draws[: length - start])


@helper
def _room(copies: Copies) -> int:
    return len(copies.own) // SHARDS


@kernel
def take_copies(copies: Copies, shard: int) -> None:
    """Copy those of a strand's rows that others have noted too, and forget the rest."""
    noted, count = copies.noted[shard], 0
    for at in range(copies.counts[shard, 0]):
        prefetch(address(copies.places, SHARDS * noted[at + 2 * _AHEAD]), 0, True)
        row = noted[count] = noted[at]
        # Others may be changing their marks, but only from one positive number to another.
        contested = lane_sum(load(address(copies.places, SHARDS * row), 0, SHARDS)) > 1
        count += contested
        copies.places[SHARDS * row + shard] = count * contested
    copies.counts[shard, 0] = count
    for place in range(count):
        row, coming = (
            address(copies.shared, noted[place]),
            address(copies.shared, noted[place + _AHEAD]),
        )
        copy = address(copies.own, shard * _room(copies) + place)
        for column in range(0, copies.shared.shape[1], LANES):
            prefetch(coming, column, False)
            store(copy, column, load(row, column, LANES))


@helper
def rows_of(copies: Copies, shard: int) -> Rows:
    own = copies.own[shard * _room(copies) : (shard + 1) * _room(copies)]
    return Rows(copies.shared, 0, own, own[:0], copies.places[shard:])


@helper
def _owner(copies: Copies, row: int) -> int:
    shard = row % SHARDS
    while not copies.places[SHARDS * row + shard]:
        shard = (shard + 1) % SHARDS
    return shard


@kernel
def merge_copies(copies: Copies, shard: int, rate: float) -> None:
    """Those of the rows that `strand` owns."""
    found, total, width = copies.found[shard], address(copies.totals, shard), copies.own.shape[1]
    for row in copies.noted[shard, : copies.counts[shard, 0]]:
        if _owner(copies, row) != shard:
            continue
        count, shared = 0, address(copies.shared, row)
        for other in range(SHARDS):
            place = int(copies.places[SHARDS * row + other])
            found[count] = address(copies.own, other * _room(copies) + place - 1)
            count += place > 0
        clear(total, width)
        apart = together = zeros(1, LANES)
        for k in range(count):
            for column in range(0, width, LANES):
                prefetch(found[min(k + 1, count - 1)], column, False)
                change = load(found[k], column, LANES) - load(shared, column, LANES)
                add_to(total, column, change)
                apart += change * change
        for column in range(0, width, LANES):
            together += load(total, column, LANES) * load(total, column, LANES)
        share = merge_factor(lane_sum(apart), lane_sum(together), copies.reach * rate)
        add_scaled(shared, total, share, width)
