"""Recognition of a vector file's layout from its first bytes.

The vector size comes from the header, or else from how many numbers most lines end in.
"""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from fw2v.settings.models import MAX_SIZE

FLOAT_BYTES = 4  # of each number in a binary row

_MAX_HEADER_SIZE = 1 << 20  # the most numbers that a header may give each vector
_BINARY_ROWS_SAMPLED = 30
_LINES_SAMPLED = 50
_BYTES_SEARCHED_FOR_DECIMALS = 10_000
_CHARACTERS_QUOTED = 60
_REPLACEMENT_CHARACTER = "\ufffd"

_BINARY_WORD = re.compile(rb"\n?([^\x00- ]{1,1000}) ")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n|\n|\r|\Z)")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\n|\r|\Z)")
_DECIMAL = re.compile(rb"\d\.\d")
_COMMA_BETWEEN_DIGITS = re.compile(rb"\d, ?-?\d")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# The signatures of files that are mistaken for vectors, with what a refusal says of each.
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
    """How a file of vectors is laid out."""

    binary: bool
    rows: int | None  # None without a header
    size: int
    header: bytes  # all that comes before the first row
    skipped: Sequence[int] = ()  # the lines of `header` that were not understood


class _Line(NamedTuple):
    number: int
    start: int  # its offset in the file
    text: bytes
    size: int  # how many numbers end it


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def trailing_numbers(line: bytes) -> int:
    """Count the numbers that end a line. The first field is always a word."""
    after_word = line.split()[1:]
    return len(list(itertools.takewhile(_is_number, reversed(after_word))))


def quote_line(line: bytes) -> str:
    """Quote the start of a faulty line for a message, with a likely cause."""
    quoted = repr(line.strip().decode(errors="replace")[:_CHARACTERS_QUOTED])
    if _COMMA_BETWEEN_DIGITS.search(line):
        return f"{quoted} (commas can neither separate numbers nor mark decimals)"
    return quoted


def _looks_like_text(head: bytes) -> bool:
    if _CONTROL_BYTE.search(head):
        return False
    # The last character is left out, as the head may end in the middle of it.
    return _REPLACEMENT_CHARACTER not in head.decode(errors="replace")[:-1]


def _is_end(head: bytes, at: int) -> bool:
    """Return whether nothing but a last newline is left of `head` at `at`."""
    return at == len(head) or (at == len(head) - 1 and head.endswith(b"\n"))


def _fits_binary(head: bytes, size: int, whole: bool) -> bool:
    """Return whether a word comes after every `size` floats, as in binary rows of that size."""
    at = 0
    for row in range(_BINARY_ROWS_SAMPLED):
        if whole and row > 1 and _is_end(head, at):
            break
        word = _BINARY_WORD.match(head, at)
        if not word or _REPLACEMENT_CHARACTER in word[1].decode(errors="replace"):
            return False
        at = word.end() + FLOAT_BYTES * size
    return True


def _sample_lines(head: bytes, start: int, whole: bool) -> list[_Line]:
    """Return the first few lines that are not blank, from the offset `start` on."""
    lines: list[_Line] = []
    first_number = 1 + len(head[:start].splitlines())
    for number, match in enumerate(_LINE.finditer(head, start), first_number):
        text = match[0]
        may_be_cut_short = not whole and match.end() == len(head)
        if may_be_cut_short or not text.strip():
            continue
        lines.append(_Line(number, start=match.start(), text=text, size=trailing_numbers(text)))
        if len(lines) == _LINES_SAMPLED:
            break
    return lines


def _majority_size(lines: list[_Line]) -> int:
    """Return the vector size that at least half of the lines have, or else 0."""
    sizes = [line.size for line in lines]
    return min((size for size in sizes if size and 2 * sizes.count(size) >= len(sizes)), default=0)


def _is_index_heading(line: _Line, row: _Line) -> bool:
    """Return whether `line` is a heading like pandas's 0 1 2, above a `row` of decimals."""
    if row.size <= 2 or b"." not in row.text:
        return False
    counting = [b"%d" % column for column in range(row.size + 1)]
    from_zero = counting[:-1]
    from_one = counting[1:]
    return line.text.split()[-row.size :] in (from_zero, from_one)


