"""Exact nearest neighbours of every row, from square blocks of cosines.

Each row keeps a min-heap of its best. A block serves both its rows and its columns, which halves
the arithmetic. Ties go to the earlier row, so blocks may run in any order. Cosines are tested while
still in registers, as few beat a heap's worst.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES, NEON
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import any_above
from fw2v.compute.tiles import load, load_column, store, zeros
from fw2v.types import Floats, Ids
from fw2v.vectors.cosines import inverses, lengths

# A tile of sums takes three quarters of the registers.
_DOWN, _ACROSS = 6, LANES * (4 if LANES == 16 or NEON else 2)
_SIDE = 1536  # a whole number of tiles either way
_HEAP_ENTRIES = 1 << 24  # in one panel; 128 MB
_NO_ROW = np.iinfo(np.int32).max
_JUST_BELOW = np.float32(-1e-30)  # so that a tie is above it


class Heaps(NamedTuple):
    """The heaps of the rows from `first` on. A free entry has a cosine of -inf."""

    first: int
    cosines: Floats
    rows: Ids
    worst: Floats  # the top of each heap, side by side

    @classmethod
    def allocate(cls, first: int, count: int, top: int) -> "Heaps":
        cosines = np.full((count, top), -np.inf, np.float32)
        return cls(first, cosines, np.full((count, top), _NO_ROW, np.int32), cosines[:, 0].copy())

    def part(self, start: int, stop: int) -> "Heaps":
        span = slice(start - self.first, stop - self.first)
        return Heaps(start, self.cosines[span], self.rows[span], self.worst[span])

    def ranked_with(self, other: "Heaps") -> "Heaps":
        """Return the best entries of both heaps, sorted with the nearest first."""
        cosines, rows = np.hstack([self.cosines, other.cosines]), np.hstack([self.rows, other.rows])
        best = np.lexsort((rows, -cosines))[:, : self.rows.shape[1]]
        cosines, rows = np.take_along_axis(cosines, best, 1), np.take_along_axis(rows, best, 1)
        return self._replace(cosines=cosines, rows=rows)


@helper
def _is_worse(cosine: float, row: int, other_cosine: float, other_row: int) -> bool:
    return cosine < other_cosine or (cosine == other_cosine and row > other_row)


@helper
def _offer(heaps: Heaps, heap: int, cosine: float, row: int) -> None:
    cosines, rows, at = heaps.cosines[heap], heaps.rows[heap], 0
    if row == heaps.first + heap or _is_worse(cosine, row, cosines[0], rows[0]):
        return
    while 2 * at + 1 < len(rows):
        child = 2 * at + 1
        if child + 1 < len(rows):
            child += _is_worse(cosines[child + 1], rows[child + 1], cosines[child], rows[child])
        if _is_worse(cosine, row, cosines[child], rows[child]):
            break
        cosines[at], rows[at], at = cosines[child], rows[child], child
    cosines[at], rows[at], heaps.worst[heap] = cosine, row, cosines[0]


@kernel
def _pack(rows: Floats, scales: Floats, strips: Floats, width: int) -> None:
    """Scale `rows` and interleave them, `width` to a strip."""
    for row in range(len(rows)):
        strip, lane, scale = strips[row // width], row % width, scales[row]
        for column in range(rows.shape[1]):
            strip[np.uint64(column * width + lane)] = rows[row, column] * scale if scale else 0


@kernel
def _compare(
    rows: Floats, columns: Floats, size: int, down: Heaps, across: Heaps, spare: Floats
) -> None:
    """Offer a block's cosines to its rows' heaps, `down`, and its columns', `across`."""
    at, step = address(spare, 0), address(spare, 1) - address(spare, 0)
    sums = at, at + step, at + 2 * step, at + 3 * step, at + 4 * step, at + 5 * step
    for left in range(0, len(across.worst), _ACROSS):
        width, strip = min(_ACROSS, len(across.worst) - left), address(columns, left // _ACROSS)
        for top in range(0, len(down.worst), _DOWN):
            tile, row_strip = zeros(_DOWN, _ACROSS), address(rows, top // _DOWN)
            for k in range(size):
                tile += load_column(row_strip, k * _DOWN, _DOWN) * load(strip, k * _ACROSS, _ACROSS)
            store(sums, 0, tile)
            for i in range(top, min(top + _DOWN, len(down.worst))):
                cosines = load(address(spare, i - top), 0, _ACROSS)
                if not (
                    width < _ACROSS
                    or any_above(cosines - down.worst[i], _JUST_BELOW)
                    or any_above(
                        cosines - load(address(across.worst, left), 0, _ACROSS), _JUST_BELOW
                    )
                ):
                    continue
                for j in range(left, left + width):
                    cosine = spare[i - top, j - left]
                    if cosine >= down.worst[i]:
                        _offer(down, i, cosine, across.first + j)
                    if cosine >= across.worst[j]:
                        _offer(across, j, cosine, down.first + i)


class _Panel:
    """The rows whose heaps are in memory together. Other rows are only candidates."""

    def __init__(self, matrix: Floats, scales: Floats, rows: range, top: int) -> None:
        self._matrix, self._scales, self.starts, self.abandoned = matrix, scales, rows, False
        self._heaps = Heaps.allocate(rows.start, rows.stop - rows.start, top)
        self._locks = {start: threading.Lock() for start in rows}

    def heaps(self, start: int) -> Heaps:
        return self._heaps.part(start, start + self.starts.step)

    def _fill(self, strips: Floats, start: int, width: int) -> None:
        span = slice(start, start + self.starts.step)
        _pack(self._matrix[span], self._scales[span], strips, width)

    def search(self, start: int) -> Heaps:
        """Compare a batch of rows with all but the panel's earlier batches.

        Return its heaps, which are not yet merged with what those batches found.
        """
        (count, size), side = self._matrix.shape, self.starts.step
        rows, columns = (aligned_zeros(-(-side // n), n * size) for n in (_DOWN, _ACROSS))
        self._fill(rows, start, _DOWN)
        down = Heaps.allocate(start, *self.heaps(start).rows.shape)
        spare = aligned_zeros(_DOWN, _ACROSS)
        for other in range(0, count, side):
            if self.starts.start <= other < start or self.abandoned:
                continue
            self._fill(columns, other, _ACROSS)
            if other != start and other in self.starts:
                with self._locks[other]:
                    _compare(rows, columns, size, down, self.heaps(other), spare)
            else:
                closed = np.full(min(side, count - other), np.inf, np.float32)
                _compare(rows, columns, size, down, down._replace(first=other, worst=closed), spare)
        return down


def nearest_to_each(
    matrix: Floats, top: int, threads: int, trust: Floats | None = None
) -> Iterator[Heaps]:
    """Yield sorted heaps in row order. Each neighbour's cosine is multiplied by its `trust`."""
    trust = np.ones(len(matrix), np.float32) if trust is None else trust
    top, scales = max(1, min(top, len(matrix) - 1)), inverses(lengths(matrix)) * trust
    side = max(1, min(_SIDE, _HEAP_ENTRIES // (16 * top)))
    at_once = _HEAP_ENTRIES // top // side * side or side
    _Panel(matrix[:2], scales, range(1), 1).search(0)  # compile where a signal can interrupt it
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(matrix), at_once):
            rows = range(first, min(first + at_once, len(matrix)), side)
            panel = _Panel(matrix, scales, rows, top)
            try:
                for found in pool.map(panel.search, rows):
                    best = found.ranked_with(panel.heaps(found.first))
                    # A block serves both ways, so each row's own trust is in its cosines too.
                    best.cosines[:] /= trust[found.first : found.first + side, np.newaxis]
                    yield best
            finally:
                panel.abandoned = True
