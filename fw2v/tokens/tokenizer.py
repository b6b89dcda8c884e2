"""Kernels that turn bytes into word ids, with no Python object for a token.

An index is cast to `np.uint64` in the hot loops, because Numba tests every signed index for being
negative. A count grows by a condition, and not under one, where a branch would be unpredictable.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.bits import BITS, bytes_between, trailing_zeros
from fw2v.compute.jit import helper, kernel
from fw2v.types import LINE_END, Bytes, Ids, Longs, Thresholds

MAX_TOKEN_BYTES = 1000
UNKNOWN = -2  # In a mapping of ids, this leaves the word out.

_PREFETCH_WORDS = 6
_FIRST_NEW = UNKNOWN - 1  # The temporary ids of a chunk's new words count down from here.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # This is the multiplier of Fibonacci hashing.
_NEWLINE = ord("\n")
_RETURN = ord("\r")
_TAB = ord("\t")
_SPACE = ord(" ")
_SENTENCE_END = int.from_bytes(b"</s>", "big")
_SENTENCE_END_BYTES = 4
_BYTE_ORDER_MARK = int.from_bytes("\ufeff".encode(), "big")
_BYTE_ORDER_MARK_BYTES = 3


class WordTable(NamedTuple):
    """Distinct words in order of arrival, under an open-addressed hash index."""

    slots: Ids  # a word's id plus one, or 0 where free; the length is a power of two
    hashes: Thresholds
    counts: Longs
    starts: Longs  # word w is text[starts[w] : starts[w + 1]], which ends in a newline
    text: Bytes
    used: Longs  # the number of words, in an array so that kernels can change it

    @classmethod
    def allocate(cls, words: int, text_bytes: int) -> "WordTable":
        """Return an empty table, whose index stays under two thirds full. It never grows.

        :param words: The most words that it will hold.
        :param text_bytes: The most bytes that they will take, with a newline after each.
        """
        slot_count = 1 << (words + words // 2).bit_length()
        return cls(
            slots=np.zeros(slot_count, np.int32),
            hashes=np.empty(words, np.uint32),
            counts=np.empty(words, np.int64),
            starts=np.zeros(words + 1, np.int64),
            text=np.empty(text_bytes, np.uint8),
            used=np.zeros(1, np.int64),
        )


@helper
def is_space(byte: int) -> bool:
    """Return whether `byte` is ASCII white space. The first test settles it for most bytes."""
    return byte <= _SPACE and (byte == _SPACE or _TAB <= byte <= _RETURN)


@helper
def _hash(text: Bytes, start: int, stop: int) -> np.uint64:
    """Return a 32-bit hash of `text[start:stop]`."""
    hashed = np.uint64(0)
    for position in range(start, stop):
        hashed = (hashed + text[np.uint64(position)]) * _GOLDEN_RATIO
    return hashed >> np.uint64(32)


@helper
def _big_endian(text: Bytes, start: int, length: int) -> int:
    """Read `length` bytes as one integer, so that they can be compared with a constant."""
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
                stored_byte = text[np.uint64(starts[word] + index)]
                difference |= stored_byte ^ source[np.uint64(start + index)]
                if difference:
                    break
            if not difference:
                return int(slot)
        slot += 1


@helper
def find_word(table: WordTable, source: Bytes, start: int, stop: int) -> int:
    """Return the id of the word `source[start:stop]`, or -1 if it is absent."""
    hashed = _hash(source, start, stop)
    slot = _slot_of(table, source, start, length=stop - start, hashed=hashed)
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
    slots[slot] = word + 1
    hashes[word] = hashed
    counts[word] = count
    for index in range(length):
        text[starts[word] + index] = source[start + index]
    text[starts[word] + length] = _NEWLINE
    starts[word + 1] = starts[word] + length + 1
    return int(word)


@kernel
def find_pieces(text: Bytes, starts: Ids) -> int:
    """Cut `text` after each white space, and count the pieces. Each is a token, or empty.

    :param starts: Receives the offset of each piece, and that of the end of the last.
    """
    piece_count = 0
    starts[0] = 0
    tail_start = len(text) - len(text) % BITS
    for first in range(0, tail_start, BITS):
        block = address(text, first)
        # The mask has a bit for each byte of the block.
        space_mask = bytes_between(block, _TAB, _RETURN) | bytes_between(block, _SPACE, _SPACE)
        while space_mask:
            piece_count += 1
            starts[np.uint64(piece_count)] = first + trailing_zeros(space_mask) + 1
            # This clears the lowest bit that is set.
            space_mask &= np.int64(np.uint64(space_mask) - np.uint64(1))
    for position in range(tail_start, len(text)):
        starts[piece_count + 1] = position + 1
        piece_count += is_space(text[position])
    return piece_count


@kernel
def tokenize(text: Bytes, starts: Ids, table: WordTable, ids: Ids) -> tuple[int, int]:
    """Map the pieces of `text` to ids and line ends.

    :param starts: The offsets from `find_pieces`.
    :param table: Receives the words that the lexicon lacks. Its word w gets the temporary id
        _FIRST_NEW - w, which `resolve_ids` replaces.
    :param ids: Ends with the lexicon's id for each piece. The result is written from its start.
    :return: The number of ids written, and the number of tokens that were too long.
    """
    filled = 0
    too_long = 0
    piece_count = len(starts) - 1
    for piece in range(piece_count):
        start = starts[np.uint64(piece)]
        stop = starts[np.uint64(piece + 1)] - 1
        word = ids[np.uint64(len(ids) - piece_count + piece)]
        ends_line = False
        if word == UNKNOWN:
            # Files joined by `cat` bring their byte-order marks into the middle of the text.
            while (
                stop - start >= _BYTE_ORDER_MARK_BYTES
                and _big_endian(text, start, _BYTE_ORDER_MARK_BYTES) == _BYTE_ORDER_MARK
            ):
                start += _BYTE_ORDER_MARK_BYTES
            length = stop - start
            ends_line = (
                length == _SENTENCE_END_BYTES
                and _big_endian(text, start, _SENTENCE_END_BYTES) == _SENTENCE_END
            )
            too_long += length > MAX_TOKEN_BYTES
            if 0 < length <= MAX_TOKEN_BYTES and not ends_line:
                hashed = _hash(text, start, stop)
                word = _FIRST_NEW - _count_word(table, text, start, length, hashed, count=1)
        # The id is always written, and the next one overwrites it if it is UNKNOWN.
        ids[np.uint64(filled)] = word
        filled += word != UNKNOWN
        ends_line |= text[np.uint64(stop)] in (_NEWLINE, _RETURN)
        if ends_line and (filled == 0 or ids[filled - 1] != LINE_END):
            ids[filled] = LINE_END
            filled += 1
    return filled, too_long


@kernel
def resolve_ids(ids: Ids, new_ids: Ids, counts: Longs) -> None:
    """Count the ids that the lexicon knew, and replace the temporary ones.

    :param ids: The result of `tokenize`, which is changed in place.
    :param new_ids: The final id of each word in the table that `tokenize` filled.
    :param counts: The counts to add to, by final id.
    """
    for index in range(len(ids)):
        word = ids[index]
        if word >= 0:
            counts[np.uint64(word)] += 1
        elif word != LINE_END:
            ids[index] = new_ids[np.uint64(_FIRST_NEW - word)]


@kernel
def insert_words(listing: Bytes, table: WordTable, ids: Ids) -> None:
    """Set `ids` to the id in `table` of each line of `listing`. New words get a count of 0."""
    line = 0
    start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            hashed = _hash(listing, start, at)
            length = at - start
            ids[line] = _count_word(table, listing, start, length, hashed, count=0)
            line += 1
            start = at + 1


@kernel
def locate_words(listing: Bytes, table: WordTable, lines: Ids) -> None:
    """Set `lines[w]` to the line of `listing` that holds word w of `table`, if any."""
    line = 0
    start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            word = find_word(table, listing, start, at)
            if word >= 0:
                lines[word] = line
            line += 1
            start = at + 1


@helper
def _fetch_ahead(table: WordTable, other: WordTable, word: int) -> None:
    """Prefetch what `table` needs to look up the words of `other` that follow `word`.

    A look-up misses the cache on the slot, the entry and the text, and each gives the address of
    the next. So the three are fetched in stages, for words at three distances.
    """
    last = other.used[0] - 1
    mask = len(table.slots) - 1

    far_slot = other.hashes[min(word + 3 * _PREFETCH_WORDS, last)] & mask
    prefetch(address(table.slots, far_slot), 0)

    middle_slot = other.hashes[min(word + 2 * _PREFETCH_WORDS, last)] & mask
    middle_word = table.slots[middle_slot] - 1
    prefetch((address(table.hashes, middle_word), address(table.starts, middle_word)), 0)
    prefetch(address(table.counts, middle_word), 0)

    near_slot = other.hashes[min(word + _PREFETCH_WORDS, last)] & mask
    near_word = max(table.slots[near_slot] - 1, 0)
    prefetch(address(table.text, table.starts[near_word]), 0)


@kernel
def merge_words(table: WordTable, other: WordTable, min_count: int, mapping: Ids) -> None:
    """Add to `table` the words that `other` has seen at least `min_count` times.

    :param mapping: Receives, for each word of `other`, its id in `table` or UNKNOWN.
    """
    for word in range(other.used[0]):
        _fetch_ahead(table, other, word)
        start = other.starts[word]
        count = other.counts[word]
        length = other.starts[word + 1] - start - 1
        hashed = np.uint64(other.hashes[word])
        if count >= min_count:
            mapping[word] = _count_word(table, other.text, start, length, hashed, count)
        else:
            mapping[word] = UNKNOWN


@kernel
def translate(ids: Ids, mapping: Ids, open_line: int) -> tuple[int, int, int, int]:
    """Map `ids` in place, and drop unknown words and empty lines.

    :param mapping: The new id of each word, or UNKNOWN. If it is empty, the ids stay as they are.
    :param open_line: The number of words in an unfinished line before these.
    :return: The number of ids left, the number of line ends among them, the new `open_line`, and
        the number of words in the longest finished line.
    """
    filled = 0
    line_count = 0
    longest = 0
    for index in range(len(ids)):
        word = ids[index]
        if word != LINE_END:
            word = mapping[np.uint64(word)] if len(mapping) else word
            # The id is always written, and the next one overwrites it if it is UNKNOWN.
            ids[np.uint64(filled)] = word
            filled += word != UNKNOWN
            open_line += word != UNKNOWN
        elif open_line:
            ids[filled] = LINE_END
            filled += 1
            line_count += 1
            longest = max(longest, open_line)
            open_line = 0
    return filled, line_count, open_line, longest
