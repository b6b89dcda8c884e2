"""A read-only hash index of the words seen so far, which all threads can search at once.

An entry holds the word's bytes, and a bucket of entries fills one cache line, so a look-up reads
only that line. A word that is too long, or finds its bucket full, is left out, and takes the slower
path through a `WordTable`.
"""

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import zeros_on_huge_pages
from fw2v.tokens.tokenizer import UNKNOWN, WordTable
from fw2v.types import Bytes, Cube, Ids, Longs

Lexicon = Cube[Longs]  # indexed by bucket, entry and field
Spelling = tuple[int, int, int]  # a word's bytes, padded with zeros

# The first three fields of an entry are a spelling, and the last is its value. That holds the
# word's length above its id less UNKNOWN, so that a free entry, which is 0, reads as UNKNOWN.
_FIELDS = 4
_VALUE = 3
_ID_BITS = 32
_ID_MASK = (1 << _ID_BITS) - 1
_MAX_BYTES = 24  # A spelling holds no more.

_ENTRIES = 2  # A bucket of so many takes 64 bytes.
_BUCKET_BITS = 19
_MAX_BUCKETS = 1 << _BUCKET_BITS  # They take 32 MB.
_PREFETCH_TOKENS = 32
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # This is the multiplier of Fibonacci hashing.
# Row n is the mask that keeps the first n bytes of a spelling.
_MASKS = (255 * np.tri(_MAX_BYTES + 1, _MAX_BYTES, -1, np.uint8)).view("<i8").astype(np.int64)

NO_LEXICON: Lexicon = np.empty((0, _ENTRIES, _FIELDS), np.int64)


@helper
def _eight_bytes(text: Bytes, start: int) -> int:
    """Read a little-endian integer. LLVM compiles the loop to a single load."""
    value = 0
    for index in range(8):
        value |= int(np.int64(text[np.uint64(start + index)])) << (8 * index)
    return value


@helper
def _fits(text: Bytes, start: int, length: int) -> bool:
    """Return whether a word is short enough, and `_spelling` would stay within `text`."""
    return length <= _MAX_BYTES and start + _MAX_BYTES <= len(text)


@helper
def _spelling(text: Bytes, start: int, length: int) -> Spelling:
    masks = _MASKS[np.uint64(length)]
    return (
        _eight_bytes(text, start) & masks[0],
        _eight_bytes(text, start + 8) & masks[1],
        _eight_bytes(text, start + 16) & masks[2],
    )


@helper
def _bucket_of(lexicon: Lexicon, spelling: Spelling) -> int:
    hashed = np.uint64(spelling[1]) + _GOLDEN_RATIO * np.uint64(spelling[2])
    hashed = np.uint64(spelling[0]) + _GOLDEN_RATIO * hashed
    hashed = (hashed ^ (hashed >> np.uint64(32))) * _GOLDEN_RATIO
    return int(np.int64(hashed >> np.uint64(64 - _BUCKET_BITS))) & (len(lexicon) - 1)


@kernel
def _fill(lexicon: Lexicon, table: WordTable, words: Longs) -> None:
    for word in words:
        start = table.starts[word]
        length = table.starts[word + 1] - start - 1
        if _fits(table.text, start, length):
            spelling = _spelling(table.text, start, length)
            bucket = lexicon[_bucket_of(lexicon, spelling)]
            is_first_taken = bucket[0, _VALUE] != 0
            entry = bucket[int(is_first_taken)]
            if entry[_VALUE] == 0:
                entry[0], entry[1], entry[2] = spelling
                entry[_VALUE] = (length << _ID_BITS) + word - UNKNOWN


def lexicon_of(table: WordTable) -> Lexicon:
    """Index the words seen more than once. Early ones, which tend to be frequent, go first."""
    counts = table.counts[: table.used[0]]
    words = np.flatnonzero(counts > 1)[: _ENTRIES * _MAX_BUCKETS]
    bucket_count = min(1 << len(words).bit_length(), _MAX_BUCKETS)
    # The allocator counts in 32-bit numbers, of which a field takes two.
    memory = zeros_on_huge_pages(2 * _FIELDS * _ENTRIES * bucket_count)
    lexicon = memory.view(np.int64).reshape(bucket_count, _ENTRIES, _FIELDS)
    _fill(lexicon, table, words)
    return lexicon


@helper
def _value_in(bucket: Longs, spelling: Spelling, length: int) -> int:
    """Return the value of a word's entry, or 0. It has no branch, as one would be unpredictable."""
    value = 0
    for entry in range(_ENTRIES):
        stored_length = bucket[entry, _VALUE] >> _ID_BITS
        difference = (bucket[entry, 0] ^ spelling[0]) | (bucket[entry, 1] ^ spelling[1])
        difference |= (bucket[entry, 2] ^ spelling[2]) | (stored_length ^ length)
        value |= bucket[entry, _VALUE] * (difference == 0)
    return value


@kernel
def look_up(lexicon: Lexicon, text: Bytes, starts: Ids, ids: Ids) -> int:
    """Set `ids` to each piece's id, or UNKNOWN, and return how many were known.

    :param starts: The offsets of the pieces of `text`, from `find_pieces`.
    """
    known_count = 0
    for step in range(len(ids) + _PREFETCH_TOKENS):
        # First prefetch a piece's bucket, and keep the bucket's number in place of the id.
        if step < len(ids):
            piece = np.uint64(step)
            start = starts[piece]
            length = starts[np.uint64(step + 1)] - start - 1
            ids[piece] = UNKNOWN
            if _fits(text, start, length):
                ids[piece] = _bucket_of(lexicon, _spelling(text, start, length))
                prefetch(address(lexicon, ids[piece]), 0)
        # Then search the bucket of an earlier piece, which has had time to arrive.
        piece = np.uint64(step - _PREFETCH_TOKENS)
        if step >= _PREFETCH_TOKENS and ids[piece] != UNKNOWN:
            start = starts[piece]
            length = starts[np.uint64(step - _PREFETCH_TOKENS + 1)] - start - 1
            spelling = _spelling(text, start, length)
            value = _value_in(lexicon[np.uint64(ids[piece])], spelling, length)
            ids[piece] = (value & _ID_MASK) + UNKNOWN
            known_count += value != 0
    return known_count
