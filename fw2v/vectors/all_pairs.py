"""Exact nearest neighbours of every row, from square blocks of cosines.

Each row keeps a min-heap of its best. A block serves both its rows and its columns, which halves
the arithmetic. Ties go to the earlier row, so blocks may run in any order. Cosines are tested while
still in registers, as few beat a heap's worst.
"""

import math
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES, NEON
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import any_above
from fw2v.compute.tiles import load, load_column, store, zeros
from fw2v.system.parallel import WORK_BYTES, thread_pool
from fw2v.types import Floats, Ids, Matrix
from fw2v.vectors.cosines import inverses, lengths

# A tile of sums takes three quarters of the registers.
_TILE_ROWS = 6
_TILE_COLUMNS = LANES * (4 if LANES == 16 or NEON else 2)
_SIDE = 1536  # A block of this side is a whole number of tiles either way.
_HEAP_ENTRIES = 1 << 24  # The heaps of one panel have so many, which take 128 MB.
_FEWEST_BATCHES = 16  # Batches shrink until a panel has room for so many.
_NO_ROW = np.iinfo(np.int32).max
_JUST_BELOW_ZERO = np.float32(-1e-30)  # The difference of two tied cosines is above this.


class Heaps(NamedTuple):
    """The heaps of the rows from `first` on. A free entry has a cosine of -inf."""

    first: int
    cosines: Matrix[Floats]
    rows: Matrix[Ids]
    worst: Floats  # the top of each heap, side by side so that a register can load them

    @classmethod
    def allocate(cls, first: int, count: int, top: int) -> "Heaps":
        """Return empty heaps of `top` entries, for `count` rows from `first` on."""
        return cls(
            first=first,
            cosines=np.full((count, top), -np.inf, np.float32),
            rows=np.full((count, top), _NO_ROW, np.int32),
            worst=np.full(count, -np.inf, np.float32),
        )

    def part(self, start: int, stop: int) -> "Heaps":
        """Return a view of the heaps of the rows from `start` to `stop`."""
        span = slice(start - self.first, stop - self.first)
        return Heaps(
            first=start, cosines=self.cosines[span], rows=self.rows[span], worst=self.worst[span]
        )

    def ranked_with(self, other: "Heaps") -> "Heaps":
        """Return the best entries of both heaps, sorted with the nearest first."""
        cosines = np.hstack([self.cosines, other.cosines])
        rows = np.hstack([self.rows, other.rows])
        best = np.lexsort((rows, -cosines))[:, : self.rows.shape[1]]
        return self._replace(
            cosines=np.take_along_axis(cosines, best, axis=1),
            rows=np.take_along_axis(rows, best, axis=1),
        )


@helper
def _is_worse(cosine: float, row: int, other_cosine: float, other_row: int) -> bool:
    return cosine < other_cosine or (cosine == other_cosine and row > other_row)


@helper
def _offer(heaps: Heaps, heap: int, cosine: float, row: int) -> None:
    """Let `row` replace the worst entry of a heap, if it is better and is not the heap's own."""
    cosines = heaps.cosines[heap]
    rows = heaps.rows[heap]
    if row == heaps.first + heap or _is_worse(cosine, row, cosines[0], rows[0]):
        return
    at = 0
    while 2 * at + 1 < len(rows):
        child = 2 * at + 1
        if child + 1 < len(rows):
            # This picks the worse of the two children, without a branch.
            child += _is_worse(cosines[child + 1], rows[child + 1], cosines[child], rows[child])
        if _is_worse(cosine, row, cosines[child], rows[child]):
            break
        cosines[at] = cosines[child]
        rows[at] = rows[child]
        at = child
    cosines[at] = cosine
    rows[at] = row
    heaps.worst[heap] = cosines[0]


