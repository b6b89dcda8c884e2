"""Threads' own copies of a matrix's busiest rows.

Threads that wrote the same rows would spend their time passing cache lines to each other. So each
trains a copy of the busiest, and merges it every so often (Vuurens et al. 2016). A merge shortens
the steps, so a row is copied only once it has been used enough to have settled.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.jit import helper
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import load, store, zeros
from fw2v.types import Doubles, Floats

SHARDS = 16  # parts of a round, in a repeatable run
MAX_MERGE_NORM = (
    40  # times the rate. Far less leaves rows undertrained, and five times as much can diverge.
)
HOT_ROWS = 128  # 512 save a twentieth of the time, but cost 0.4 points of analogy accuracy
HOT_NODES = 2048  # every path passes the tree's upper levels, so far more of its rows are busy
_FULL_BLOCK = (
    32_768  # tokens; a shorter one gets fewer copies, as they would cost more than they save
)
_UNMERGED = 65_536  # windows of all threads together; more costs accuracy
FIRST_COPY = 16 * _UNMERGED  # windows into a run; before that, a merge is late by too much of it
_SHORTEST_WAIT = 256
_SETTLED = 5_000  # windows in which a row was the centre, or on the centre's path


class Rows(NamedTuple):
    """A matrix as one thread sees it."""

    shared: Floats
    first: int  # the first of the rows that are copied
    own: Floats
    before: Floats  # those rows as they were when copied, if this thread merges them
    # For a strand, whose copies are of any rows: at STRANDS times a row, its place plus one, or 0.
    places: Floats | None = None

    @classmethod
    def of(cls, shared: Floats, room: int = 0) -> "Rows":
        """With `room` for as many copies, which `copying` fills."""
        own, before = np.split(aligned_zeros(2 * room, shared.shape[1]), 2)
        return cls(shared, 0, own, before)

    def for_thread(self, threads: int, block_length: int, most: int = HOT_ROWS) -> "Rows":
        room = min(most, len(self.shared), most * block_length // _FULL_BLOCK) * (threads > 1)
        return Rows.of(self.shared, room)

    def copying(self, uses: Doubles, busiest_last: bool = False) -> "Rows":
        """With fresh copies of the rows that have settled, by the busiest rows' `uses` so far."""
        count = min(int(np.count_nonzero(uses >= _SETTLED)), len(self.own))
        first = (len(self.shared) - count) * busiest_last
        own, before = self.own[:count], self.before[:count]
        own[:] = self.shared[first : first + count]
        before[:] = own  # not the shared rows, which another thread may just have changed
        return Rows(self.shared, first, own, before)


def merge_interval(threads: int) -> int:
    """In windows."""
    return max(_UNMERGED // threads, _SHORTEST_WAIT)


@helper
def _place(row: int, first: int, places: Floats | None) -> int:
    if places is None:  # a type of its own, so that other runs pay nothing
        return row - first
    return int(places[np.uint64(SHARDS * row)]) - 1


@helper
def row_address(rows: Rows, row: int) -> int:
    place = _place(row, rows.first, rows.places)
    own, shared = address(rows.own, place), address(rows.shared, row)
    return own if np.uint64(place) < np.uint64(len(rows.own)) else shared


@helper
def merge_factor(apart: np.float32, together: np.float32, reach: float) -> np.float32:
    """The share of Σd by which changes d move a row, given Σ|d|² and |Σd|².

    Changes at right angles are added. Equal ones may correct the same error, and are averaged.
    But a sum that is within `reach` is too short to overshoot, so the row moves at least that far.
    """
    allowed = max(apart, np.float32(reach * np.sqrt(together)))
    return allowed / together if together > allowed else np.float32(1)


@helper
def merge(rows: Rows) -> None:
    """Combine this thread's change to each copied row with what the others have merged since."""
    for place in range(len(rows.before)):
        own, before = address(rows.own, place), address(rows.before, place)
        shared = address(rows.shared, rows.first + place)
        own_squares = other_squares = sum_squares = zeros(1, LANES)
        for column in range(0, rows.own.shape[1], LANES):
            old = load(before, column, LANES)
            mine, theirs = load(own, column, LANES) - old, load(shared, column, LANES) - old
            own_squares += mine * mine
            other_squares += theirs * theirs
            sum_squares += (mine + theirs) * (mine + theirs)
        share = merge_factor(lane_sum(own_squares + other_squares), lane_sum(sum_squares), 0.0)
        changed = lane_sum(own_squares) != 0
        for column in range(0, rows.own.shape[1], LANES):
            old, new = load(before, column, LANES), load(shared, column, LANES)
            if changed:
                new = old + ((load(own, column, LANES) - old) + (new - old)) * share
                store(shared, column, new)
            store(own, column, new)
            store(before, column, new)
