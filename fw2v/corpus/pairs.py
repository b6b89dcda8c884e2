"""Counting the pairs of neighbouring words in a spool, exactly and in bounded memory."""

from collections.abc import Iterator

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.progress import Listener, Progress, ignore
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Flags, Ids, Longs

_PAIRS_AT_ONCE = 1 << 24  # They take about 400 MB while they are counted.


@kernel
def _list_pairs(ids: Ids, previous: int, firsts: Flags, seconds: Flags, pairs: Longs) -> int:
    """Write `first << 32 | second` for neighbours that are both flagged, and return how many.

    `previous` is the id before `ids`.
    """
    filled = 0
    first = previous
    for second in ids:
        if first != LINE_END and second != LINE_END and firsts[first] and seconds[second]:
            pairs[filled] = first << 32 | second
            filled += 1
        first = second
    return filled


def _sorted_pairs(spool: Spool, counts: Longs, firsts: Flags, seconds: Flags) -> Longs:
    """Return every occurrence of a word of `firsts` before a word of `seconds`, sorted."""
    pairs = np.empty(counts.sum(where=firsts), np.int64)
    filled = 0
    previous = LINE_END
    for ids in spool.pieces(0, spool.length):
        filled += _list_pairs(ids, previous, firsts=firsts, seconds=seconds, pairs=pairs[filled:])
        previous = int(ids[-1])
    pairs[:filled].sort()
    return pairs[:filled]


def pair_counts(
    spool: Spool, counts: Longs, eligible: Flags, listener: Listener = ignore
) -> Iterator[tuple[Longs, Longs]]:
    """Yield the distinct pairs, as `first << 32 | second`, and how often each occurs.

    They come in rounds of as many first words as fit in memory.

    :param counts: How often each word occurs in `spool`.
    :param eligible: Whether each word may be part of a pair.
    """
    token_count = int(counts.sum())
    round_of_word = np.cumsum(counts * eligible) // _PAIRS_AT_ONCE
    for number in np.unique(round_of_word[eligible]):
        round_count = int(round_of_word[-1] + 1)
        tokens_done = token_count * int(number) // round_count
        listener(Progress("Scoring", words=tokens_done, total=token_count))
        firsts = eligible & (round_of_word == number)
        pairs = _sorted_pairs(spool, counts, firsts=firsts, seconds=eligible)
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        yield pairs[starts], np.diff(starts, append=len(pairs))
