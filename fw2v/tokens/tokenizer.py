"""Kernels that turn bytes into word ids, with no Python object for a token."""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.bits import BITS, bytes_between, trailing_zeros
from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Bytes, Ids, Longs, Thresholds

MAX_TOKEN_BYTES = 1000
UNKNOWN = -2  # in a mapping of ids: leave this word out

_AHEAD = 6  # words
_FIRST_NEW = UNKNOWN - 1
_NEWLINE, _RETURN, _TAB, _SPACE = b"\n\r\t "
_SENTENCE_END = int.from_bytes(b"</s>", "big")
_BYTE_ORDER_MARK = int.from_bytes("\ufeff".encode(), "big")


class WordTable(NamedTuple):
    """Distinct words in order of arrival, under an open-addressed hash index."""

    slots: Ids  # a word's id plus one, or 0 where free; the length is a power of two
    hashes: Thresholds
    counts: Longs
    starts: Longs  # word w is text[starts[w] : starts[w + 1]], which ends in a newline
    text: Bytes
    used: Longs  # holds the number of words

    @classmethod
    def allocate(cls, words: int, text_bytes: int) -> "WordTable":
        return cls(
            np.zeros(1 << (words + words // 2).bit_length(), np.int32),
            np.empty(words, np.uint32),
            np.empty(words, np.int64),
            np.zeros(words + 1, np.int64),
            np.empty(text_bytes, np.uint8),
            np.zeros(1, np.int64),
        )


@helper
def is_space(byte: int) -> bool:
    return byte <= _SPACE and (byte == _SPACE or _TAB <= byte <= _RETURN)


@helper
def _hash(text: Bytes, start: int, stop: int) -> np.uint64:
    hashed = np.uint64(0)
    for position in range(start, stop):
        hashed = (hashed + text[np.uint64(position)]) * np.uint64(0x9E3779B97F4A7C15)
    return hashed >> np.uint64(32)


@helper
def _big_endian(text: Bytes, start: int, length: int) -> int:
    value = 0
    for index in range(start, start + length):
        value = value << 8 | text[index]
    return value


@helper
def _slot_of(table: WordTable, source: Bytes, start: int, length: int, hashed: np.uint64) -> int:
    """Return the slot that holds a word, or else the free one where it belongs."""
    slots, hashes, _, starts, text, _ = table
    slot = np.int64(hashed)
    while True:
        slot &= len(slots) - 1
        word = slots[np.uint64(slot)] - 1
        if word < 0:
            return int(slot)
        if hashes[word] == hashed and starts[word + 1] - starts[word] == length + 1:
            difference = 0
            for index in range(length):
                known = text[np.uint64(starts[word] + index)]
                difference |= known ^ source[np.uint64(start + index)]
                if difference:
                    break
            if not difference:
                return int(slot)
        slot += 1


@helper
def find_word(table: WordTable, source: Bytes, start: int, stop: int) -> int:
    """Return the id of the word `source[start:stop]`, or -1 if it is absent."""
    slot = _slot_of(table, source, start, stop - start, _hash(source, start, stop))
    return int(table.slots[np.uint64(slot)]) - 1


@helper
def _count_word(
    table: WordTable, source: Bytes, start: int, length: int, hashed: np.uint64, count: int
) -> int:
    """Add `count` to a word, inserting it if it is new, and return its id."""
    slots, hashes, counts, starts, text, used = table
    slot = np.uint64(_slot_of(table, source, start, length, hashed))
    if slots[slot]:
        counts[np.uint64(slots[slot] - 1)] += count
        return int(slots[slot] - 1)
    word = used[0]
    used[0] += 1
    slots[slot], hashes[word], counts[word] = word + 1, hashed, count
    for index in range(length):
        text[starts[word] + index] = source[start + index]
    text[starts[word] + length] = _NEWLINE
    starts[word + 1] = starts[word] + length + 1
    return int(word)


@kernel
def find_pieces(text: Bytes, starts: Ids) -> int:
    """Cut `text` after each white space, and count the pieces. Each is a token, or empty."""
    pieces, starts[0], rest = 0, 0, len(text) - len(text) % BITS
    for first in range(0, rest, BITS):
        at = address(text, first)
        spaces = bytes_between(at, _TAB, _RETURN) | bytes_between(at, _SPACE, _SPACE)
        while spaces:
            pieces += 1
            starts[np.uint64(pieces)] = first + trailing_zeros(spaces) + 1
            spaces &= np.int64(np.uint64(spaces) - np.uint64(1))
    for position in range(rest, len(text)):
        starts[pieces + 1] = position + 1
        pieces += is_space(text[position])
    return pieces


@kernel
def tokenize(text: Bytes, starts: Ids, table: WordTable, ids: Ids) -> tuple[int, int]:
    """Map the pieces of `text` to ids and line ends, inserting unknown words into `table`.

    The lexicon's ids are read from the end of `ids`, and the result is written from its start. Word
    w of `table` becomes _FIRST_NEW - w. Return the numbers of ids and of overlong tokens.
    """
    filled, too_long, pieces = 0, 0, len(starts) - 1
    for piece in range(pieces):
        start, stop = starts[np.uint64(piece)], starts[np.uint64(piece + 1)] - 1
        word, ends_line = ids[np.uint64(len(ids) - pieces + piece)], False
        if word == UNKNOWN:
            # Files joined by `cat` bring their byte-order marks into the middle of the text.
            while stop - start >= 3 and _big_endian(text, start, 3) == _BYTE_ORDER_MARK:
                start += 3
            ends_line = stop - start == 4 and _big_endian(text, start, 4) == _SENTENCE_END
            too_long += stop - start > MAX_TOKEN_BYTES
            if 0 < stop - start <= MAX_TOKEN_BYTES and not ends_line:
                hashed = _hash(text, start, stop)
                word = _FIRST_NEW - _count_word(table, text, start, stop - start, hashed, 1)
        ids[np.uint64(filled)] = word
        filled += word != UNKNOWN
        ends_line |= text[np.uint64(stop)] in (_NEWLINE, _RETURN)
        if ends_line and (filled == 0 or ids[filled - 1] != LINE_END):
            ids[filled] = LINE_END
            filled += 1
    return filled, too_long


@kernel
def resolve_ids(ids: Ids, new_ids: Ids, counts: Longs) -> None:
    """Count the ids that the lexicon knew, and map the others through `new_ids`."""
    for index in range(len(ids)):
        word = ids[index]
        if word >= 0:
            counts[np.uint64(word)] += 1
        elif word != LINE_END:
            ids[index] = new_ids[np.uint64(_FIRST_NEW - word)]


@kernel
def insert_words(listing: Bytes, table: WordTable, ids: Ids) -> None:
    """Set `ids` to the id in `table` of each line of `listing`, without counting it."""
    filled = start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            hashed = _hash(listing, start, at)
            ids[filled] = _count_word(table, listing, start, at - start, hashed, 0)
            filled, start = filled + 1, at + 1


@kernel
def locate_words(listing: Bytes, table: WordTable, lines: Ids) -> None:
    """Set `lines[w]` to the line of `listing` that holds word w of `table`, if any."""
    line = start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            slot = _slot_of(table, listing, start, at - start, _hash(listing, start, at))
            if table.slots[slot]:
                lines[table.slots[slot] - 1] = line
            line, start = line + 1, at + 1


@helper
def _fetch_ahead(table: WordTable, other: WordTable, word: int) -> None:
    """Prefetch for coming look-ups, which each miss the cache on slot, entry and text."""
    last, mask = other.used[0] - 1, len(table.slots) - 1
    prefetch(address(table.slots, other.hashes[min(word + 3 * _AHEAD, last)] & mask), 0)
    entry = table.slots[other.hashes[min(word + 2 * _AHEAD, last)] & mask] - 1
    prefetch((address(table.hashes, entry), address(table.starts, entry)), 0)
    prefetch(address(table.counts, entry), 0)
    entry = max(table.slots[other.hashes[min(word + _AHEAD, last)] & mask] - 1, 0)
    prefetch(address(table.text, table.starts[entry]), 0)


@kernel
def merge_words(table: WordTable, other: WordTable, min_count: int, mapping: Ids) -> None:
    """Add to `table` the words that `other` has seen `min_count` times, and map their ids."""
    for word in range(other.used[0]):
        _fetch_ahead(table, other, word)
        start, count = other.starts[word], other.counts[word]
        length, hashed = other.starts[word + 1] - start - 1, np.uint64(other.hashes[word])
        if count >= min_count:
            mapping[word] = _count_word(table, other.text, start, length, hashed, count)
        else:
            mapping[word] = UNKNOWN


@kernel
def translate(ids: Ids, mapping: Ids, open_line: int) -> tuple[int, int, int, int]:
    """Map `ids` in place, unless `mapping` is empty, and drop unknown words and empty lines.

    `open_line` counts the words of an unfinished line before these. Return the number of ids left,
    the line ends among them, the new `open_line` and the longest line.
    """
    filled = lines = longest = 0
    for index in range(len(ids)):
        word = ids[index]
        if word != LINE_END:
            word = mapping[np.uint64(word)] if len(mapping) else word
            ids[np.uint64(filled)] = word
            filled += word != UNKNOWN
            open_line += word != UNKNOWN
        elif open_line:
            ids[filled] = LINE_END
            filled += 1
            lines += 1
            longest, open_line = max(longest, open_line), 0
    return filled, lines, open_line, longest
