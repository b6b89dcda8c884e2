"""Counting the pairs of neighbouring words in a spool, exactly and in bounded memory."""

from collections.abc import Iterator

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.progress import Listener, Progress, ignore
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Flags, Ids, Longs

_PAIRS_AT_ONCE = 1 << 24  # about 400 MB while they are counted


@kernel
def _list_pairs(ids: Ids, first: int, firsts: Flags, seconds: Flags, pairs: Longs) -> int:
    """Write `first << 32 | second` for neighbours that are both flagged; return how many."""
    filled = 0
    for second in ids:
        if first != LINE_END and second != LINE_END and firsts[first] and seconds[second]:
            pairs[filled] = first << 32 | second
            filled += 1
        first = second
    return filled


def pair_counts(
    spool: Spool, counts: Longs, eligible: Flags, listener: Listener = ignore
) -> Iterator[tuple[Longs, Longs]]:
    """Yield the pairs of `eligible` words, as `first << 32 | second`, and how often each occurs.

    They come in rounds of as many first words as fit in memory.
    """
    tokens, rounds = int(counts.sum()), np.cumsum(counts * eligible) // _PAIRS_AT_ONCE
    for number in np.unique(rounds[eligible]):
        listener(Progress("Scoring", tokens * int(number) // int(rounds[-1] + 1), tokens))
        firsts = eligible & (rounds == number)
        pairs, filled, last = np.empty(counts.sum(where=firsts), np.int64), 0, LINE_END
        for ids in spool.pieces(0, spool.length):
            filled += _list_pairs(ids, last, firsts, eligible, pairs[filled:])
            last = int(ids[-1])
        pairs[:filled].sort()
        starts = np.flatnonzero(np.diff(pairs[:filled], prepend=-1))
        yield pairs[starts], np.diff(starts, append=filled)
