"""Reading a file of edges: white space quickly, and any other table through the table reader."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.errors import Fw2vError, needing_extra
from fw2v.settings.text import TextSettings
from fw2v.sources.files import as_utf8, without_nul
from fw2v.sources.graph import layout
from fw2v.sources.graph.edges import Edges, Places, edges_of_cells
from fw2v.sources.graph.spaced import spaced_edges, without_remarks
from fw2v.sources.tables.cleaning import plain_lines
from fw2v.sources.tables.header import JSON_START, PARQUET_START, find_header, matches
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, read_pieces
from fw2v.tokens.cells import split_rows
from fw2v.tokens.text_rules import Columns

_PIECE_BYTES = 1 << 20
_LONGEST_LINE = 1 << 24  # Bytes.
# The layout is judged by no more of a file than this.
_LINES_SAMPLED = 200
_BYTES_SAMPLED = 100_000

# Between delimiters an id may hold spaces, or start with # as a hashtag does.
_REMARK_IN_TABLE = re.compile(rb"(?m)^[#%]+(?:[ \t].*)?$")
_LEADING_REMARKS = re.compile(rb"(?:[ \t]*(?:[#%].*)?\n)*")
_LINE_OF_CELLS = re.compile(rb"(?m)^[ \t]*[^#%\s].*")
_MATRIX_MARKET = re.compile(rb"(?i)%%MatrixMarket.*\n(?:[ \t]*(?:%.*)?\n)*(?P<sizes>.*)")


def _whole_lines(pieces: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Cut the text again, so that every piece ends with a line end."""
    pending = b""
    for piece in pieces:
        lines, line_end, pending = (pending + piece).rpartition(b"\n")
        if len(pending) > _LONGEST_LINE:
            raise Fw2vError(
                f"{name} has a line of over {_LONGEST_LINE >> 20} MB, which is no edge."
            )
        if line_end:
            yield lines + line_end
    yield pending + b"\n"


def _sample(head: bytes) -> list[str]:
    """Return the first whole lines that are neither blank nor remarks."""
    text = without_remarks(head[:_BYTES_SAMPLED]).decode(errors="replace")
    *lines, _unfinished = text.split("\n")
    return [line for line in lines if line.strip()][:_LINES_SAMPLED]