@kernel
def _pack(rows: Matrix[Floats], scales: Floats, strips: Matrix[Floats], width: int) -> None:
    """Scale `rows` and interleave them, `width` to a strip."""
    for row in range(len(rows)):
        strip = strips[row // width]
        lane = row % width
        scale = scales[row]
        for column in range(rows.shape[1]):
            # A row that is not finite has a scale of 0, and their product would be NaN.
            strip[np.uint64(column * width + lane)] = rows[row, column] * scale if scale else 0


@kernel
def _compare(
    row_strips: Matrix[Floats],
    column_strips: Matrix[Floats],
    size: int,
    row_heaps: Heaps,
    column_heaps: Heaps,
    tile_cosines: Matrix[Floats],
) -> None:
    """Offer a block's cosines to the heaps of its rows, and to those of its columns.

    :param size: The number of dimensions.
    :param tile_cosines: Scratch space for one tile.
    """
    base = address(tile_cosines, 0)
    stride = address(tile_cosines, 1) - base
    tile_addresses = (
        base,
        base + stride,
        base + 2 * stride,
        base + 3 * stride,
        base + 4 * stride,
        base + 5 * stride,
    )
    for left in range(0, len(column_heaps.worst), _TILE_COLUMNS):
        width = min(_TILE_COLUMNS, len(column_heaps.worst) - left)
        column_strip = address(column_strips, left // _TILE_COLUMNS)
        column_worst = address(column_heaps.worst, left)
        for top in range(0, len(row_heaps.worst), _TILE_ROWS):
            tile = zeros(_TILE_ROWS, _TILE_COLUMNS)
            row_strip = address(row_strips, top // _TILE_ROWS)
            for k in range(size):
                of_rows = load_column(row_strip, k * _TILE_ROWS, _TILE_ROWS)
                tile += of_rows * load(column_strip, k * _TILE_COLUMNS, _TILE_COLUMNS)
            store(tile_addresses, 0, tile)

            for row in range(top, min(top + _TILE_ROWS, len(row_heaps.worst))):
                cosines = load(address(tile_cosines, row - top), 0, _TILE_COLUMNS)
                # A narrow tile is not tested in registers, which would read past the last heap.
                if not (
                    width < _TILE_COLUMNS
                    or any_above(cosines - row_heaps.worst[row], _JUST_BELOW_ZERO)
                    or any_above(cosines - load(column_worst, 0, _TILE_COLUMNS), _JUST_BELOW_ZERO)
                ):
                    continue
                for column in range(left, left + width):
                    cosine = tile_cosines[row - top, column - left]
                    if cosine >= row_heaps.worst[row]:
                        _offer(row_heaps, heap=row, cosine=cosine, row=column_heaps.first + column)
                    if cosine >= column_heaps.worst[column]:
                        _offer(column_heaps, heap=column, cosine=cosine, row=row_heaps.first + row)


class _Panel:
    """The batches of rows whose heaps are in memory together. Other rows are only candidates."""

    def __init__(self, matrix: Floats, scales: Floats, batch_starts: range, top: int) -> None:
        self._matrix = matrix
        self._scales = scales
        self._batch_starts = batch_starts
        self._side = batch_starts.step
        row_count = batch_starts.stop - batch_starts.start
        self._heaps = Heaps.allocate(first=batch_starts.start, count=row_count, top=top)
        self._locks = {start: threading.Lock() for start in batch_starts}
        self.abandoned = False  # Once it is set, the searches that are still running end early.

    def heaps(self, start: int) -> Heaps:
        """Return what the earlier batches have found for the batch at `start`."""
        return self._heaps.part(start, start + self._side)

    def _new_strips(self, width: int) -> Floats:
        return aligned_zeros(math.ceil(self._side / width), width * self._matrix.shape[1])

    def _fill(self, strips: Floats, start: int, width: int) -> None:
        span = slice(start, start + self._side)
        _pack(self._matrix[span], self._scales[span], strips, width)

    def search(self, start: int) -> Heaps:
        """Compare a batch of rows with all but the panel's earlier batches.

        Return its heaps, which are not yet merged with what those batches found.
        """
        row_strips = self._new_strips(_TILE_ROWS)
        column_strips = self._new_strips(_TILE_COLUMNS)
        self._fill(row_strips, start, _TILE_ROWS)
        batch_length, top = self.heaps(start).rows.shape
        row_heaps = Heaps.allocate(first=start, count=batch_length, top=top)
        tile_cosines = aligned_zeros(_TILE_ROWS, _TILE_COLUMNS)

        def compare(column_heaps: Heaps) -> None:
            _compare(
                row_strips=row_strips,
                column_strips=column_strips,
                size=self._matrix.shape[1],
                row_heaps=row_heaps,
                column_heaps=column_heaps,
                tile_cosines=tile_cosines,
            )

        for other in range(0, len(self._matrix), self._side):
            if self._batch_starts.start <= other < start or self.abandoned:
                continue
            self._fill(column_strips, other, _TILE_COLUMNS)
            if other != start and other in self._batch_starts:
                with self._locks[other]:
                    compare(self.heaps(other))
            else:
                # These columns are only candidates, so they get heaps that no cosine can enter.
                column_count = min(self._side, len(self._matrix) - other)
                unbeatable = np.full(column_count, np.inf, np.float32)
                compare(row_heaps._replace(first=other, worst=unbeatable))
        return row_heaps


def nearest_to_each(
    matrix: Floats, top: int, threads: int, trust: Floats | None = None
) -> Iterator[Heaps]:
    """Yield the neighbours of all rows, as batches of sorted heaps in row order.

    :param top: The number of neighbours of each row.
    :param trust: A factor for each row, which multiplies its cosines where it is the neighbour.
    """
    if trust is None:
        trust = np.ones(len(matrix), np.float32)
    top = max(1, min(top, len(matrix) - 1))
    scales = inverses(lengths(matrix)) * trust
    side = max(1, min(_SIDE, _HEAP_ENTRIES // (_FEWEST_BATCHES * top)))
    panel_rows = side * max(1, _HEAP_ENTRIES // top // side)
    # A tiny search compiles the kernels on this thread, where a signal can interrupt that.
    _Panel(matrix[:2], scales, batch_starts=range(1), top=1).search(0)
    with thread_pool(threads, bytes_each=WORK_BYTES) as pool:
        for first in range(0, len(matrix), panel_rows):
            batch_starts = range(first, min(first + panel_rows, len(matrix)), side)
            panel = _Panel(matrix, scales, batch_starts, top)
            try:
                for heaps in pool.map(panel.search, batch_starts):
                    best = heaps.ranked_with(panel.heaps(heaps.first))
                    # A block serves both ways, so each row's own trust is in its cosines too.
                    best.cosines[:] /= trust[heaps.first : heaps.first + side, np.newaxis]
                    yield best
            finally:
                panel.abandoned = True
