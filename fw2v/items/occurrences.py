"""An inverted index of baskets or sessions: the places where each item occurs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids

_PART_IDS = 1 << 24  # The index of so many ids takes about 250 MB.


class Occurrences(NamedTuple):
    """Some whole lines. Item i is at `places[item_starts[i] : item_starts[i + 1]]`, in order."""

    ids: Ids  # with a LINE_END after each line
    lines: Ids  # the number of each id's line
    line_starts: Ids  # and last the length of `ids`
    distinct: Ids  # the number of different items in each line
    item_starts: Ids
    places: Ids


@kernel
def _fill(part: Occurrences, next_places: Ids) -> None:
    """Fill `places` and `distinct` by a counting sort. `next_places` begins as `item_starts`."""
    for place, item in enumerate(part.ids):
        if item == LINE_END:
            continue
        at = next_places[item]
        line = part.lines[place]
        if at == part.item_starts[item] or part.lines[part.places[at - 1]] != line:
            part.distinct[line] += 1
        part.places[at] = place
        next_places[item] += 1


def _indexed(ids: Ids, words: int) -> Occurrences:
    line_starts = np.append(0, np.flatnonzero(ids == LINE_END) + 1).astype(np.int32)
    line_count = len(line_starts) - 1
    # As bincount takes no negative number, the ids are shifted to give LINE_END the first bin.
    counts = np.bincount(ids - LINE_END, minlength=words + 1)[1:]
    part = Occurrences(
        ids=ids,
        lines=np.repeat(np.arange(line_count, dtype=np.int32), np.diff(line_starts)),
        line_starts=line_starts,
        distinct=np.zeros(line_count, np.int32),
        item_starts=np.append(0, np.cumsum(counts)).astype(np.int32),
        places=np.empty(len(ids) - line_count, np.int32),
    )
    _fill(part, part.item_starts.copy())
    return part


def parts_of(spool: Spool, words: int) -> Iterator[Occurrences]:
    """Yield the index of a corpus of so many `words`, in parts that fit in memory.

    A line that is longer than a part is cut.
    """
    start = 0
    while start < spool.length:
        ids = spool.read(start, min(start + _PART_IDS, spool.length))
        line_ends = np.flatnonzero(ids == LINE_END)
        stop = int(line_ends[-1]) if len(line_ends) else len(ids)
        yield _indexed(np.append(ids[:stop], np.int32(LINE_END)), words)
        start += min(stop + 1, len(ids))