def _lacks_words(rows: list[_Line]) -> bool:
    """Return whether the first column has fractions, which are coordinates and not ids."""
    first_column = [row.text.split()[0] for row in rows]
    if not all(map(_is_number, first_column)):
        return False
    return any(0 < abs(float(field)) < 1 for field in first_column)


def _count_titles(lines: list[_Line], size: int) -> int:
    """Count the lines above the first row of `size` numbers."""
    last = max(index for index, line in enumerate(lines) if line.size == size)
    for index, line in enumerate(lines[:last]):
        if line.size >= size and not _is_index_heading(line, row=lines[last]):
            return index
    return last


def _headerless_text(head: bytes, lines: list[_Line], size: int) -> Layout:
    """Return the layout of text without a header, skipping any title above the first row."""
    title_count = _count_titles(lines, size)
    titles = lines[:title_count]
    rows = lines[title_count:]
    if _lacks_words(rows):
        raise Unreadable(
            f"line {rows[0].number:,} starts with a number and not a word, as do those after it. "
            "Put each word before its numbers; if these are words, add a first line ROWS SIZE"
        )
    return Layout(
        binary=False,
        rows=None,
        size=size,
        header=head[: rows[0].start],
        skipped=[title.number for title in titles],
    )


def _may_be_binary(head: bytes, input_format: str | None) -> bool:
    if input_format:
        return input_format == "binary"
    return not _looks_like_text(head)


def _recognise_headerless(head: bytes, input_format: str | None, whole: bool) -> Layout:
    lines = _sample_lines(head, start=0, whole=whole)
    if not lines:
        raise Unreadable("it holds no vectors")
    text_size = _majority_size(lines)
    if text_size and input_format != "binary":
        return _headerless_text(head, lines, text_size)
    if _may_be_binary(head, input_format):
        for size in range(1, MAX_SIZE + 1):
            if _fits_binary(head, size, whole):
                return Layout(binary=True, rows=None, size=size, header=b"")
    raise Unreadable(
        "it is not a word2vec or GloVe file, as its lines do not end in one count of numbers; "
        f"line {lines[0].number:,} is {quote_line(lines[0].text)}"
    )


def _check_promised_size(lines: list[_Line], size: int) -> None:
    """Refuse a header's `size` if the lines of text below it all agree on another."""
    sizes = {line.size for line in lines}
    if len(lines) > 1 and len(sizes) == 1 and lines[0].size not in (0, size):
        raise Unreadable(
            f"its header promises {size:,} numbers a row, but it has {lines[0].size:,} "
            f"after the word; line {lines[0].number:,} is {quote_line(lines[0].text)}"
        )


def looks_like_vectors(head: bytes, whole: bool) -> bool:
    """Return whether a file of unknown kind should go to the vector reader, even to be refused.

    :param head: The file's first bytes.
    :param whole: Whether they are all of it.
    """
    if _HEADER.match(head) or any(re.match(signature, head) for signature in _FOREIGN):
        return True
    try:
        layout = _recognise_headerless(head, input_format=None, whole=whole)
    except Unreadable:
        return False
    if layout.binary:
        return True
    # Rows of integers may well be a corpus of ids.
    return layout.size > 1 and bool(_DECIMAL.search(head[:_BYTES_SEARCHED_FOR_DECIMALS]))


def recognise(head: bytes, input_format: str | None, whole: bool) -> Layout:
    """Return the layout of a file of vectors, or raise `Unreadable`.

    :param head: The file's first bytes.
    :param input_format: "text", "binary" or "glove" if the user has said which, or else None.
    :param whole: Whether `head` is all of the file.
    """
    for signature, description in _FOREIGN.items():
        if re.match(signature, head):
            raise Unreadable(f"it is not a word2vec file but {description}")
    header = _HEADER.match(head)
    if not header or input_format == "glove":
        return _recognise_headerless(head, input_format, whole)

    rows = int(header[1])
    size = int(header[2])
    if not 0 < size <= _MAX_HEADER_SIZE:
        raise Unreadable(f"its header gives each vector {size:,} numbers")
    lines = _sample_lines(head, start=header.end(), whole=whole)
    if input_format:
        binary = input_format == "binary"
    else:
        most_lines_are_rows = 2 * sum(line.size >= size for line in lines) > len(lines)
        binary = not (most_lines_are_rows or _looks_like_text(head))
    if not binary:
        _check_promised_size(lines, size)
    return Layout(binary=binary, rows=rows, size=size, header=header[0])
