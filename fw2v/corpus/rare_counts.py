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
_MAX_ENTRIES = 1 << 21  # so at most one new token in eight gets the count of another
_COUNT_BITS = 32
_MAX_COUNT = (1 << _COUNT_BITS) - 1
EMPTY = np.empty(0, np.int64)


@kernel
def _fill_hashes(starts: Longs, text: Bytes, hashes: Longs) -> None:
    for word in range(len(hashes)):
        hashed = FNV_BASIS
        for at in range(starts[word], starts[word + 1] - 1):
            hashed = fnv_step(hashed, text[at])
        hashes[word] = (hashed >> _HASH_BITS) ^ (hashed & (1 << _HASH_BITS) - 1)


def token_hashes(counted: WordCounts) -> Longs:
    """Return the hash of each distinct token: FNV-1a, folded to 24 bits."""
    hashes = np.empty(len(counted), np.int64)
    _fill_hashes(*counted.spellings, hashes)
    return hashes


def look_up(table: Longs, hashes: Longs) -> Longs:
    """Return the count of each hash, which is 0 if the table lacks it."""
    if not len(table):
        return np.zeros_like(hashes)
    entries = table[np.searchsorted(table, hashes << _COUNT_BITS).clip(max=len(table) - 1)]
    return np.where(entries >> _COUNT_BITS == hashes, entries & _MAX_COUNT, 0)


def updated(table: Longs, seen: Longs, hashes: Longs, totals: Longs) -> Longs:
    """Return `table` without the hashes that were `seen`, and with these `hashes` at `totals`.

    Past the limit the lowest counts go, and among equals those that were not seen.
    """
    kept = table[~np.isin(table >> _COUNT_BITS, seen)] if len(table) else table
    entries = np.append(hashes << _COUNT_BITS | totals.clip(max=_MAX_COUNT), kept)
    if len(entries) > _MAX_ENTRIES:
        entries = entries[np.argsort(-(entries & _MAX_COUNT), kind="stable")[:_MAX_ENTRIES]]
    entries.sort()
    is_highest = np.diff(entries >> _COUNT_BITS, append=-1) != 0  # of the tokens with one hash
    return entries[is_highest]
