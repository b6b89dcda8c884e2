"""Telling a quoted value with line breaks from several rows between two stray quotation marks."""

import re
from collections.abc import Sequence

from fw2v.sources.tables.header import NUMERIC, Header

Record = Sequence[str | None]

# A column of one of the first three kinds also admits those before it.
_NUMBER, _WORD, _TEXT, _EMPTY, _INDENTED = range(5)


def _kind(cell: str) -> int:
    if not cell or cell[0] == " ":
        return _INDENTED if cell else _EMPTY
    return _NUMBER if re.fullmatch(NUMERIC, cell) else _TEXT if " " in cell else _WORD


def _kinds_admitted(header: Header, record: Sequence[str], column: int) -> set[int]:
    rows = [record, *(row for row in header.below if len(row) == len(record))]
    kinds = {_kind(row[column]) for row in rows}
    return kinds | set(range(max(kinds & {_NUMBER, _WORD, _TEXT}, default=0)))


def could_be_rows(record: Record, header: Header) -> bool:
    """Return whether the lines of `record` would pass for rows if its quotation marks were text.

    The first and the last must have the table's width, and cells like the others of their columns.
    """
    cells, mark = [cell or "" for cell in record], header.delimiter
    quoted = next(at for at, cell in enumerate(cells) if "\n" in cell)
    lines = [line.split(mark) for line in mark.join(cells).split("\n")]
    if len(lines[-1]) > quoted > 0 and lines[-1][quoted].startswith(" "):  # as after prose's commas
        return False
    between = [line for line in lines[1:-1] if any(line)]
    if 2 * sum(len(line) >= len(cells) for line in between) < len(between):
        return False
    ends, others = (lines[0], lines[-1]), set(range(len(cells))) - {quoted}
    return all(len(line) == len(cells) for line in ends) and all(
        _kind(line[at]) in _kinds_admitted(header, cells, at) for line in ends for at in others
    )
