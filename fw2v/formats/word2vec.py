"""The reader of text and binary vector files, from word2vec, GloVe, fastText or gensim."""

import codecs
import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fw2v.formats.detect import (
    FLOAT_BYTES,
    CutShort,
    Layout,
    Unreadable,
    quote_line,
    recognise,
    trailing_numbers,
)
from fw2v.system import machine
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import read_pieces
from fw2v.types import UNKNOWN_WORD, Decode, Floats

_PIECE_BYTES = 1 << 22
_MAX_ROW_BYTES = 1 << 22  # A file's head is this long too, so that it holds a whole row.
_MIN_KERNEL_BYTES = 1 << 21  # Python parses less text than this sooner than Numba is imported.
_MAX_NUMBERS_IN_WORD = 3  # A word with spaces may end in numbers, as "route 66" does.
_NOT_IN_WORD = re.compile(rb"[\n\0]")


class RowCollector:
    """The distinct words of a file with their vectors, and what was odd about its rows."""

    def __init__(self, limit: int | None, decode: Decode | None = None) -> None:
        """Start with no rows.

        :param limit: Keep only this many first words. None keeps all.
        :param decode: Turns a word's bytes into text. Without it, words are UTF-8, and any invalid
            bytes in them are escaped.
        """
        self.limit = limit
        self._decode = decode
        self.words: dict[str, None] = {}  # an ordered set
        self.numbers = bytearray()  # This grows in place, and only as far as the file really goes.
        self.row_count = 0
        self.last_word = b""
        self.repeated: list[str] = []
        self.not_utf8: list[str] = []
        self.skipped: list[int] = []  # the lines that are not rows
        self.overlong: list[int] = []  # the lines that end in more numbers than the size

    @property
    def is_full(self) -> bool:
        """Whether it has as many words as it may keep."""
        return len(self.words) == self.limit

    def add(self, raw_word: bytes, numbers: bytes) -> None:
        """Count a row, and keep it unless its word is repeated or past the limit."""
        self.row_count += 1
        self.last_word = raw_word
        if len(self.words) == self.limit:
            return
        try:
            word = self._decode(raw_word) if self._decode else raw_word.decode()
        except UnicodeDecodeError:
            if self._decode:
                raise
            word = raw_word.decode(errors="backslashreplace")
            self.not_utf8.append(word)
        if word in self.words:
            self.repeated.append(word)
        else:
            self.words[word] = None
            self.numbers += numbers

    def add_all(self, raw_words: Sequence[bytes], numbers: bytes) -> None:
        """Do as `add` does for one or more rows, whose `numbers` lie one after another."""
        words = None
        if self.limit is None or len(self.words) + len(raw_words) <= self.limit:
            with contextlib.suppress(UnicodeDecodeError):
                words = dict.fromkeys(map(self._decode or bytes.decode, raw_words))
        if words and len(words) == len(raw_words) and self.words.keys().isdisjoint(words):
            self.words |= words
            self.numbers += numbers
            self.row_count += len(words)
            self.last_word = raw_words[-1]
            return
        row_bytes = len(numbers) // len(raw_words)
        for row, raw_word in enumerate(raw_words):
            self.add(raw_word, numbers[row * row_bytes : (row + 1) * row_bytes])


def _cut_short(layout: Layout, whole_rows: int) -> CutShort:
    fault = f"it ends in the middle of a row, after {whole_rows:,} whole ones"
    if layout.rows is None:
        return CutShort(fault)
    return CutShort(f"its header promises {layout.rows:,} rows, but {fault}")