def _take_head(pieces: Iterator[bytes]) -> bytes:
    """Take whole pieces until they hold a full sample, or there are no more."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= _PIECE_BYTES or len(_sample(head)) >= _LINES_SAMPLED:
            break
    return head


def _without_matrix_sizes(head: bytes) -> bytes:
    """Blank the first line of numbers in a Matrix Market file, which gives sizes and no edge."""
    match = _MATRIX_MARKET.match(head)
    if not match:
        return head
    return head[: match.start("sizes")] + head[match.end("sizes") :]


def _without_leading_remarks(head: bytes) -> bytes:
    """Blank the remarks at the top, so that the other lines keep their numbers."""
    remarks = _LEADING_REMARKS.match(head)
    assert remarks  # The pattern also matches no text at all.
    return b"\n" * remarks[0].count(b"\n") + head[remarks.end() :]


def _table_edges(
    content: Iterable[bytes], name: str, wanted: Columns, threads: int
) -> Iterator[Edges]:
    """Yield the edges of Parquet, JSON or delimited text with a header, as DuckDB reads them."""
    with needing_extra("tables", "A table of edges"):
        from fw2v.sources.tables.edge_rows import read_cells

    choose_columns = functools.partial(layout.named_columns, wanted=wanted, table=name)
    edges_done = 0
    with readable_copy(content, name) as copy:
        try:
            for batch in read_cells(copy, choose_columns, threads):
                rows = list(filter(any, batch))
                if not rows:
                    continue
                nodes = [node for row in rows for node in row[:2]]
                weights = [row[2] for row in rows] if len(rows[0]) > 2 else None
                numbers = edges_done + 1 + np.arange(len(rows))
                places = Places(unit="Edge", numbers=numbers, origin=name)
                yield edges_of_cells(nodes, weights, places)
                edges_done += len(rows)
        except Fw2vError as error:
            # The table reader knows only the temporary copy, which means nothing to the user.
            raise type(error)(str(error).replace(copy, name)) from None


def _with_header(head: bytes, delimiter: str, name: str, wanted: Columns) -> tuple[bytes, Columns]:
    """Put a header above delimited edges that lack one, and return the columns to read by it."""
    rows = [row.cells for row in split_rows(_sample(head), delimiter) if any(row.cells)]
    width = len(rows[0]) if rows else 0
    has_trailing_delimiter = not any(row[-1] for row in rows)
    filled_width = width - 1 if has_trailing_delimiter else width
    has_weights = len(layout.unnamed_columns(filled_width, wanted, name)) > 2

    names = ["source", "target"]
    if width > 2:
        names.append("weight")
    names += [f"column{at}" for at in range(3, width)]
    # The header takes the place of a blank first line, so that the others keep their numbers.
    head = delimiter.join(names).encode() + b"\n" + head.removeprefix(b"\n")
    return head, Columns(fields=("source", "target"), weight="weight" if has_weights else None)


def _as_table(
    head: bytes, rest: Iterable[bytes], delimiter: str, name: str, wanted: Columns
) -> tuple[Iterator[bytes], Columns]:
    """Return delimited edges without remarks and with a header, and the columns to read."""
    head = _REMARK_IN_TABLE.sub(b"", _without_leading_remarks(head))
    rest = (_REMARK_IN_TABLE.sub(b"", piece) for piece in rest)
    header = find_header(head, wanted.fields, name)
    if not wanted.fields and not layout.is_header(header.names, header.below):
        head, wanted = _with_header(head, delimiter, name, wanted)
    return itertools.chain([head], rest), wanted


def _listed_edges(
    pieces: Iterator[bytes], name: str, wanted: Columns, threads: int
) -> Iterator[Edges]:
    """Yield the edges of a text that has one on each line. Its `pieces` are whole lines."""
    head = _without_matrix_sizes(_take_head(pieces))
    lines = _sample(head)
    if not lines:
        return
    delimiter = layout.find_delimiter(lines)
    rows = [row.cells for row in split_rows(lines, delimiter)]
    first_row, *rows_below = rows
    # Without empty or quoted cells, tabs can be read as quickly as any white space.
    has_plain_tabs = (
        delimiter == "\t"
        and len(first_row) > 1
        and all(cell for row in rows for cell in row)
        and b'"' not in head
    )
    if delimiter and not has_plain_tabs:
        table, wanted = _as_table(head, pieces, delimiter=delimiter, name=name, wanted=wanted)
        yield from _table_edges(table, name, wanted, threads)
        return

    names_a_field = wanted.fields and matches(wanted.fields[0], first_row)
    if names_a_field or layout.is_header(first_row, rows_below):
        columns = layout.named_columns(first_row, wanted, name)
        head = _LINE_OF_CELLS.sub(b"", head, count=1)
    else:
        columns = layout.unnamed_columns(len(first_row), wanted, name)
    yield from spaced_edges(
        itertools.chain([head], pieces),
        name,
        width=max(len(first_row), 2),
        columns=columns,
        has_tabs=has_plain_tabs,
    )


def read_edges(path: str, wanted: Columns, settings: TextSettings) -> Iterator[Edges]:
    """Yield the edges of one file, from the `wanted` columns or else those that it suggests."""
    name = input_name(path)
    with contextlib.closing(read_pieces(path, _PIECE_BYTES)) as pieces:
        start = next(pieces, b"")
        content = itertools.chain([start], pieces)
        if start.startswith(PARQUET_START):
            yield from _table_edges(content, name, wanted, settings.threads)
            return
        text = plain_lines(without_nul(as_utf8(content, path, settings.encoding), path))
        # Two pieces are taken, as `plain_lines` holds back the last line of the first.
        head = next(text, b"") + next(text, b"")
        text = itertools.chain([head], text)
        if JSON_START.match(head):
            yield from _table_edges(text, name, wanted, settings.threads)
        else:
            yield from _listed_edges(_whole_lines(text, name), name, wanted, settings.threads)
