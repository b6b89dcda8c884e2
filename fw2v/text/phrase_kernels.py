"""Kernels that list neighbouring word pairs and write text with some of them joined."""

from typing import NamedTuple

from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Bytes, Flags, Ids, Longs

_NEWLINE, _SPACE, _JOINT = b"\n _"


class Joins(NamedTuple):
    """The words that are joined after word w are `seconds[starts[w] : starts[w + 1]]`, sorted."""

    starts: Longs
    seconds: Ids


@kernel
def list_pairs(ids: Ids, firsts: Flags, seconds: Flags, pairs: Longs) -> int:
    """Write `first << 32 | second` for neighbours that are both flagged; return how many."""
    filled = 0
    for index in range(len(ids) - 1):
        first, second = ids[index], ids[index + 1]
        if first != LINE_END and second != LINE_END and firsts[first] and seconds[second]:
            pairs[filled] = first << 32 | second
            filled += 1
    return filled


@helper
def _is_joined(joins: Joins, first: int, second: int) -> bool:
    low, high = joins.starts[first], joins.starts[first + 1]
    while low < high:
        middle = (low + high) >> 1
        if joins.seconds[middle] == second:
            return True
        if joins.seconds[middle] < second:
            low = middle + 1
        else:
            high = middle
    return False


@kernel
def write_joined(
    ids: Ids, last: int, taken: bool, joins: Joins, starts: Longs, spellings: Bytes, text: Bytes
) -> tuple[int, bool, int]:
    """Spell `ids` into `text`. They follow the id `last`, which is `taken` if it was joined.

    Returns the bytes written, whether the last of `ids` is taken, and the number of joins.
    """
    filled = joined = 0
    for word in ids:
        if word == LINE_END:
            text[filled] = _NEWLINE
            filled += 1
            taken = False
        else:
            if last != LINE_END:
                taken = not taken and _is_joined(joins, last, word)
                text[filled] = _JOINT if taken else _SPACE
                filled += 1
                joined += taken
            for at in range(starts[word], starts[word + 1] - 1):
                text[filled] = spellings[at]
                filled += 1
        last = word
    return filled, taken, joined
