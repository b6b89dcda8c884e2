"""Finding the header of a delimited file, and a wanted column among a table's names."""

import contextlib
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fw2v.errors import Fw2vError
from fw2v.system.streams import examples

PARQUET_START = b"PAR1"
JSON_START = re.compile(rb"(?:(?:#|//|```).*\n)?\s*(?:\[\s*)?\{\s*[\"}]")
NO_DELIMITER = "\x1f"  # for a lone column, whose text may hold any of the others
NUMERIC = r"[-+]?\d[-+\d.,:/ TZ]*"  # a number, a date or a time

_DELIMITERS = ",\t;|"
_ROWS_SEARCHED, _TITLE_LINES = 50, 5
_HEADING = re.compile(r"(?:[^\W\d][\w.:/()#%-]*(?: [\w.:/()#%-]+){0,3})?")
COLUMNS_LISTED = 40


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the positions of the name `wanted`, or else of those that differ only in case."""
    exact, folded = [at for at, name in enumerate(names) if name == wanted], _folded(wanted)
    return exact or [at for at, name in enumerate(names) if _folded(name) == folded]


def position(wanted: str, names: Sequence[str], table: str, advice: str = "") -> int:
    """Return the position of the one column that `wanted` can mean, or refuse the `table`."""
    if len(found := matches(wanted, names)) != 1:
        fault = "more than one column" if found else "no column"
        more = ", ..." * (len(names) > COLUMNS_LISTED)
        raise Fw2vError(
            f"{table} has {fault} {examples([wanted])}. "
            f"Its columns are: {examples(names, COLUMNS_LISTED)}{more}.{advice}"
        )
    return found[0]


@dataclass(frozen=True)
class Header:
    """A row as one delimiter splits it, with the evidence on whether it heads a table."""

    names: list[str]
    delimiter: str
    first_line: int
    last_line: int
    below: Sequence[list[str]] = ()  # the next few rows
    set_apart: bool = False  # by a blank line above it, and none below
    padded: bool = False  # with a space after a delimiter, as prose has
    is_quoted: bool = False  # as by a writer that quotes all text
    advice: str = ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    @property
    def fits(self) -> bool:
        """Whether it has several cells, and most of the rows below have as many."""
        alike = sum(len(row) == len(self.names) for row in self.below)
        return len(self.names) > 1 and 2 * alike >= len(self.below) > 0

    @property
    def is_uniform(self) -> bool:
        return all(len(row) == len(self.names) for row in self.below)

    @property
    def is_remark(self) -> bool:
        return self.names[0].startswith(("#", "sep="))

    def heads_numbers(self) -> bool:
        """Whether one of its cells is a word above a column of numbers, as no data row's is."""
        rows = [row for row in self.below if len(row) == len(self.names)]
        for name, *cells in zip(self.names, *rows, strict=True):
            numeric = [bool(re.fullmatch(NUMERIC, cell)) for cell in (name, *cells) if cell]
            if name and len(numeric) > 1 and not numeric[0] and all(numeric[1:]):
                return True
        return False

    def is_evident(self, is_named_as_table: bool) -> bool:
        """Whether its cells are headings, which no line of prose or of tokens would pass for."""
        rows, names = [row for row in self.below if len(row) == len(self.names)], set(self.names)
        if not (
            self.fits and self.first_line <= _TITLE_LINES and len(rows) > 0.9 * len(self.below)
        ):
            return False
        if len(names) < len(self.names) or not all(map(_HEADING.fullmatch, self.names)):
            return False
        columns = list(zip(*rows, strict=True))
        if any(name in column for name, column in zip(self.names, columns, strict=True) if name):
            return False
        words = max(sum(len(cell.split()) for cell in column) / len(rows) for column in columns)
        heads_text = words > 2 + max(len(name.split()) for name in names)
        if self.delimiter != "\t" and is_named_as_table:
            return True
        return (heads_text or self.heads_numbers()) and (is_named_as_table or not self.padded)

    def could_head(self, row: "Header") -> bool:
        """Whether this may be the header of a table in which `row` is data."""
        fuller = self.filled + (not self.names[0]) >= row.filled  # an index may have no name
        return (
            self.first_line < row.first_line
            and self.fits
            and not self.is_remark
            and (self.filled > 1 or not self.names[0])
            and (fuller or self.delimiter != row.delimiter)
        )

    def surely_heads(self, row: "Header") -> bool:
        """Whether this heads numbers, or fills as many as three columns, all the way to `row`."""
        alike = self.delimiter == row.delimiter and len(self.names) == len(row.names)
        is_full = self.filled == len(self.names) > 2 and not row.heads_numbers()
        return alike and self.could_head(row) and (self.heads_numbers() or is_full)


