"""A read-only hash index of the words seen so far, which all threads can search at once.

An entry holds the word's bytes, so a look-up reads one cache line. A word that is too long, or
finds its line full, is left out, and takes the slower path through a `WordTable`.
"""

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import zeros_on_huge_pages
from fw2v.tokens.tokenizer import UNKNOWN, WordTable
from fw2v.types import Bytes, Ids, Longs

Lexicon = Longs  # by line and entry: the spelling, in three parts, and then its length and its id
Spelling = tuple[int, int, int]

_MAX_BYTES = 24  # bytes
_ENTRIES, _MAX_LINES = 2, 1 << 19  # that is 32 MB
_AHEAD = 32  # tokens
_ID_BITS = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# By a word's length: ones in its bytes.
_MASKS = (255 * np.tri(_MAX_BYTES + 1, _MAX_BYTES, -1, np.uint8)).view("<i8").astype(np.int64)

NO_LEXICON: Lexicon = np.empty((0, _ENTRIES, 4), np.int64)


@helper
def _eight_bytes(text: Bytes, start: int) -> int:
    value = 0
    for index in range(8):  # LLVM makes one load of this
        value |= int(np.int64(text[np.uint64(start + index)])) << (8 * index)
    return value


@helper
def _fits(text: Bytes, start: int, length: int) -> bool:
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
def _line_of(lexicon: Lexicon, spelling: Spelling) -> int:
    mixed = np.uint64(spelling[1]) + _MIXER * np.uint64(spelling[2])
    mixed = np.uint64(spelling[0]) + _MIXER * mixed
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
    return int(np.int64(mixed >> np.uint64(45))) & (len(lexicon) - 1)


@kernel
def _fill(lexicon: Lexicon, table: WordTable, words: Longs) -> None:
    for word in words:
        start, length = table.starts[word], table.starts[word + 1] - table.starts[word] - 1
        if _fits(table.text, start, length):
            spelling = _spelling(table.text, start, length)
            line = lexicon[_line_of(lexicon, spelling)]
            entry = line[int(line[0, 3] != 0)]
            if entry[3] == 0:
                entry[0], entry[1], entry[2] = spelling
                entry[3] = (length << _ID_BITS) + word - UNKNOWN


def lexicon_of(table: WordTable) -> Lexicon:
    """Index the words seen more than once. Early ones, which tend to be frequent, go first."""
    words = np.flatnonzero(table.counts[: table.used[0]] > 1)[: _ENTRIES * _MAX_LINES]
    lines = min(1 << len(words).bit_length(), _MAX_LINES)
    lexicon = zeros_on_huge_pages(8 * _ENTRIES * lines).view(np.int64).reshape(lines, _ENTRIES, 4)
    _fill(lexicon, table, words)
    return lexicon


@kernel
def look_up(lexicon: Lexicon, text: Bytes, starts: Ids, ids: Ids) -> int:
    """Set `ids` to each piece's id, or UNKNOWN, and return how many were known."""
    known = 0
    for step in range(len(ids) + _AHEAD):
        if step < len(ids):
            piece = np.uint64(step)
            start, length = starts[piece], starts[np.uint64(step + 1)] - starts[piece] - 1
            ids[piece] = UNKNOWN
            if _fits(text, start, length):
                ids[piece] = _line_of(lexicon, _spelling(text, start, length))
                prefetch(address(lexicon, ids[piece]), 0)
        piece = np.uint64(step - _AHEAD)
        if step >= _AHEAD and ids[piece] != UNKNOWN:
            start, length = starts[piece], starts[np.uint64(step - _AHEAD + 1)] - starts[piece] - 1
            spelling = _spelling(text, start, length)
            line, found = lexicon[np.uint64(ids[piece])], 0
            for k in range(_ENTRIES):  # with no branch, as it would be unpredictable
                differs = (line[k, 0] ^ spelling[0]) | (line[k, 1] ^ spelling[1])
                differs |= (line[k, 2] ^ spelling[2]) | ((line[k, 3] >> _ID_BITS) ^ length)
                found |= line[k, 3] * (differs == 0)
            ids[piece] = (found & ((1 << _ID_BITS) - 1)) + UNKNOWN
            known += found != 0
    return known
