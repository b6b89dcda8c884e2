"""Finding the header of a delimited file, and a wanted column among a table's names."""

import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fw2v.errors import Fw2vError
from fw2v.system.streams import examples
from fw2v.tokens.cells import split_rows

PARQUET_START = b"PAR1"
JSON_START = re.compile(rb"(?:(?:#|//|```).*\n)?\s*(?:\[\s*)?\{\s*[\"}]")
# This stands for the delimiter of a lone column, whose text may hold any of the usual ones.
NO_DELIMITER = "\x1f"
NUMERIC = r"[-+]?\d[-+\d.,:/ TZ]*"  # A number, a date or a time.
COLUMNS_LISTED = 40  # A message lists at most this many of a table's columns.

_DELIMITERS = ",\t;|"
_ROWS_SEARCHED = 50
# A header is evident only this near the top, and if more than this share of rows have its width.
_LAST_EVIDENT_LINE = 5
_EVIDENT_SHARE = 0.9
# A heading is empty, or has up to four words and starts with a letter or an underscore.
_HEADING = re.compile(r"(?:[^\W\d][\w.:/()#%-]*(?: [\w.:/()#%-]+){0,3})?")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the positions of the name `wanted`, or else of those that differ only in case."""
    exact = [at for at, name in enumerate(names) if name == wanted]
    if exact:
        return exact
    folded = _folded(wanted)
    return [at for at, name in enumerate(names) if _folded(name) == folded]


def position(wanted: str, names: Sequence[str], table: str, advice: str = "") -> int:
    """Return the position of the one column that `wanted` can mean, or refuse the table.

    :param wanted: The name that the user gave.
    :param names: The names of the table's columns.
    :param table: What a refusal calls the table.
    :param advice: Any sentences to end a refusal with, after a space.
    """
    positions = matches(wanted, names)
    if len(positions) != 1:
        fault = "more than one column" if positions else "no column"
        ellipsis = ", ..." if len(names) > COLUMNS_LISTED else ""
        raise Fw2vError(
            f"{table} has {fault} {examples([wanted])}. "
            f"Its columns are: {examples(names, COLUMNS_LISTED)}{ellipsis}.{advice}"
        )
    return positions[0]


def _is_numeric(cell: str) -> bool:
    return bool(re.fullmatch(NUMERIC, cell))


@dataclass(frozen=True)
class Header:
    """A row as one delimiter splits it, with the evidence on whether it heads a table."""

    names: list[str]
    delimiter: str
    first_line: int  # Lines are counted from 1.
    last_line: int
    below: Sequence[list[str]] = ()  # The cells of the next few rows.
    set_apart: bool = False  # It has a blank line above it, and none below.
    padded: bool = False  # It has a space after a delimiter, as prose has.
    is_quoted: bool = False  # It starts and ends with a quotation mark, as if all text is quoted.
    advice: str = ""  # This is for a user who asks for a column that is not among `names`.

    @property
    def filled(self) -> int:
        """The number of its cells that are not empty."""
        return sum(map(bool, self.names))

    @property
    def rows_of_its_width(self) -> list[list[str]]:
        """Those of the rows below that have as many cells as it has."""
        return [row for row in self.below if len(row) == len(self.names)]

    @property
    def fits(self) -> bool:
        """Whether it has several cells, and at least half of the rows below have as many."""
        if len(self.names) < 2 or not self.below:
            return False
        return 2 * len(self.rows_of_its_width) >= len(self.below)

    @property
    def is_uniform(self) -> bool:
        """Whether all the rows below have as many cells as it has."""
        return len(self.rows_of_its_width) == len(self.below)

    @property
    def is_remark(self) -> bool:
        """Whether it is a comment, or the line by which Excel names the delimiter."""
        return self.names[0].startswith(("#", "sep="))

    def heads_numbers(self) -> bool:
        """Return whether it has a word above a column of numbers, as no row of data has."""
        for name, *column in zip(self.names, *self.rows_of_its_width, strict=True):
            cells = [cell for cell in column if cell]
            if name and cells and not _is_numeric(name) and all(map(_is_numeric, cells)):
                return True
        return False

    def is_evident(self, is_named_as_table: bool) -> bool:
        """Return whether its cells are headings, which no line of prose or tokens would pass for.

        :param is_named_as_table: Whether the file's name ends as a table's does, as in `.csv`.
        """
        rows = self.rows_of_its_width
        is_regular = self.fits and len(rows) > _EVIDENT_SHARE * len(self.below)
        if not is_regular or self.first_line > _LAST_EVIDENT_LINE:
            return False
        are_distinct = len(set(self.names)) == len(self.names)
        if not are_distinct or not all(map(_HEADING.fullmatch, self.names)):
            return False
        columns = list(zip(*rows, strict=True))
        if any(name and name in column for name, column in zip(self.names, columns, strict=True)):
            return False
        if is_named_as_table and self.delimiter != "\t":
            return True
        if self.padded and not is_named_as_table:
            return False
        return self._heads_text(columns) or self.heads_numbers()

    def _heads_text(self, columns: Sequence[Sequence[str]]) -> bool:
        """Return whether the cells of some column average over two words more than any name has."""
        most_words_in_a_name = max(len(name.split()) for name in self.names)
        mean_words = (sum(len(cell.split()) for cell in cells) / len(cells) for cells in columns)
        return max(mean_words) > most_words_in_a_name + 2

    def could_head(self, row: "Header") -> bool:
        """Return whether this may be the header of a table in which `row` is data."""
        has_unnamed_index = not self.names[0]
        column_count = self.filled + 1 if has_unnamed_index else self.filled
        return (
            self.first_line < row.first_line
            and self.fits
            and not self.is_remark
            and (self.filled > 1 or has_unnamed_index)
            and (column_count >= row.filled or self.delimiter != row.delimiter)
        )

    def surely_heads(self, row: "Header") -> bool:
        """Return whether this could head `row`, and heads numbers or names three full columns."""
        is_alike = self.delimiter == row.delimiter and len(self.names) == len(row.names)
        if not is_alike or not self.could_head(row):
            return False
        is_full = self.filled == len(self.names) and self.filled > 2
        return self.heads_numbers() or (is_full and not row.heads_numbers())


def _first_rows(head: bytes, delimiter: str) -> Iterator[Header]:
    """Yield each of the first rows that is not blank, as a candidate for the header."""
    lines = (line.decode(errors="replace") for line in io.BytesIO(head))
    searched = itertools.islice(split_rows(lines, delimiter), _ROWS_SEARCHED)
    rows = [row for row in searched if any(row.cells)]
    if not rows:
        return
    raw_lines = head.split(b"\n", rows[-1].first_line)
    for at, row in enumerate(rows):
        rows_below = rows[at + 1 :]
        has_blank_above = at > 0 and rows[at - 1].last_line + 1 < row.first_line
        has_row_next = bool(rows_below) and rows_below[0].first_line == row.last_line + 1
        line = raw_lines[row.first_line - 1].decode(errors="replace").strip()
        yield Header(
            names=row.cells,
            delimiter=delimiter,
            first_line=row.first_line,
            last_line=row.last_line,
            below=[below.cells for below in rows_below],
            set_apart=has_blank_above and has_row_next,
            padded=f"{delimiter} " in line,
            is_quoted=line.startswith('"') and line.endswith('"'),
        )


def _candidates(head: bytes) -> list[Header]:
    """Return the first rows under each delimiter, from the top and the widest first."""
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in head] or [","]
    delimiters.append(NO_DELIMITER)
    rows = (row for delimiter in delimiters for row in _first_rows(head, delimiter))
    return sorted(rows, key=lambda row: (row.first_line, -len(row.names)))


def _named_header(rows: list[Header], wanted: Sequence[str], table: str) -> Header | None:
    """Return the row that names `wanted[0]` and that lies under nothing but titles, if any."""

    def may_be_data(row: Header) -> bool:
        return any(other.could_head(row) for other in rows)

    naming_rows = [row for row in rows if matches(wanted[0], row.names)]
    wide_rows = [row for row in naming_rows if any(row.names[1:])]
    top_line = min((row.first_line for row in rows if not row.is_remark), default=0)
    # A row of one cell is the header of a lone column, or else a title.
    lone_rows = [
        row
        for row in naming_rows
        if not any(row.names[1:]) and (row.first_line == top_line or row.set_apart)
    ]
    for row in sorted(wide_rows, key=lambda row: not row.fits):
        if len(wanted) > 1 and all(matches(name, row.names) for name in wanted):
            return row
        stands_out = row.fits and (row.set_apart or row.heads_numbers())
        if stands_out and not any(other.surely_heads(row) for other in rows):
            return row
        if may_be_data(row):
            continue
        rivals = [other for other in lone_rows + wide_rows if other.first_line < row.first_line]
        if not rivals or (row.fits and len(rivals[0].names) == len(row.names)):
            return row
        if row.fits and not row.padded:
            raise Fw2vError(
                f"The header of {table} could be line {rivals[0].first_line} or line "
                f"{row.first_line}, as both name {examples(wanted[:1])}. If the first is a title, "
                "remove it or put a blank line after it."
            )
    return next((row for row in lone_rows if not may_be_data(row)), None)


def _likeliest_header(rows: list[Header]) -> Header:
    """Return the first row that looks like a header, whatever its names are."""
    if not rows:
        return Header(names=[], delimiter=NO_DELIMITER, first_line=0, last_line=0)
    fitting = [row for row in rows if row.fits and row.filled > 1 and not row.is_remark]
    nearly_full = [row for row in fitting if row.filled >= len(row.names) - 1]
    return (nearly_full or fitting or rows)[0]


def _advice_on(wanted: str, rows: list[Header]) -> str:
    """Return a hint about the first row that names `wanted` but was taken for data, if any."""
    for row in rows:
        if matches(wanted, row.names):
            return (
                f" Line {row.first_line} has that name, but seems to be data. If it is the "
                "header, remove the lines above it, or put a blank line after them."
            )
    return ""


def find_header(head: bytes, wanted: Sequence[str], table: str) -> Header:
    """Return the header of a delimited file, whether or not it names the wanted columns.

    :param head: The start of the file, in UTF-8 and with LF for line ends.
    :param wanted: Any names that the user gave. They help to tell the header from a title.
    :param table: What a refusal calls the file.
    """
    rows = _candidates(head)
    header = _named_header(rows, wanted, table) if wanted else None
    if header is None:
        header = _likeliest_header(rows)
        if wanted:
            header = replace(header, advice=_advice_on(wanted[0], rows))
    if len(header.names) < 2:
        return replace(header, delimiter=NO_DELIMITER)
    return header