def _first_rows(head: bytes, delimiter: str) -> Iterator[Header]:
    lines: list[str] = []

    def decoded() -> Iterator[str]:
        for line in io.BytesIO(head):
            lines.append(line.decode(errors="replace"))
            yield lines[-1]

    reader = csv.reader(decoded(), delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    with contextlib.suppress(csv.Error):  # a cell too long for a heading ends the search
        for cells in itertools.islice(reader, _ROWS_SEARCHED):
            if any(names := [cell.strip() for cell in cells]):
                rows.append((names, done + 1, reader.line_num))
            done = reader.line_num
    for at, (names, first, last) in enumerate(rows):
        blank_above = at > 0 and rows[at - 1][2] + 1 < first
        joined_below = at + 1 < len(rows) and rows[at + 1][1] == last + 1
        below = [row[0] for row in rows[at + 1 :]]
        line = lines[first - 1].strip()
        signs = blank_above and joined_below, f"{delimiter} " in line, line[0] + line[-1] == '""'
        yield Header(names, delimiter, first, last, below, *signs)


def _candidates(head: bytes) -> list[Header]:
    """Return the first rows under each delimiter, from the top and the widest first."""
    present = [mark for mark in _DELIMITERS if mark.encode() in head] or _DELIMITERS[:1]
    rows = (row for mark in [*present, NO_DELIMITER] for row in _first_rows(head, mark))
    return sorted(rows, key=lambda row: (row.first_line, -len(row.names)))


def _named_header(rows: list[Header], wanted: Sequence[str], table: str) -> Header | None:
    """Return the row that names `wanted[0]` and that lies under nothing but titles, if any."""
    named = [row for row in rows if matches(wanted[0], row.names)]
    top = min((row.first_line for row in rows if not row.is_remark), default=0)
    alone = [row for row in named if not any(row.names[1:])]  # a lone column, or a title
    alone = [row for row in alone if row.first_line == top or row.set_apart]
    wide = [row for row in named if any(row.names[1:])]
    for row in sorted(wide, key=lambda row: not row.fits):
        names_all = len(wanted) > 1 and all(matches(name, row.names) for name in wanted)
        stands_out = row.fits and (row.set_apart or row.heads_numbers())
        if names_all or (stands_out and not any(other.surely_heads(row) for other in rows)):
            return row
        if any(other.could_head(row) for other in rows):
            continue
        above = [other for other in alone + wide if other.first_line < row.first_line]
        if not above or (row.fits and len(above[0].names) == len(row.names)):
            return row
        if row.fits and not row.padded:
            raise Fw2vError(
                f"The header of {table} could be line {above[0].first_line} or line "
                f"{row.first_line}, as both name {examples(wanted[:1])}. If the first is a title, "
                "remove it or put a blank line after it."
            )
    return next((row for row in alone if not any(o.could_head(row) for o in rows)), None)


def find_header(head: bytes, wanted: Sequence[str], table: str) -> Header:
    """Return the header in `head`, the start of `table`, whether or not it names `wanted`."""
    rows = _candidates(head)
    header = _named_header(rows, wanted, table) if wanted else None
    if header is None:
        fitting = [row for row in rows if row.fits and row.filled > 1 and not row.is_remark]
        fullest = [row for row in fitting if row.filled >= len(row.names) - 1]
        header = next(iter(fullest or fitting or rows), Header([], NO_DELIMITER, 0, 0))
        if later := [row for row in rows if wanted and matches(wanted[0], row.names)]:
            advice = (
                f" Line {later[0].first_line} has that name, but seems to be data. If it is the "
                "header, remove the lines above it, or put a blank line after them."
            )
            header = replace(header, advice=advice)
    return header if len(header.names) > 1 else replace(header, delimiter=NO_DELIMITER)