def _read_binary(pieces: Iterable[bytes], layout: Layout, rows: RowCollector, whole: bool) -> None:
    # This matches a word with its vector, or else all that is left.
    row = re.compile(rb"(?s)[\r\n]*(?![\r\n])([^ ]*) (.{%d})|(.+)" % (FLOAT_BYTES * layout.size))
    pending = b""
    for piece in pieces:
        found = row.findall(pending + piece)
        pending = found.pop()[2] if found and found[-1][2] else b""
        if found:
            words, vectors, _ = zip(*found, strict=True)
            if _NOT_IN_WORD.search(b"".join(words)):
                at = next(at for at, word in enumerate(words) if _NOT_IN_WORD.search(word))
                raise Unreadable(f"row {rows.row_count + at + 1:,} does not start with a word")
            rows.add_all(words, b"".join(vectors))
        if rows.is_full and not whole:
            return
        if len(pending) > 2 * _MAX_ROW_BYTES:
            break  # No row is this long, so reading on would only fill the memory.
    if pending.strip():
        raise _cut_short(layout, rows.row_count)


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the same text, in pieces that end where a line does."""
    pending = b""
    for piece in pieces:
        pending += piece
        line_end = pending.rfind(b"\n")
        if line_end < 0:
            # Lines may end in CR alone. One in the last byte does not count, as LF may follow it.
            line_end = pending.rfind(b"\r", 0, -1)
        yield pending[: line_end + 1]
        pending = pending[line_end + 1 :]
        if len(pending) > _MAX_ROW_BYTES:
            raise Unreadable(f"it has a line of more than {_MAX_ROW_BYTES:,} bytes")
    yield pending


def _has_blank_word(line: bytes, size: int) -> bool:
    """Return whether `line` is a row whose word is empty, or is white space."""
    if not line[:1].isspace():
        return False
    return len(line.split()) == size and trailing_numbers(b"word" + line) == size


def _as_numbers(fields: list[bytes]) -> bytes:
    """Return `fields` as the bytes of float32, or nothing if any of them is not a number."""
    try:
        return np.fromiter(map(float, fields), "<f4", len(fields)).tobytes()
    except ValueError:
        return b""


def _add_line(line: bytes, line_number: int, layout: Layout, rows: RowCollector) -> None:
    """Parse one line in Python, which copes with odd rows and can say what is wrong with one."""
    size = layout.size
    fields = line.split()
    if not fields:
        return
    if len(fields) == 1 + size and (numbers := _as_numbers(fields[1:])):
        rows.add(fields[0], numbers)
        return
    if _has_blank_word(line, size):
        rows.row_count += 1  # The header counts it.
        rows.skipped.append(line_number)
        return
    number_count = trailing_numbers(line)
    if number_count < size and not line.endswith((b"\n", b"\r")):
        raise _cut_short(layout, rows.row_count)
    if not size <= number_count <= size + _MAX_NUMBERS_IN_WORD:
        raise Unreadable(
            f"line {line_number:,} should end in {size:,} numbers, but has {number_count:,}: "
            + quote_line(line)
        )
    if number_count > size:
        rows.overlong.append(line_number)
    rows.add(b" ".join(fields[:-size]), _as_numbers(fields[-size:]))


def _parse_compiled(text: bytes, size: int) -> tuple[bytes, tuple[list[bytes], Floats] | None]:
    """Return `text` with its words and vectors, or with None if it is left to `_add_line`."""
    if len(text) < _MIN_KERNEL_BYTES:
        return text, None
    from fw2v.formats.decimals import parse_rows  # Numba is slow to import.

    return text, parse_rows(text, size)


def _read_text(pieces: Iterable[bytes], layout: Layout, rows: RowCollector, whole: bool) -> None:
    line_number = 1 + len(layout.header.splitlines())
    parse = functools.partial(_parse_compiled, size=layout.size)
    for text, parsed in map_in_order(parse, _whole_lines(pieces), threads=machine.usable_cores()):
        if parsed:
            words, vectors = parsed
            rows.add_all(words, vectors.tobytes())
            line_number += len(words)
        else:
            for line in text.splitlines(keepends=True):
                _add_line(line, line_number, layout, rows)
                line_number += 1
        if rows.is_full and not whole:
            return


def _check_row_count(promised: int, rows: RowCollector) -> None:
    if rows.row_count == promised:
        return
    # Stanford's GloVe leaves its last row, for unknown words, out of the header's count.
    if rows.row_count == promised + 1 and rows.last_word == UNKNOWN_WORD.encode():
        return
    fault = CutShort if rows.row_count < promised else Unreadable
    raise fault(f"its header promises {promised:,} rows, but it has {rows.row_count:,}")


def head_and_rest(path: str) -> tuple[bytes, Iterator[bytes]]:
    """Start to read a file or pipe: return its first bytes, and an iterator over the others."""
    pieces = read_pieces(path, _PIECE_BYTES)
    head = b"".join(itertools.islice(pieces, _MAX_ROW_BYTES // _PIECE_BYTES))
    return head, pieces


def is_whole(head: bytes) -> bool:
    """Return whether a head from `head_and_rest` is surely all of its file."""
    return len(head) < _MAX_ROW_BYTES


def read_rows(
    head: bytes, rest: Iterable[bytes], input_format: str | None, rows: RowCollector
) -> Layout:
    """Read a file of vectors and return its layout, or raise `Unreadable`.

    :param head, rest: The file, as `head_and_rest` gives it.
    :param input_format: "text", "binary" or "glove"; None recognises it.
    :param rows: Receives the words and their vectors. Once it is full, no more of a large file is
        read. A small one is checked to its end.
    """
    whole = is_whole(head)
    head = head.removeprefix(codecs.BOM_UTF8)
    layout = recognise(head, input_format, whole)
    rows.skipped += layout.skipped
    pieces = itertools.chain([head[len(layout.header) :]], rest)
    if layout.binary:
        _read_binary(pieces, layout, rows, whole)
    else:
        with np.errstate(over="ignore"):  # A number too large for float32 becomes infinity.
            _read_text(pieces, layout, rows, whole)

    if 2 * len(rows.overlong) > rows.row_count:
        raise Unreadable(
            f"most rows end in more than {layout.size:,} numbers, from line {rows.overlong[0]:,} on"
        )
    if layout.rows is not None and (whole or not rows.is_full):
        _check_row_count(layout.rows, rows)
    if not rows.words:
        raise Unreadable("it holds no vectors")
    return layout
