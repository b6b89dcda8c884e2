"""GloVe's table of co-occurrences, built on disk in bounded memory.

The corpus is counted a segment at a time, the segments' rows are added up, and the pairs are dealt
into piles. Neither memory nor threads change a count, or a pair's place in the table.
"""

import functools
import itertools
import logging
import math
from collections.abc import Iterator

import numpy as np

from fw2v.glove.cooccurrence_kernels import (
    PARTIAL,
    UNIT,
    Index,
    Row,
    count_rows,
    deal_pairs,
    measure_piles,
    merge_rows,
    note_places,
)
from fw2v.progress import Listener, Progress
from fw2v.system.parallel import MAX_THREADS, map_in_order
from fw2v.system.scratch import Scratch
from fw2v.text.spool import Spool
from fw2v.types import Doubles, Longs, Records

log = logging.getLogger(__name__)

PAIR = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])
PILE = 1 << 16  # pairs
FEWEST_PILES = 64

_LEAST_BYTES = 1 << 20
_INDEX_BYTES = 8  # a token
_SEGMENT_WORK = 1 << 31  # tokens times the window, so that even the row of "the" ends soon
_LONGEST_SEGMENT = 1 << 27
_LONGEST_BAND = 1 << 20  # pairs
_FEWEST_BANDS = 64
_MOST_DEALT = 1 << 21  # pairs at once; more gains nothing
_PLACES_AT_ONCE = 1 << 20

WindowGroup = tuple[int, int]  # a range of rows, which one thread counts at once


def _scratch(kind: np.dtype[np.void]) -> Scratch:
    return Scratch(kind, "the co-occurrences", "pair")


class Table(Scratch):
    """Pile i × groups + j has the pairs of a word in group i and a context in group j."""

    edges: Longs  # of the piles

    def __init__(self) -> None:
        super().__init__(PAIR, "the co-occurrences", "pair")


