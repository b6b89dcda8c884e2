"""Shuffling the lines of a spool, so that a topic's words do not come in bursts."""

import numpy as np

from fw2v.compute.random import random_key, shuffled
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids

# Lines are shuffled within buffers of so many ids. The order of blocks then mixes the buffers.
_BUFFER = 1 << 21
# A piece of so many ids gets a line end if it has none, so that a corpus on one line is shuffled.
_PIECE = 1024


def _whole_lines(ids: Ids) -> tuple[Ids, int]:
    """Return whole lines, ending one after each piece without any, and how many ids they use."""
    line_ends = np.flatnonzero(ids == LINE_END)
    unbroken_pieces = np.setdiff1d(np.arange(len(ids) // _PIECE), line_ends // _PIECE)
    cuts = _PIECE * (1 + unbroken_pieces)
    used = int(max(line_ends.max(initial=0) + 1, cuts.max(initial=0)))
    return np.insert(ids[:used], cuts, LINE_END), used


def _in_random_order(lines: Ids, key: int) -> Ids:
    """Return whole `lines` in the order that the random `key` gives."""
    stops = 1 + np.flatnonzero(lines == LINE_END)
    order = shuffled(len(stops), key)
    lengths = np.diff(stops, prepend=0)[order]
    # All the ids of a line move by the distance between its old end and its new end.
    distances = (stops[order] - np.cumsum(lengths)).astype(np.int32)
    return lines[np.repeat(distances, lengths) + np.arange(len(lines), dtype=np.int32)]


def with_shuffled_lines(source: Spool, seed: int) -> Spool:
    """Return a shuffled copy of `source`, which the caller must close."""
    spool = Spool()
    start = 0
    while start < source.length:
        buffer = source.read(start, min(start + _BUFFER, source.length))
        lines, used = _whole_lines(buffer)
        spool.append(_in_random_order(lines, random_key(seed, "lines", start)))
        start += used
    return spool
