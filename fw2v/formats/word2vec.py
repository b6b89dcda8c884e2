"""The reader of text and binary vector files, from word2vec, GloVe, fastText or gensim."""

import codecs
import functools
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.formats.detect import (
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
_MAX_ROW_BYTES = 1 << 22
_MIN_KERNEL_BYTES = 1 << 21
_MAX_NUMBERS_IN_WORD = 3
_BINARY_WORD = re.compile(rb"[\r\n]*([^ ]*) ")


class RowCollector:
    """The first `limit` distinct words with their vectors, and a count of all rows."""

    def __init__(self, limit: int | None, decode: Decode | None = None) -> None:
        self.limit, self.seen, self._decode = limit, 0, decode
        self.words: dict[str, None] = {}
        self.numbers = bytearray()  # grows in place, and only as far as the file really goes
        self.repeated: list[str] = []
        self.not_utf8: list[str] = []
        self.last = b""
        self.skipped: list[int] = []  # line numbers
        self.overlong: list[int] = []  # lines with more numbers than the size, as in: route 66

    def add(self, raw_word: bytes, numbers: bytes | memoryview) -> None:
        self.seen, self.last = self.seen + 1, raw_word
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


def _read_binary(pieces: Iterable[bytes], layout: Layout, rows: RowCollector) -> None:
    pending, row_bytes = b"", 4 * layout.size
    for piece in pieces:
        pending += piece
        at, view = 0, memoryview(pending)
        while (word := _BINARY_WORD.match(pending, at)) and word.end() + row_bytes <= len(view):
            if b"\n" in word[1] or b"\0" in word[1]:
                raise Unreadable(f"row {rows.seen + 1:,} does not start with a word")
            at = word.end() + row_bytes
            rows.add(word[1], view[word.end() : at])
        pending = pending[at:]
        if len(pending) > 2 * _MAX_ROW_BYTES:
            break
    if pending.strip():
        raise CutShort(_cut_short(layout, rows.seen))


def _cut_short(layout: Layout, whole_rows: int) -> str:
    promise = "" if layout.rows is None else f"its header promises {layout.rows:,} rows, but "
    return f"{promise}it ends in the middle of a row, after {whole_rows:,} whole ones"


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for piece in pieces:
        pending += piece
        cut = 1 + pending.rfind(b"\n") or 1 + pending.rfind(b"\r", 0, -1)
        yield pending[:cut]
        pending = pending[cut:]
        if len(pending) > _MAX_ROW_BYTES:
            raise Unreadable(f"it has a line of more than {_MAX_ROW_BYTES:,} bytes")
    yield pending


def _add_row_by_row(
    lines: list[bytes], first_number: int, layout: Layout, rows: RowCollector
) -> None:
    for number, line in enumerate(lines, first_number):
        fields = line.split()
        if not fields:
            continue
        found = trailing_numbers(line)
        if line[:1].isspace() and len(fields) == layout.size == trailing_numbers(b"word" + line):
            rows.seen += 1  # its word is empty, or white space
            rows.skipped.append(number)
            continue
        if not layout.size <= found <= layout.size + _MAX_NUMBERS_IN_WORD:
            if found < layout.size and not line.endswith((b"\n", b"\r")):
                raise CutShort(_cut_short(layout, rows.seen))
            raise Unreadable(
                f"line {number:,} should end in {layout.size:,} numbers, but has {found:,}: "
                + quote_line(line)
            )
        if found > layout.size:
            rows.overlong.append(number)
        vector = np.array(list(map(float, fields[-layout.size :])), "<f4")
        rows.add(b" ".join(fields[: -layout.size]), vector.tobytes())


def _parse_compiled(text: bytes, size: int) -> tuple[bytes, tuple[list[bytes], Floats] | None]:
    if len(text) < _MIN_KERNEL_BYTES:
        return text, None
    from fw2v.formats.decimals import parse_rows  # Numba's import outlasts a small file

    return text, parse_rows(text, size)


def _read_text(pieces: Iterable[bytes], layout: Layout, rows: RowCollector) -> None:
    number = 1 + len(layout.header.splitlines())
    parse = functools.partial(_parse_compiled, size=layout.size)
    for text, parsed in map_in_order(parse, _whole_lines(pieces), machine.usable_cores()):
        if parsed:
            for word, vector in zip(*parsed, strict=True):
                rows.add(word, vector.data)
            number += len(parsed[0])
        else:
            lines = text.splitlines(keepends=True)
            _add_row_by_row(lines, number, layout, rows)
            number += len(lines)


def head_and_rest(path: str) -> tuple[bytes, Iterator[bytes]]:
    rest = read_pieces(path, _PIECE_BYTES)
    return b"".join(itertools.islice(rest, _MAX_ROW_BYTES // _PIECE_BYTES)), rest


def is_whole(head: bytes) -> bool:
    return len(head) < _MAX_ROW_BYTES


def read_rows(
    head: bytes, rest: Iterable[bytes], input_format: str | None, rows: RowCollector
) -> Layout:
    whole, head = is_whole(head), head.removeprefix(codecs.BOM_UTF8)
    layout = recognise(head, input_format, whole)
    rows.skipped += layout.skipped
    pieces = itertools.chain([head[len(layout.header) :]], rest)
    with np.errstate(over="ignore"):
        (_read_binary if layout.binary else _read_text)(pieces, layout, rows)
    if 2 * len(rows.overlong) > rows.seen:
        raise Unreadable(
            f"most rows end in more than {layout.size:,} numbers, from line {rows.overlong[0]:,} on"
        )
    # Stanford's GloVe leaves its last row out of the header's count.
    if layout.rows not in (None, rows.seen, rows.seen - (rows.last == UNKNOWN_WORD.encode())):
        fault = CutShort if rows.seen < (layout.rows or 0) else Unreadable
        raise fault(f"its header promises {layout.rows:,} rows, but it has {rows.seen:,}")
    if not rows.words:
        raise Unreadable("it holds no vectors")
    return layout