class _Counter:
    """Two thirds of the memory hold a segment's index, and the rest the bands in flight."""

    def __init__(
        self, spool: Spool, words: int, weights: Doubles, memory: int, threads: int
    ) -> None:
        self._spool, self._words, self._threads = spool, words, min(threads, MAX_THREADS)
        self._weights = np.rint(weights[: spool.longest_line] / UNIT).astype(np.int64)
        self._window = len(self._weights) - 1
        affordable = 2 * memory // 3 // _INDEX_BYTES
        length = min(affordable, _SEGMENT_WORK // self._window, _LONGEST_SEGMENT)
        self._segments = list(itertools.pairwise([*range(0, spool.length, length), spool.length]))

        counts = spool.counts(words)
        meetings = 2 * self._window * counts
        self._longest_rows = np.minimum(np.arange(1, words + 1), meetings)
        spilled = np.minimum(len(self._segments) * self._longest_rows, meetings)
        in_flight = 4 * PARTIAL.itemsize * (self._threads + 1)  # merging holds a few copies
        load = spilled / min(_LONGEST_BAND, 1 + memory // 3 // in_flight)
        load += counts * (_FEWEST_BANDS / spool.tokens)
        edges = np.flatnonzero(np.diff(np.cumsum(load) // 1)) + 1
        self._bands: list[WindowGroup] = list(itertools.pairwise([0, *edges.tolist(), words]))
        # Where each band of each segment starts in the spill file, and where the last one ends.
        self._spilled_at = np.zeros((len(self._segments), len(self._bands) + 1), np.int64)

    def _index(self, start: int, stop: int) -> Index:
        """The margins give the words at a segment's edges their whole windows."""
        offset = max(start - self._window, 0)
        ids = self._spool.read(offset, min(stop + self._window, self._spool.length))
        starts = np.concatenate([[0], np.cumsum(self._spool.counts(self._words, start, stop))])
        places, cursors = np.empty(starts[-1], np.int32), starts.copy()
        for at in range(start - offset, stop - offset, _PLACES_AT_ONCE):
            note_places(ids, at, min(at + _PLACES_AT_ONCE, stop - offset), cursors, places)
        return Index(ids, starts, places)

    def _room_for(self, band: WindowGroup) -> tuple[Row, Records]:
        pairs = self._longest_rows[slice(*band)].sum()
        return Row.allocate(self._words), np.empty(pairs, PARTIAL)

    def _count_band(self, index: Index, band: WindowGroup) -> Records:
        row, partials = self._room_for(band)
        return partials[: count_rows(index, self._weights, *band, row, partials)]

    def _spill_segment(self, segment: int, spill: Scratch, listener: Listener) -> None:
        start, stop = self._segments[segment]
        count = functools.partial(self._count_band, self._index(start, stop))
        self._spilled_at[segment, 0] = spill.length
        for done, partials in enumerate(map_in_order(count, self._bands, self._threads), 1):
            spill.write(spill.length, partials)
            self._spilled_at[segment, done] = spill.length
            share = (start + (stop - start) * done / len(self._bands)) / self._spool.length
            listener(Progress("Counting", int(share * self._spool.tokens), self._spool.tokens))

    def _merge_band(self, spill: Scratch, number: int) -> Records:
        starts, stops = self._spilled_at[:, number : number + 2].T
        parts = np.concatenate(list(map(spill.read, starts, stops)))
        ends, band = np.cumsum(stops - starts), self._bands[number]
        row, sums = self._room_for(band)
        sums = sums[: merge_rows(parts, ends - (stops - starts), ends, *band, row, sums)]
        pairs = np.empty(len(sums), PAIR)
        pairs["word"], pairs["context"] = sums["word"], sums["context"]
        pairs["count"] = sums["units"] * UNIT
        return pairs

    def triangle(self, listener: Listener) -> Iterator[Records]:
        """Every pair whose context is not after its word, by rows."""
        with _scratch(PARTIAL) as spill:
            for segment in range(len(self._segments)):
                self._spill_segment(segment, spill, listener)
            merge = functools.partial(self._merge_band, spill)
            yield from map_in_order(merge, range(len(self._bands)), self._threads)


def _deal(triangle: Scratch, groups: int, table: Table, memory: int) -> None:
    """Words fall into groups, and a pile has the pairs of two groups, whose rows fit the cache."""
    at_once = min(memory // (4 * PAIR.itemsize), _MOST_DEALT)
    parts = list(itertools.pairwise([*range(0, triangle.length, at_once), triangle.length]))

    def sizes(pairs: Records) -> Longs:
        counts = np.zeros(groups * groups, np.int64)
        measure_piles(pairs, groups, counts)
        return counts

    totals = functools.reduce(np.add, (sizes(triangle.read(*part)) for part in parts))
    table.edges = np.append(0, np.cumsum(totals))
    cursors = table.edges[:-1].copy()
    for part in parts:
        pairs = triangle.read(*part)
        counts = sizes(pairs)
        ends, hands = np.cumsum(counts) - counts, np.empty(counts.sum(), PAIR)
        deal_pairs(pairs, groups, ends, hands)
        for pile in np.flatnonzero(counts):
            table.write(cursors[pile], hands[ends[pile] - counts[pile] : ends[pile]])
        cursors += counts


def count_cooccurrences(
    spool: Spool,
    words: int,
    weights: Doubles,
    memory: int,
    threads: int,
    listener: Listener,
    fewest_piles: int = FEWEST_PILES,
) -> Table:
    """A table for the caller to close. `weights` go by distance; `memory` is in bytes."""
    memory, total, table = max(memory, _LEAST_BYTES), 0, Table()
    with _scratch(PAIR) as triangle:
        for pairs in _Counter(spool, words, weights, memory, threads).triangle(listener):
            triangle.write(triangle.length, pairs)
            total += len(pairs) + int(np.count_nonzero(pairs["word"] != pairs["context"]))
        _deal(triangle, 1 + math.isqrt(max(total // PILE, fewest_piles - 1)), table, memory)
    log.info(f"Counted {total:,} co-occurring pairs.")
    return table
