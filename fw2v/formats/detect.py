"""Recognition of a vector file's layout from its first bytes.

The vector size comes from the header, or else from how many numbers most lines end in.
"""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from fw2v.settings.models import MAX_SIZE

FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"
# The earliest files have no magic number, but small integers for the size, loss and model.
FASTTEXT_START = re.compile(rb"(?s)%b|..\0\0.{20}[\1-\4]\0\0\0[\1-\3]\0\0\0" % FASTTEXT_MAGIC)

_MAX_HEADER_SIZE = 1 << 20
_BINARY_ROWS_SAMPLED = 30
_BINARY_WORD = re.compile(rb"\n?([^\x00- ]{1,1000}) ")
_LINES_SAMPLED = 50
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n|\n|\r|\Z)")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\n|\r|\Z)")
_COMMA = re.compile(rb"\d, ?-?\d")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FOREIGN = {
    rb"(\d+ ){6}< >\s": "a floret table, which has no words. Give the model that it came from",
    rb"\x80[\x02-\x05]": "a Python pickle, and not of a model of gensim's",
    rb"\xff\xfe|\xfe\xff|\x00?[ -~]\x00[ -~]\x00": "UTF-16 text. Save it as UTF-8",
    rb"PK\x03\x04": "a zip archive. Unpack it first",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive. Unpack it first",
    rb"\x93NUMPY": "a NumPy array, which has no words",
    rb"(?i)\s*<(!doctype html|html)\b[^>]*>\s*<": "a web page. Download the file again",
}


class Unreadable(Exception):
    """The file does not hold what its layout promises."""


class CutShort(Unreadable):
    """The file ends before all that it promises."""


class Layout(NamedTuple):
    binary: bool
    rows: int | None  # None without a header
    size: int
    header: bytes  # all that comes before the first row
    skipped: Sequence[int] = ()  # the lines of `header` that were not understood


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def trailing_numbers(line: bytes) -> int:
    """Count the numbers that end a line. The first field is always a word."""
    return len(list(itertools.takewhile(_is_number, line.split()[:0:-1])))


def _looks_like_text(head: bytes) -> bool:
    text = head.decode(errors="replace")
    return not _CONTROL_BYTE.search(head) and "\ufffd" not in text[:-1]


def _fits_binary(head: bytes, size: int, whole: bool) -> bool:
    at = 0
    for row in range(_BINARY_ROWS_SAMPLED):
        if whole and row > 1 and len(head) - at in (0, head.endswith(b"\n")):
            break
        if not (word := _BINARY_WORD.match(head, at)) or "\ufffd" in word[1].decode(
            errors="replace"
        ):
            return False
        at = word.end() + 4 * size
    return True


def quote_line(line: bytes) -> str:
    """Quote the start of a faulty line for a message, with a likely cause."""
    comma = " (commas can neither separate numbers nor mark decimals)" * bool(_COMMA.search(line))
    return f"{line.strip().decode(errors='replace')[:60]!r}{comma}"


class _Line(NamedTuple):
    number: int
    start: int
    text: bytes
    size: int  # how many numbers end it


def _first_lines(head: bytes, start: int, whole: bool) -> list[_Line]:
    found = enumerate(_LINE.finditer(head, start), 1 + len(head[:start].splitlines()))
    # Unless the head is the whole file, its last line may be cut short.
    filled = ((k, m) for k, m in found if m[0].strip() and (whole or m.end() < len(head)))
    sample = itertools.islice(filled, _LINES_SAMPLED)
    return [_Line(k, match.start(), match[0], trailing_numbers(match[0])) for k, match in sample]


def _majority_size(lines: list[_Line]) -> int:
    """Return the vector size that at least half of the lines have, or else 0."""
    sizes = [line.size for line in lines]
    return min((size for size in sizes if size and 2 * sizes.count(size) >= len(sizes)), default=0)


def _is_index_heading(line: _Line, last: _Line) -> bool:
    """Return whether `line` is a heading like pandas's 0 1 2, above rows of decimals."""
    fields = line.text.split()[-last.size :]
    counting = ([b"%d" % k for k in range(first, first + last.size)] for first in (0, 1))
    return last.size > 2 and fields in counting and b"." in last.text


def _lacks_words(rows: list[_Line]) -> bool:
    """Return whether the first column has fractions, which are coordinates and not ids."""
    firsts = [row.text.split()[0] for row in rows]
    return all(map(_is_number, firsts)) and any(-1 < float(x) < 1 and float(x) for x in firsts)


def _headerless_text(head: bytes, lines: list[_Line], size: int) -> Layout:
    """Return the layout of text without a header, skipping any title above the first row."""
    last = next(line for line in reversed(lines) if line.size == size)
    first = next(
        line
        for line in lines
        if line is last or (line.size >= size and not _is_index_heading(line, last))
    )
    above = lines.index(first)
    if _lacks_words(lines[above:]):
        raise Unreadable(
            f"line {first.number:,} starts with a number and not a word, as do those after it. "
            "Put each word before its numbers; if these are words, add a first line ROWS SIZE"
        )
    return Layout(False, None, size, head[: first.start], [line.number for line in lines[:above]])


def _recognise_headerless(head: bytes, input_format: str | None, whole: bool) -> Layout:
    if not (lines := _first_lines(head, 0, whole)):
        raise Unreadable("it holds no vectors")
    if (size := _majority_size(lines)) and input_format != "binary":
        return _headerless_text(head, lines, size)
    if input_format == "binary" or not (input_format or _looks_like_text(head)):
        for size in range(1, MAX_SIZE + 1):
            if _fits_binary(head, size, whole):
                return Layout(True, None, size, b"")
    raise Unreadable(
        "it is not a word2vec or GloVe file, as its lines do not end in one count of numbers; "
        f"line {lines[0].number:,} is {quote_line(lines[0].text)}"
    )


def looks_like_vectors(head: bytes, whole: bool) -> bool:
    """Return whether a file of unknown kind should go to the vector reader, even to be refused."""
    if _HEADER.match(head) or any(re.match(signature, head) for signature in _FOREIGN):
        return True
    try:
        layout = _recognise_headerless(head, None, whole)
    except Unreadable:
        return False
    # Rows of integers may well be a corpus of ids.
    return layout.binary or bool(layout.size > 1 and re.search(rb"\d\.\d", head[:10_000]))


def recognise(head: bytes, input_format: str | None, whole: bool) -> Layout:
    """Return the layout of the file that starts with `head`, or is all of it if `whole`."""
    for signature, what in _FOREIGN.items():
        if re.match(signature, head):
            raise Unreadable(f"it is not a word2vec file but {what}")
    if input_format == "glove" or not (header := _HEADER.match(head)):
        return _recognise_headerless(head, input_format, whole)
    rows, size = int(header[1]), int(header[2])
    if not 0 < size <= _MAX_HEADER_SIZE:
        raise Unreadable(f"its header gives each vector {size:,} numbers")
    lines = _first_lines(head, header.end(), whole)
    parses = 2 * sum(line.size >= size for line in lines) > len(lines)
    binary = input_format == "binary" or not (input_format or parses or _looks_like_text(head))
    found = _majority_size(lines)
    if not binary and len(lines) > 1 and {line.size for line in lines} == {found} - {0, size}:
        raise Unreadable(
            f"its header promises {size:,} numbers a row, but it has {found:,} "
            f"after the word; line {lines[0].number:,} is {quote_line(lines[0].text)}"
        )
    return Layout(binary, rows, size, header[0])
