"""The rule of `-tokenize words`.

A kernel finds the words. Each distinct word is normalized afterwards, which gives the same result
because neither NFC nor lower case moves a word boundary.
"""

import functools
import itertools
import re
import sys
import unicodedata

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.settings.text import TEXT_RULES
from fw2v.tokens.markup import without_markup
from fw2v.types import Bytes, Flags

# These are the classes of characters. Those from _LETTER to _MARK make up words. A joiner or an
# apostrophe stays only inside a word, and a point only between digits.
_OTHER, _LETTER, _DIGIT, _MARK, _JOINER, _APOSTROPHE, _POINT, _IGNORED = range(8)
_BY_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nl"], _LETTER),
    **dict.fromkeys(["Mn", "Mc", "Me"], _MARK),
    "Nd": _DIGIT,
    "Cf": _IGNORED,
    "Cs": _LETTER,  # A surrogate is not valid UTF-8, so its word is left out whole and counted.
}
_BY_CHARACTER = {
    "\0": _LETTER,  # No corpus holds it, so it marks line ends and labels on their way through.
    "\u200b": _OTHER,  # This is the space without width.
    "\u200c\u200d": _MARK,  # They shape the letters of Persian and of Indic scripts.
    "_\u00b7\u0387\u05f3\u05f4": _JOINER,  # As in new_york, col·legi and Hebrew's acronyms.
    "'’": _APOSTROPHE,
    ".,": _POINT,
}
_TYPED_APOSTROPHES = "‘´＇"  # They are apostrophes from version 2 of the rules.
# Keyboards have no gershayim, so a quotation mark stands for it between two Hebrew letters.
_TYPED_GERSHAYIM = re.compile(rb'"(?<=[\xd6\xd7][\x80-\xbf]")(?=\xd7[\x90-\xaa])')
_PLANES_IN_USE = range(0x40000), range(0xE0000, 0xE1000)
_NEWLINE, _RETURN, _SPACE, _STRAIGHT_APOSTROPHE = b"\n\r '"
_LAST_CODE = sys.maxunicode


@functools.cache
def _classes(text_rules: int) -> Bytes:
    """Return the class of each code point, under this version of the rules."""
    classes = np.zeros(_LAST_CODE + 1, np.uint8)
    for codes in _PLANES_IN_USE:
        categories = map(unicodedata.category, map(chr, codes))
        kinds = bytes(map(_BY_CATEGORY.get, categories, itertools.repeat(_OTHER)))
        classes[codes.start : codes.stop] = np.frombuffer(kinds, np.uint8)
    for characters, kind in _BY_CHARACTER.items():
        classes[list(map(ord, characters))] = kind
    if text_rules > 1:
        classes[list(map(ord, _TYPED_APOSTROPHES))] = _APOSTROPHE
    return classes


@helper
def wide_character(text: Bytes, at: int) -> tuple[int, int]:
    """Return the code point and length of the non-ASCII character at `at`, or -1 and 1."""
    # The indices are unsigned, here and below, so that Numba does not test for negative ones.
    first = np.int64(text[np.uint64(at)])
    length = 2 + (first >= 0xE0) + (first >= 0xF0)
    if not 0xC2 <= first <= 0xF4 or at + length > len(text):
        return -1, 1
    code = first & (0x7F >> length)
    for k in range(at + 1, at + length):
        if text[np.uint64(k)] & 0xC0 != 0x80:  # Each later byte must be 10xxxxxx.
            return -1, 1
        code = code << 6 | text[np.uint64(k)] & 0x3F
    # UTF-8 forbids a longer form than is needed. Three bytes start at 2**11, and four at 2**16.
    if code > _LAST_CODE or (length > 2 and code < 1 << (5 * length - 4)):
        return -1, 1
    return int(code), int(length)


@helper
def _character(text: Bytes, at: int, classes: Bytes) -> tuple[int, int]:
    """Return the class and length of the character at `at`. An invalid byte is a letter."""
    first = np.int64(text[np.uint64(at)])
    if first < 0x80:
        return classes[np.uint64(first)], 1
    code, length = wide_character(text, at)
    return (_LETTER if code < 0 else classes[np.uint64(code)]), length


def word_characters() -> Flags:
    """Return, by code point, whether it is a letter, a digit or a mark."""
    classes = _classes(TEXT_RULES)
    return (classes >= _LETTER) & (classes <= _MARK)


@kernel
def _split(text: Bytes, classes: Bytes, words: Bytes) -> int:
    """Write the words to `words`, and return their length.

    A joiner, an apostrophe or a point is written at once, but `word_end` moves past it only when
    the word goes on. Otherwise the separator takes its place.
    """
    at = filled = word_end = 0
    previous_kind = _OTHER
    while at < len(text):
        kind, length = _character(text, at, classes)
        byte = text[np.uint64(at)]
        in_word = _LETTER <= previous_kind <= _MARK
        if kind in (_LETTER, _DIGIT) or (kind == _MARK and in_word):
            if previous_kind == _POINT and kind != _DIGIT:  # The point was not inside a number.
                words[np.uint64(filled - 1)] = _SPACE
            word_end = filled + length
        elif kind == _APOSTROPHE and in_word:
            # Every apostrophe is written as the straight one, which takes one byte.
            at += length - 1
            length = 1
            byte = _STRAIGHT_APOSTROPHE
        elif kind == _IGNORED:
            at += length
            continue
        elif not ((kind == _JOINER and in_word) or (kind == _POINT and previous_kind == _DIGIT)):
            # The separator is always written, which saves a branch. It is kept only if it ends a
            # line or a word.
            ends_line = byte in (_NEWLINE, _RETURN)
            words[np.uint64(word_end)] = _NEWLINE if ends_line else _SPACE
            word_end += ends_line or previous_kind != _OTHER
            filled = word_end
            at += length
            previous_kind = _OTHER
            continue
        words[np.uint64(filled)] = byte
        if length > 1:
            words[np.uint64(filled + 1)] = text[np.uint64(at + 1)]
            for k in range(2, length):
                words[np.uint64(filled + k)] = text[np.uint64(at + k)]
        at += length
        filled += length
        previous_kind = kind
    words[word_end] = _SPACE
    return word_end + 1


def split_words(text: bytes, text_rules: int) -> Bytes:
    """Return the words of `text`, not yet normalized, each followed by a space or a newline."""
    if text_rules > 1:
        if b"\xd7" in text:  # Every Hebrew letter starts with this byte.
            text = _TYPED_GERSHAYIM.sub("״".encode(), text)
        text = without_markup(text)
    words = np.empty(len(text) + 1, np.uint8)
    length = _split(np.frombuffer(text, np.uint8), _classes(text_rules), words)
    return words[:length]
