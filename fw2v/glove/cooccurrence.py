"""GloVe's co-occurrence matrix, built on disk in bounded memory.

The corpus is counted a segment at a time, the segments' rows are summed, and the pairs are sorted
into tiles. Neither memory nor threads change a count, or the order of the pairs.
"""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from fw2v.glove import cooccurrence_kernels as kernels
from fw2v.glove.cooccurrence_kernels import PARTIAL, UNIT, Index, Row
from fw2v.progress import Listener, Progress, log
from fw2v.system.parallel import MAX_THREADS, map_in_order
from fw2v.system.scratch import Scratch
from fw2v.tokens.spool import Spool
from fw2v.types import Doubles, Longs, Records

PAIR = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])
TILE = 1 << 16  # pairs
MIN_TILES = 64

_MIN_BYTES = 1 << 20
_INDEX_BYTES = 8  # per token
_SEGMENT_WORK = 1 << 31  # tokens times the window, so that even the row of "the" ends soon
_MAX_SEGMENT = 1 << 27
_MAX_RANGE_PAIRS = 1 << 20
_MIN_RANGES = 64
_MAX_SCATTERED = 1 << 21  # pairs at once; more gains nothing
_INDEXED_AT_ONCE = 1 << 20

RowRange = tuple[int, int]  # the rows that one thread counts at once


def _scratch(kind: np.dtype[np.void]) -> Scratch:
    return Scratch(kind, "the co-occurrences", "pair")


class Table(Scratch):
    """The matrix's nonzero entries, by tile.

    Tile i × groups + j holds the pairs of a word in group i and a context in group j.
    """

    edges: Longs  # where tiles start and end

    def __init__(self) -> None:
        super().__init__(PAIR, "the co-occurrences", "pair")


