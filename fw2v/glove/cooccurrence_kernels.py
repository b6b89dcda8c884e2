"""Kernels that count co-occurrences a row at a time, in a dense array that stays in the cache.

The matrix is symmetric, so only its lower triangle is counted. Weights are whole multiples of UNIT,
so their sums are exact in any order.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Ids, Longs, Records

UNIT = 2.0**-24
PARTIAL = np.dtype([("word", np.int32), ("context", np.int32), ("units", np.int64)])
_AHEAD = 8  # occurrences


class Index(NamedTuple):
    """An inverted index of a segment of the corpus."""

    ids: Ids
    starts: Longs  # word w is at positions[starts[w] : starts[w + 1]]
    positions: Ids


class Row(NamedTuple):
    units: Longs  # by context; all zero between rows
    seen: Ids  # the nonzero contexts, in corpus order

    @classmethod
    def allocate(cls, words: int) -> "Row":
        return cls(np.zeros(words, np.int64), np.empty(words + 1, np.int32))


@kernel
def index_positions(ids: Ids, start: int, stop: int, cursors: Longs, positions: Ids) -> None:
    """Counting-sort the positions from `start` to `stop` by word."""
    for at in range(start, stop):
        word = ids[at]
        if word != LINE_END:
            positions[cursors[word]] = at
            cursors[word] += 1


@helper
def _add(row: Row, seen: int, context: int, units: int) -> int:
    """Add to a count with no branch, as none is predictable, and return the new `seen`."""
    before = row.units[np.uint64(context)]
    row.seen[np.uint64(seen)] = context
    row.units[np.uint64(context)] = before + units
    return seen + int((before == 0) & (units != 0))


@helper
def _emit(row: Row, seen: int, word: int, partials: Records, filled: int) -> int:
    for k in range(seen):
        context, partial = row.seen[k], partials[filled + k]
        partial["word"], partial["context"], partial["units"] = word, context, row.units[context]
        row.units[context] = 0
    return filled + seen


@kernel
def count_rows(
    index: Index, weights: Longs, first: int, stop: int, row: Row, partials: Records
) -> int:
    """Write rows `first` to `stop` to `partials`, and return the number of entries."""
    ids, starts, positions = index
    filled, window = 0, len(weights) - 1
    for word in range(first, stop):
        seen = 0
        for k in range(starts[word], starts[word + 1]):
            ahead = address(ids, positions[min(k + _AHEAD, len(positions) - 1)])
            for offset in (-CACHE_LINE, 0, CACHE_LINE):
                prefetch(ahead, offset)
            at = positions[k]
            for side, limit in ((-1, at + 0), (1, len(ids) - 1 - at)):
                for d in range(1, min(window, limit) + 1):
                    context = ids[np.uint64(at + side * d)]
                    if context == LINE_END:
                        break
                    seen = _add(row, seen, context, weights[np.uint64(d)] * (context <= word))
        filled = _emit(row, seen, word, partials, filled)
    return filled


@kernel
def merge_rows(
    parts: Records, cursors: Longs, ends: Longs, first: int, stop: int, row: Row, partials: Records
) -> int:
    """Sum the outputs of `count_rows`, of which the kth is `parts[cursors[k] : ends[k]]`."""
    filled = 0
    for word in range(first, stop):
        seen = 0
        for k in range(len(ends)):
            at = cursors[k]
            while at < ends[k] and parts[at]["word"] == word:
                seen = _add(row, seen, parts[at]["context"], parts[at]["units"])
                at += 1
            cursors[k] = at
        filled = _emit(row, seen, word, partials, filled)
    return filled


@helper
def _tile(word: int, context: int, groups: int) -> int:
    """Return a pair's tile. Grouping by id modulo `groups` keeps tiles alike in size."""
    divisor = np.uint32(groups)
    return int(np.int64(np.uint32(word) % divisor) * groups + np.uint32(context) % divisor)


@kernel
def measure_tiles(pairs: Records, groups: int, sizes: Longs) -> None:
    """Add to `sizes` how many pairs `scatter_pairs` would write to each tile."""
    for at in range(len(pairs)):
        word, context = pairs[at]["word"], pairs[at]["context"]
        sizes[_tile(word, context, groups)] += 1
        sizes[_tile(context, word, groups)] += word != context


@helper
def _put(
    tiled: Records, cursors: Longs, groups: int, word: int, context: int, count: float
) -> None:
    tile = _tile(word, context, groups)
    pair = tiled[cursors[tile]]
    pair["word"], pair["context"], pair["count"] = word, context, count
    cursors[tile] += 1


@kernel
def scatter_pairs(pairs: Records, groups: int, cursors: Longs, tiled: Records) -> None:
    """Write each pair, and its mirror image if that differs, at its tile's cursor."""
    for at in range(len(pairs)):
        word, context, count = pairs[at]["word"], pairs[at]["context"], pairs[at]["count"]
        _put(tiled, cursors, groups, word, context, count)
        if word != context:
            _put(tiled, cursors, groups, context, word, count)
