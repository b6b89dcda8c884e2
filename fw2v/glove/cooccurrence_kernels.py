"""Kernels that count co-occurrences a row at a time, in a dense array that stays in the cache.

The matrix is symmetric, so a row holds only the words up to its own. Weights are whole numbers of
units, so their sums are exact in any order.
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
    """A stretch of the corpus, and where each word stands in it."""

    ids: Ids
    starts: Longs  # word w's places are places[starts[w] : starts[w + 1]]
    places: Ids


class Row(NamedTuple):
    units: Longs  # by context; all zero between rows
    met: Ids  # the contexts that have any, in the order of the corpus

    @classmethod
    def allocate(cls, words: int) -> "Row":
        return cls(np.zeros(words, np.int64), np.empty(words + 1, np.int32))


@kernel
def note_places(ids: Ids, start: int, stop: int, cursors: Longs, places: Ids) -> None:
    """A counting sort of the places from `start` to `stop`, by their words."""
    for place in range(start, stop):
        word = ids[place]
        if word != LINE_END:
            places[cursors[word]] = place
            cursors[word] += 1


@helper
def _add(row: Row, met: int, context: int, units: int) -> int:
    """Without a branch, which no CPU could predict."""
    before = row.units[np.uint64(context)]
    row.met[np.uint64(met)] = context
    row.units[np.uint64(context)] = before + units
    return met + int((before == 0) & (units != 0))


@helper
def _emit(row: Row, met: int, word: int, partials: Records, filled: int) -> int:
    for k in range(met):
        context, partial = row.met[k], partials[filled + k]
        partial["word"], partial["context"], partial["units"] = word, context, row.units[context]
        row.units[context] = 0
    return filled + met


@kernel
def count_rows(
    index: Index, weights: Longs, first: int, stop: int, row: Row, partials: Records
) -> int:
    """List the rows of the words from `first` to `stop`, and return their total length."""
    ids, starts, places = index
    filled, window = 0, len(weights) - 1
    for word in range(first, stop):
        met = 0
        for turn in range(starts[word], starts[word + 1]):
            coming = address(ids, places[min(turn + _AHEAD, len(places) - 1)])
            for offset in (-CACHE_LINE, 0, CACHE_LINE):
                prefetch(coming, offset, False)
            place = places[turn]
            for side, room in ((-1, place + 0), (1, len(ids) - 1 - place)):
                for distance in range(1, min(window, room) + 1):
                    context = ids[np.uint64(place + side * distance)]
                    if context == LINE_END:
                        break
                    met = _add(row, met, context, weights[np.uint64(distance)] * (context <= word))
        filled = _emit(row, met, word, partials, filled)
    return filled


@kernel
def merge_rows(
    parts: Records, cursors: Longs, ends: Longs, first: int, stop: int, row: Row, partials: Records
) -> int:
    """Add up lists that `count_rows` made. List k is `parts[cursors[k] : ends[k]]`."""
    filled = 0
    for word in range(first, stop):
        met = 0
        for k in range(len(ends)):
            at = cursors[k]
            while at < ends[k] and parts[at]["word"] == word:
                met = _add(row, met, parts[at]["context"], parts[at]["units"])
                at += 1
            cursors[k] = at
        filled = _emit(row, met, word, partials, filled)
    return filled


@helper
def _pile(word: int, context: int, groups: int) -> int:
    """Each group has its share of frequent and rare words, so piles are of much the same size."""
    divisor = np.uint32(groups)
    return int(np.int64(np.uint32(word) % divisor) * groups + np.uint32(context) % divisor)


@kernel
def measure_piles(pairs: Records, groups: int, sizes: Longs) -> None:
    """Count what `deal_pairs` would put on each pile."""
    for at in range(len(pairs)):
        word, context = pairs[at]["word"], pairs[at]["context"]
        sizes[_pile(word, context, groups)] += 1
        sizes[_pile(context, word, groups)] += word != context


@helper
def _lay(
    hands: Records, cursors: Longs, groups: int, word: int, context: int, count: float
) -> None:
    pile = _pile(word, context, groups)
    laid = hands[cursors[pile]]
    laid["word"], laid["context"], laid["count"] = word, context, count
    cursors[pile] += 1


@kernel
def deal_pairs(pairs: Records, groups: int, cursors: Longs, hands: Records) -> None:
    """Put each pair, and its mirror image if that is another, at the cursor of its pile."""
    for at in range(len(pairs)):
        word, context, count = pairs[at]["word"], pairs[at]["context"], pairs[at]["count"]
        _lay(hands, cursors, groups, word, context, count)
        if word != context:
            _lay(hands, cursors, groups, context, word, count)
