"""Telling a quoted value with line breaks from several rows between two stray quotation marks."""

import enum
import re
from collections.abc import Sequence

from fw2v.sources.tables.header import NUMERIC, Header

Record = Sequence[str | None]


class _Kind(enum.Enum):
    """What a cell looks like."""

    NUMBER = enum.auto()
    WORD = enum.auto()
    TEXT = enum.auto()
    EMPTY = enum.auto()
    INDENTED = enum.auto()


def _kind(cell: str) -> _Kind:
    if not cell:
        return _Kind.EMPTY
    if cell.startswith(" "):
        return _Kind.INDENTED
    if re.fullmatch(NUMERIC, cell):
        return _Kind.NUMBER
    return _Kind.TEXT if " " in cell else _Kind.WORD


def _kinds_admitted(header: Header, cells: Sequence[str], column: int) -> set[_Kind]:
    """Return the kinds of cell that suit a column, by the row `cells` and the first rows."""
    kinds = {_kind(row[column]) for row in [cells, *header.rows_of_its_width]}
    # A column of texts may also hold single words, and a column of words may hold numbers.
    if _Kind.TEXT in kinds:
        kinds.add(_Kind.WORD)
    if _Kind.WORD in kinds:
        kinds.add(_Kind.NUMBER)
    return kinds


def could_be_rows(record: Record, header: Header) -> bool:
    """Return whether the lines of `record` would pass for rows if its quotation marks were text.

    The first and the last must have the table's width, and cells like the others of their columns.

    :param record: The cells of a row under `header`, at least one of which holds a line break.
    :param header: The table's header.
    """
    cells = [cell or "" for cell in record]
    width = len(cells)
    quoted_column = next(at for at, cell in enumerate(cells) if "\n" in cell)
    lines = header.delimiter.join(cells).split("\n")
    first_row, *middle_rows, last_row = [line.split(header.delimiter) for line in lines]
    if len(first_row) != width or len(last_row) != width:
        return False
    # A space after the delimiter suggests a comma in prose.
    if quoted_column > 0 and last_row[quoted_column].startswith(" "):
        return False
    filled_rows = [row for row in middle_rows if any(row)]
    wide_count = sum(len(row) >= width for row in filled_rows)
    if 2 * wide_count < len(filled_rows):
        return False
    return all(
        {_kind(first_row[column]), _kind(last_row[column])}
        <= _kinds_admitted(header, cells, column)
        for column in range(width)
        if column != quoted_column
    )