class _Counter:
    """A counter that gives 2/3 of its memory to a segment's index, and 1/3 to row ranges."""

    def __init__(
        self, spool: Spool, words: int, weights: Doubles, memory: int, threads: int
    ) -> None:
        self._spool, self._words, self._threads = spool, words, min(threads, MAX_THREADS)
        self._weights = np.rint(weights[: spool.longest_line] / UNIT).astype(np.int64)
        self._window = len(self._weights) - 1
        affordable = 2 * memory // 3 // _INDEX_BYTES
        length = min(affordable, _SEGMENT_WORK // self._window, _MAX_SEGMENT)
        self._segments = list(itertools.pairwise([*range(0, spool.length, length), spool.length]))

        counts = spool.counts(words)
        events = 2 * self._window * counts
        self._max_lengths = np.minimum(np.arange(1, words + 1), events)
        spilled = np.minimum(len(self._segments) * self._max_lengths, events)
        in_flight = 4 * PARTIAL.itemsize * (self._threads + 1)  # merging holds a few copies
        load = spilled / min(_MAX_RANGE_PAIRS, 1 + memory // 3 // in_flight)
        load += counts * (_MIN_RANGES / spool.tokens)
        edges = np.flatnonzero(np.diff(np.cumsum(load) // 1)) + 1
        self._ranges: list[RowRange] = list(itertools.pairwise([0, *edges.tolist(), words]))
        # Where each range of each segment starts in the spill file, and where the last one ends.
        self._spilled_at = np.zeros((len(self._segments), len(self._ranges) + 1), np.int64)

    def _index(self, start: int, stop: int) -> Index:
        """Index a segment, with margins that give the words at its edges their whole windows."""
        offset = max(start - self._window, 0)
        ids = self._spool.read(offset, min(stop + self._window, self._spool.length))
        starts = np.concatenate([[0], np.cumsum(self._spool.counts(self._words, start, stop))])
        positions, cursors = np.empty(starts[-1], np.int32), starts.copy()
        for at in range(start - offset, stop - offset, _INDEXED_AT_ONCE):
            end = min(at + _INDEXED_AT_ONCE, stop - offset)
            kernels.index_positions(ids, at, end, cursors, positions)
        return Index(ids, starts, positions)

    def _buffers(self, rows: RowRange) -> tuple[Row, Records]:
        pairs = self._max_lengths[slice(*rows)].sum()
        return Row.allocate(self._words), np.empty(pairs, PARTIAL)

    def _count_range(self, index: Index, rows: RowRange) -> Records:
        row, partials = self._buffers(rows)
        return partials[: kernels.count_rows(index, self._weights, *rows, row, partials)]

    def _spill_segment(self, segment: int, spill: Scratch, listener: Listener) -> None:
        start, stop = self._segments[segment]
        count = functools.partial(self._count_range, self._index(start, stop))
        self._spilled_at[segment, 0] = spill.length
        for done, partials in enumerate(map_in_order(count, self._ranges, self._threads), 1):
            spill.write(spill.length, partials)
            self._spilled_at[segment, done] = spill.length
            fraction = (start + (stop - start) * done / len(self._ranges)) / self._spool.length
            listener(Progress("Counting", int(fraction * self._spool.tokens), self._spool.tokens))

    def _merge_range(self, spill: Scratch, number: int) -> Records:
        starts, stops = self._spilled_at[:, number : number + 2].T
        parts = np.concatenate(list(map(spill.read, starts, stops)))
        ends, rows = np.cumsum(stops - starts), self._ranges[number]
        row, sums = self._buffers(rows)
        sums = sums[: kernels.merge_rows(parts, ends - (stops - starts), ends, *rows, row, sums)]
        pairs = np.empty(len(sums), PAIR)
        pairs["word"], pairs["context"] = sums["word"], sums["context"]
        pairs["count"] = sums["units"] * UNIT
        return pairs

    def triangle(self, listener: Listener) -> Iterator[Records]:
        """Yield the matrix's lower triangle (context ≤ word), row by row."""
        with _scratch(PARTIAL) as spill:
            for segment in range(len(self._segments)):
                self._spill_segment(segment, spill, listener)
            merge = functools.partial(self._merge_range, spill)
            yield from map_in_order(merge, range(len(self._ranges)), self._threads)


def _write_tiles(triangle: Scratch, groups: int, table: Table, memory: int) -> None:
    """Sort the triangle and its mirror image into tiles, whose vectors fit the cache."""
    at_once = min(memory // (4 * PAIR.itemsize), _MAX_SCATTERED)
    parts = list(itertools.pairwise([*range(0, triangle.length, at_once), triangle.length]))

    def sizes(pairs: Records) -> Longs:
        counts = np.zeros(groups * groups, np.int64)
        kernels.measure_tiles(pairs, groups, counts)
        return counts

    totals = functools.reduce(np.add, (sizes(triangle.read(*part)) for part in parts))
    table.edges = np.append(0, np.cumsum(totals))
    cursors = table.edges[:-1].copy()
    for part in parts:
        pairs = triangle.read(*part)
        counts = sizes(pairs)
        ends, tiled = np.cumsum(counts) - counts, np.empty(counts.sum(), PAIR)
        kernels.scatter_pairs(pairs, groups, ends, tiled)
        for tile in np.flatnonzero(counts):
            table.write(cursors[tile], tiled[ends[tile] - counts[tile] : ends[tile]])
        cursors += counts


def count_cooccurrences(
    spool: Spool,
    words: int,
    weights: Doubles,
    memory: int,
    threads: int,
    listener: Listener,
    min_tiles: int = MIN_TILES,
) -> Table:
    """Return a table that the caller must close. `weights` are by distance, `memory` in bytes."""
    memory, total, table = max(memory, _MIN_BYTES), 0, Table()
    with _scratch(PAIR) as triangle:
        for pairs in _Counter(spool, words, weights, memory, threads).triangle(listener):
            triangle.write(triangle.length, pairs)
            total += len(pairs) + int(np.count_nonzero(pairs["word"] != pairs["context"]))
        _write_tiles(triangle, 1 + math.isqrt(max(total // TILE, min_tiles - 1)), table, memory)
    log.info(f"Counted {total:,} co-occurring pairs.")
    return table
