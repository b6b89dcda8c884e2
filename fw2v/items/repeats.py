"""Counting how often the items of a session recur, by the steps since they were last seen."""

import numpy as np

from fw2v.formats.items import Repeats
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Longs

STEPS = 20
_PIECE = 1 << 16


def count_repeats(spool: Spool, counts: Longs, earlier: Repeats | None = None) -> Repeats:
    """Return the repeats in `spool`, whose words have these `counts`, added to `earlier` ones."""
    found = np.zeros((3, STEPS)) if earlier is None else np.array(earlier)
    popularity = counts / counts.sum()
    for start in range(0, spool.length, _PIECE):
        length = min(_PIECE, spool.length - start)
        piece = spool.read(start, min(start + length + STEPS, spool.length))
        piece, ids = np.append(piece, np.full(STEPS, LINE_END, piece.dtype)), piece[:length]
        is_awaited, chances = ids != LINE_END, popularity[ids]
        for step in range(STEPS):
            later = piece[step + 1 : step + 1 + len(ids)]
            is_awaited &= later != LINE_END
            recurs = is_awaited & (later == ids)
            found[:, step] += is_awaited.sum(), recurs.sum(), chances.sum(where=is_awaited)
            is_awaited &= ~recurs
    return Repeats(*found)
