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

SPACE = ord(" ")
NO_FOLDING: Ids = np.empty(0, np.int32)
_NEWLINE = ord("\n")
_SEPARATOR = 0  # In the folding table, this marks a character that is no part of a word.
_LAST_CASED = 0x1F000  # No character from here on has a lower case.
_HAN_RANGES = (0x3400, 0xA000), (0xF900, 0xFB00), (0x20000, 0x40000)


@functools.cache
def folding_table() -> Ids:
    """Return, by code point, its lower case, or _SEPARATOR. That of a Han character is negated."""
    table = np.arange(sys.maxunicode + 1, dtype="<i4")
    cased = table[:_LAST_CASED].tobytes().decode("utf-32-le", "surrogatepass")
    # The lower case of İ is two characters, which would shift the rest of the table. A final sigma
    # is the same letter as any other sigma.
    lowered = cased.replace("İ", "i").lower().replace("ς", "σ")
    table[:_LAST_CASED] = np.frombuffer(lowered.encode("utf-32-le", "surrogatepass"), "<i4")
    for start, stop in _HAN_RANGES:
        table[start:stop] *= -1
    table[~word_characters()] = _SEPARATOR
    return table


@helper
def _put_character(code: int, words: Bytes, at: int) -> int:
    """Write a code point in UTF-8 from `words[at]` on, and return where it ends."""
    if code < 0x80:
        words[np.uint64(at)] = code
        return at + 1
    continuations = 1 + (code >= 0x800) + (code >= 0x10000)
    # The first byte starts with a 1 for each byte, and each later byte holds six bits.
    leading_ones = (0xFF80 >> continuations) & 0xFF
    words[at] = leading_ones | (code >> (6 * continuations))
    for k in range(1, continuations + 1):
        words[at + k] = 0x80 | ((code >> (6 * (continuations - k))) & 0x3F)
    return at + continuations + 1


@helper
def fold(text: Bytes, start: int, stop: int, table: Ids, words: Bytes, filled: int) -> int:
    """Write the words within the token `text[start:stop]`, each followed by a SPACE.

    A token that is its own only word gives none.

    :param table: The `folding_table`.
    :param words: Receives the words, which take at most twice the token's bytes and one more.
    :param filled: Where in `words` to start.
    :return: Where in `words` they end.
    """
    first = filled
    at = start
    in_word = False
    changed = False
    while at < stop:
        code = int(text[np.uint64(at)])
        length = 1
        if code >= 0x80:
            code, length = wide_character(text, at)
        folded = table[np.uint64(code)] if code >= 0 else _SEPARATOR
        # A Han character that is the whole token differs from its entry only by the sign.
        changed |= folded != code and not (folded == -code and length == stop - start)
        # A separator or a Han character ends the word before it.
        if folded <= _SEPARATOR and in_word:
            words[np.uint64(filled)] = SPACE
            filled += 1
            in_word = False
        if folded != _SEPARATOR:
            filled = _put_character(abs(folded), words, filled)
            in_word = True
        at += length
        is_han = folded < 0
        if (is_han or at >= stop) and in_word:
            words[np.uint64(filled)] = SPACE
            filled += 1
            in_word = False
    return filled if changed else first


@kernel
def _fold_lines(listing: Bytes, table: Ids, words: Bytes, counts: Ids) -> int:
    """Fill `words` and `counts` for `words_within`, and return the number of bytes written."""
    line = 0
    start = 0
    filled = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            first = filled
            filled = fold(listing, start=start, stop=at, table=table, words=words, filled=filled)
            for place in range(first, filled):
                counts[line] += words[place] == SPACE
                words[place] = _NEWLINE if words[place] == SPACE else words[place]
            line += 1
            start = at + 1
    return filled


def words_within(listing: bytes) -> tuple[bytes, Ids]:
    """Find the words within some tokens.

    :param listing: The tokens, a line each.
    :return: Their words, likewise a line each, and the number of words in each token.
    """
    words = np.empty(2 * len(listing), np.uint8)
    counts = np.zeros(listing.count(b"\n"), np.int32)
    length = _fold_lines(np.frombuffer(listing, np.uint8), folding_table(), words, counts)
    return words[:length].tobytes(), counts
