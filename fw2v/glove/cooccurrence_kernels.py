"""Kernels that count co-occurrences a row at a time, in a dense array that stays in the cache.

The matrix is symmetric, so only its lower triangle is counted. Weights are whole multiples of UNIT,
so their sums are exact in any order.
"""

from typing import Annotated, NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Ids, Longs, Records

UNIT = 2.0**-24
# An entry of the matrix while it is being summed, with its count in multiples of UNIT.
PARTIAL = np.dtype([("word", np.int32), ("context", np.int32), ("units", np.int64)])
PAIR = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])
Partials = Annotated[Records, PARTIAL]
Pairs = Annotated[Records, PAIR]
_AHEAD = 8  # The text is prefetched so many occurrences of a word ahead.


class Index(NamedTuple):
    """An inverted index of a segment of the corpus."""

    ids: Ids
    starts: Longs  # word w is at positions[starts[w] : starts[w + 1]]
    positions: Ids


class Row(NamedTuple):
    """The row of the matrix that is being summed."""

    units: Longs  # by context; all zero between rows
    seen: Ids  # the nonzero contexts, in corpus order

    @classmethod
    def allocate(cls, words: int) -> "Row":
        """Allocate a row of so many `words`, with the spare entry that `_add` overwrites."""
        return cls(units=np.zeros(words, np.int64), seen=np.empty(words + 1, np.int32))


@kernel
def index_positions(ids: Ids, start: int, stop: int, cursors: Longs, positions: Ids) -> None:
    """Counting-sort the positions from `start` to `stop` by word."""
    for at in range(start, stop):
        word = ids[at]
        if word != LINE_END:
            positions[cursors[word]] = at
            cursors[word] += 1


@helper
def _add(row: Row, seen_count: int, context: int, units: int) -> int:
    """Add to a context's count, and return the new number of contexts in `row.seen`.

    No branch here would be predictable. So the context is always listed, but the list grows only if
    it is new. The indices are unsigned, as Numba checks a signed one for being negative.
    """
    before = row.units[np.uint64(context)]
    row.seen[np.uint64(seen_count)] = context
    row.units[np.uint64(context)] = before + units
    return seen_count + int((before == 0) & (units != 0))


@helper
def _emit(row: Row, seen_count: int, word: int, partials: Partials, filled: int) -> int:
    """Move the row's entries to `partials` from index `filled` on, and return the next index."""
    for k in range(seen_count):
        context = row.seen[k]
        partial = partials[filled + k]
        partial["word"] = word
        partial["context"] = context
        partial["units"] = row.units[context]
        row.units[context] = 0
    return filled + seen_count


@kernel
def count_rows(
    index: Index, weights: Longs, first: int, stop: int, row: Row, partials: Partials
) -> int:
    """Write rows `first` to `stop` to `partials`, and return the number of entries.

    :param weights: The weight of each distance, in multiples of UNIT.
    :param row: Scratch space.
    """
    ids, starts, positions = index
    window = len(weights) - 1
    filled = 0
    for word in range(first, stop):
        seen_count = 0
        for k in range(starts[word], starts[word + 1]):
            upcoming = address(ids, positions[min(k + _AHEAD, len(positions) - 1)])
            for offset in (-CACHE_LINE, 0, CACHE_LINE):
                prefetch(upcoming, offset)
            at = positions[k]
            # Numba loops only over a tuple of one type, so both lengths must have 64 bits.
            ids_before = np.int64(at)
            ids_after = len(ids) - 1 - ids_before
            for direction, room in ((-1, ids_before), (1, ids_after)):
                for distance in range(1, min(window, int(room)) + 1):
                    context = ids[np.uint64(at + direction * distance)]
                    if context == LINE_END:
                        break
                    # A context above the diagonal adds 0, as a branch would be unpredictable.
                    units = weights[np.uint64(distance)] * (context <= word)
                    seen_count = _add(row, seen_count, context, units)
        filled = _emit(row, seen_count, word, partials, filled)
    return filled


@kernel
def merge_rows(
    partials: Partials, cursors: Longs, ends: Longs, first: int, stop: int, row: Row, sums: Partials
) -> int:
    """Sum several outputs of `count_rows` into `sums`, and return the number of entries.

    :param partials, cursors, ends: Output k is `partials[cursors[k] : ends[k]]`.
    :param first, stop: The range of rows that they cover.
    :param row: Scratch space.
    """
    filled = 0
    for word in range(first, stop):
        seen_count = 0
        for k in range(len(ends)):
            at = cursors[k]
            while at < ends[k] and partials[at]["word"] == word:
                seen_count = _add(row, seen_count, partials[at]["context"], partials[at]["units"])
                at += 1
            cursors[k] = at
        filled = _emit(row, seen_count, word, sums, filled)
    return filled


@helper
def _tile(word: int, context: int, groups: int) -> int:
    """Return a pair's tile. Grouping by id modulo `groups` keeps tiles alike in size."""
    divisor = np.uint32(groups)  # An unsigned 32-bit division is the fastest kind.
    word_group = np.uint32(word) % divisor
    context_group = np.uint32(context) % divisor
    return int(np.int64(word_group) * groups + context_group)


@kernel
def measure_tiles(pairs: Pairs, groups: int, sizes: Longs) -> None:
    """Add to `sizes` how many pairs `scatter_pairs` would write to each tile."""
    for at in range(len(pairs)):
        word = pairs[at]["word"]
        context = pairs[at]["context"]
        sizes[_tile(word, context, groups)] += 1
        sizes[_tile(context, word, groups)] += word != context  # its mirror image, if it has one


@helper
def _put(tiled: Pairs, cursors: Longs, groups: int, word: int, context: int, count: float) -> None:
    tile = _tile(word, context, groups)
    pair = tiled[cursors[tile]]
    pair["word"] = word
    pair["context"] = context
    pair["count"] = count
    cursors[tile] += 1


@kernel
def scatter_pairs(pairs: Pairs, groups: int, cursors: Longs, tiled: Pairs) -> None:
    """Write each pair, and its mirror image if that differs, at its tile's cursor."""
    for at in range(len(pairs)):
        word = pairs[at]["word"]
        context = pairs[at]["context"]
        count = pairs[at]["count"]
        _put(tiled, cursors, groups, word=word, context=context, count=count)
        if word != context:
            _put(tiled, cursors, groups, word=context, context=word, count=count)
