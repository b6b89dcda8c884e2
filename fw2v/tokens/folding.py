"""The words within a token: its runs of letters and digits, in lower case.

They let `Great!` and `great` share a row, while the text is split only at white space, as fastText
splits it. Each Han character is a word.
"""

import functools
import sys

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.tokens.words import wide_character, word_characters
from fw2v.types import Bytes, Ids

SPACE, _NEWLINE = b" \n"
NO_FOLDING: Ids = np.empty(0, np.int32)
_SEPARATOR = 0
_LAST_CASED = 0x1F000
_HAN = (0x3400, 0xA000), (0xF900, 0xFB00), (0x20000, 0x40000)


@functools.cache
def folding_table() -> Ids:
    """Return, by code point, its lower case, or _SEPARATOR. That of a Han character is negated."""
    table = np.arange(sys.maxunicode + 1, dtype="<i4")
    cased = table[:_LAST_CASED].tobytes().decode("utf-32-le", "surrogatepass")
    lowered = cased.replace("İ", "i").lower().replace("ς", "σ")
    table[:_LAST_CASED] = np.frombuffer(lowered.encode("utf-32-le", "surrogatepass"), "<i4")
    for start, stop in _HAN:
        table[start:stop] *= -1
    return table * word_characters()


@helper
def _put_character(code: int, words: Bytes, at: int) -> int:
    if code < 0x80:
        words[np.uint64(at)] = code
        return at + 1
    more = 1 + (code >= 0x800) + (code >= 0x10000)
    words[at] = (0xFF80 >> more) & 0xFF | code >> 6 * more
    for k in range(1, more + 1):
        words[at + k] = 0x80 | code >> 6 * (more - k) & 0x3F
    return at + more + 1


@helper
def fold(text: Bytes, start: int, stop: int, table: Ids, words: Bytes, filled: int) -> int:
    """Write the words of a token from `words[filled]` on, each with a SPACE, and return the end.

    Nothing is written for a token that is its own only word. The words take at most twice its bytes
    and one more.
    """
    first, at, in_word, changed = filled, start, False, False
    while at < stop:
        code, length = int(text[np.uint64(at)]), 1
        if code >= 0x80:
            code, length = wide_character(text, at)
        folded = table[np.uint64(code)] if code >= 0 else _SEPARATOR
        changed |= folded != code and not (folded == -code and length == stop - start)
        if folded <= 0 and in_word:
            words[np.uint64(filled)], filled, in_word = SPACE, filled + 1, False
        if folded != _SEPARATOR:
            filled, in_word = _put_character(abs(folded), words, filled), True
        at += length
        if (folded < 0 or at >= stop) and in_word:
            words[np.uint64(filled)], filled, in_word = SPACE, filled + 1, False
    return filled if changed else first


@kernel
def _fold_lines(listing: Bytes, table: Ids, words: Bytes, counts: Ids) -> int:
    line = start = filled = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            before, filled = filled, fold(listing, start, at, table, words, filled)
            for place in range(before, filled):
                counts[line] += words[place] == SPACE
                words[place] = _NEWLINE if words[place] == SPACE else words[place]
            line, start = line + 1, at + 1
    return filled


def words_within(listing: bytes) -> tuple[bytes, Ids]:
    """Return the words of the tokens in `listing`, likewise a line each, and each one's number."""
    words, counts = np.empty(2 * len(listing), np.uint8), np.zeros(listing.count(b"\n"), np.int32)
    length = _fold_lines(np.frombuffer(listing, np.uint8), folding_table(), words, counts)
    return words[:length].tobytes(), counts
