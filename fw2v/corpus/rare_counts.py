"""The counts of tokens that are still too rare for the vocabulary, kept from update to update.

A model must hold none of its corpus's rare text, so a token is known only by a short hash, which
many strings share. A table is a sorted array of integers, each a hash above a 32-bit count.
"""

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.subwords.hashing import FNV_BASIS, fnv_step
from fw2v.tokens.counting import WordCounts
from fw2v.types import Bytes, Longs

_HASH_BITS = 24
_HASH_MASK = (1 << _HASH_BITS) - 1
# A table holds an eighth of all hashes, so at most one new token in eight gets another's count.
_MAX_ENTRIES = 1 << 21
_COUNT_BITS = 32
_MAX_COUNT = (1 << _COUNT_BITS) - 1
EMPTY = np.empty(0, np.int64)


@kernel
def _fill_hashes(starts: Longs, text: Bytes, hashes: Longs) -> None:
    for word in range(len(hashes)):
        hashed = FNV_BASIS
        for at in range(starts[word], starts[word + 1] - 1):
            hashed = fnv_step(hashed, text[at])
        hashes[word] = (hashed >> _HASH_BITS) ^ (hashed & _HASH_MASK)


def token_hashes(counted: WordCounts) -> Longs:
    """Return the hash of each distinct token: FNV-1a, folded to 24 bits."""
    hashes = np.empty(len(counted), np.int64)
    starts, text = counted.spellings
    _fill_hashes(starts, text, hashes)
    return hashes


def look_up(table: Longs, hashes: Longs) -> Longs:
    """Return the count of each hash, which is 0 if the table lacks it."""
    if not len(table):
        return np.zeros_like(hashes)
    places = np.searchsorted(table, hashes << _COUNT_BITS)
    entries = table[places.clip(max=len(table) - 1)]
    is_present = (entries >> _COUNT_BITS) == hashes
    return np.where(is_present, entries & _MAX_COUNT, 0)


def updated(table: Longs, seen: Longs, hashes: Longs, totals: Longs) -> Longs:
    """Return the table as it stands after an update.

    Past the limit the lowest counts go, and among equals those that were not seen.

    :param table: The table before the update.
    :param seen: The hashes of the tokens that the update saw, whose old entries are dropped.
    :param hashes: The hashes of those that are still too rare.
    :param totals: The count of each of `hashes`, over all updates.
    """
    unseen_entries = table
    if len(table):
        unseen_entries = table[~np.isin(table >> _COUNT_BITS, seen)]
    new_entries = (hashes << _COUNT_BITS) | totals.clip(max=_MAX_COUNT)
    entries = np.append(new_entries, unseen_entries)
    if len(entries) > _MAX_ENTRIES:
        by_count = np.argsort(-(entries & _MAX_COUNT), kind="stable")
        entries = entries[by_count[:_MAX_ENTRIES]]
    entries.sort()
    # Of several entries with one hash, the last has the highest count, and only it is kept.
    is_last = np.diff(entries >> _COUNT_BITS, append=-1) != 0
    return entries[is_last]
