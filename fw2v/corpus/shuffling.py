"""Shuffling the lines of a spool, so that a topic's words do not come in bursts."""

import numpy as np

from fw2v.compute.random import random_key, shuffled
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids

_BUFFER = 1 << 21  # tokens; the order of blocks then mixes the buffers
_PIECE = 1024  # so that a corpus on one line is shuffled too


def _whole_lines(ids: Ids) -> tuple[Ids, int]:
    """Return whole lines, ending one after each piece without any, and how many ids they use."""
    ends = np.flatnonzero(ids == LINE_END)
    cuts = _PIECE * (1 + np.setdiff1d(np.arange(len(ids) // _PIECE), ends // _PIECE))
    used = int(max(ends.max(initial=0) + 1, cuts.max(initial=0)))
    return np.insert(ids[:used], cuts, LINE_END), used


def with_shuffled_lines(source: Spool, seed: int) -> Spool:
    """Return a shuffled copy of `source`, which the caller must close."""
    spool, at = Spool(), 0
    while at < source.length:
        ids, used = _whole_lines(source.read(at, min(at + _BUFFER, source.length)))
        stops = 1 + np.flatnonzero(ids == LINE_END)
        order = shuffled(len(stops), random_key(seed, "lines", at))
        lengths = np.diff(stops, prepend=0)[order]
        moves = np.repeat((stops[order] - np.cumsum(lengths)).astype(np.int32), lengths)
        spool.append(ids[moves + np.arange(len(ids), dtype=np.int32)])
        at += used
    return spool
