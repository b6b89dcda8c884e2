"""Reading a file of edges: white space quickly, and any other table through the table reader."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.errors import Fw2vError, needing_extra
from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.sources.files import as_utf8, without_nul
from fw2v.sources.graph import layout
from fw2v.sources.graph.edges import Edges, Places, checked_weights, edges_of_cells
from fw2v.sources.tables.cleaning import plain_lines
from fw2v.sources.tables.header import JSON_START, PARQUET_START, find_header, matches
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import examples, input_name, read_pieces
from fw2v.tokens.text_rules import Columns

_PIECE_BYTES, _LONGEST_LINE, _LINES_SAMPLED = 1 << 20, 1 << 24, 200
_REMARK = re.compile(rb"(?m)^[ \t]*[#%].*|[ \t][#%][ \t].*")
# Between delimiters an id may hold spaces, or start with # as a hashtag does.
_REMARK_IN_TABLE = re.compile(rb"(?m)^[#%]+(?:[ \t].*)?$")
_LEADING_REMARKS = re.compile(rb"(?:[ \t]*(?:[#%].*)?\n)*")
_MATRIX_MARKET = re.compile(rb"(?i)%%MatrixMarket.*\n(?:[ \t]*(?:%.*)?\n)*(.*)")
_ATTRIBUTES = re.compile(rb"(?m)([ \t])\{(?:.*?'weight': (?:np\.\w+\()?([^,)}]*))?.*\}[ \t]*$")
_IS_SPACE = np.isin(np.arange(256), list(b" \t\n\r\v\f"))


def _whole_lines(pieces: Iterable[bytes], name: str) -> Iterator[bytes]:
    pending = b""
    for piece in pieces:
        lines, end, pending = (pending + piece).rpartition(b"\n")
        if len(pending) > _LONGEST_LINE:
            raise Fw2vError(
                f"{name} has a line of over {_LONGEST_LINE >> 20} MB, which is no edge."
            )
        if end:
            yield lines + end
    yield pending + b"\n"


def _without_remarks(text: bytes) -> bytes:
    """Blank the remarks, and keep only the weight of NetworkX's attributes."""
    if b"#" in text or b"%" in text:
        text = _REMARK.sub(b"", text)
    return _ATTRIBUTES.sub(rb"\1\2", text) if b"{" in text else text


def _cells_by_line(text: bytes) -> np.ndarray:
    octets = np.frombuffer(text, np.uint8)
    is_space = _IS_SPACE[octets]
    cell_ends = np.flatnonzero(is_space[1:] > is_space[:-1])
    return np.diff(np.searchsorted(cell_ends, np.flatnonzero(octets == ord("\n"))), prepend=0)


def _spaced_edges(
    pieces: Iterable[bytes], name: str, width: int, columns: list[int], has_tabs: bool
) -> Iterator[Edges]:
    """Yield the `columns` of lines that have `width` cells between white space, or between tabs."""
    done, has_warned = 0, False
    for piece in pieces:
        text = _without_remarks(piece)
        if has_tabs and b" " in text:
            text = re.sub(rb"(?<=[^\s]) +(?=[^\s])", b"_", text)
        lengths, cells = _cells_by_line(text), text.split()
        if (is_other := (lengths != width) & (lengths > 0)).any():
            at = int(is_other.argmax())
            line = examples([piece.split(b"\n")[at].decode(errors="replace")])
            raise Fw2vError(
                f"Line {done + at + 1:,} of {name}, {line}, has {lengths[at]} cell(s) and not "
                f"{width}. Each line needs a source, a target, and a weight if any line has one."
            )
        nodes = [b""] * (2 * (len(cells) // width) + 1)
        nodes[:-1:2], nodes[1::2] = (cells[at::width] for at in columns[:2])
        listing, weights = b"\n".join(nodes), None
        if not has_warned and re.search(rb"\n[#%]", listing) and re.search(rb"(?m)^[#%]\w", piece):
            log.warning(
                f"Some ids of {name} start with # or %, but a line that does is a remark. "
                "Save the edges as CSV with a header."
            )
            has_warned = True
        if len(columns) > 2:
            places = Places("Line", done + 1 + np.flatnonzero(lengths), name)
            weights = checked_weights(cells[columns[2] :: width], places)
        done += len(lengths)
        if cells:
            yield Edges(listing, weights)


def _table_edges(
    content: Iterable[bytes], name: str, wanted: Columns, settings: TextSettings
) -> Iterator[Edges]:
    with needing_extra("tables", "A table of edges"):
        from fw2v.sources.tables.edge_rows import read_cells

    choose, done = functools.partial(layout.named_columns, wanted=wanted, table=name), 0
    with readable_copy(content, name) as copy:
        try:
            for rows in read_cells(copy, choose, settings.threads):
                if filled := list(filter(any, rows)):
                    nodes = [node for row in filled for node in row[:2]]
                    weights = [row[2] for row in filled] if len(filled[0]) > 2 else None
                    places = Places("Edge", done + 1 + np.arange(len(filled)), name)
                    yield edges_of_cells(nodes, weights, places)
                done += len(filled)
        except Fw2vError as error:
            raise type(error)(str(error).replace(copy, name)) from None


def _sample(head: bytes) -> list[str]:
    lines = _without_remarks(head[:100_000]).decode(errors="replace").split("\n")[:-1]
    return [line for line in lines if line.strip()][:_LINES_SAMPLED]


def _delimited_edges(
    head: bytes,
    rest: Iterable[bytes],
    name: str,
    mark: str,
    wanted: Columns,
    settings: TextSettings,
) -> Iterator[Edges]:
    """Hand a table to the table reader, without its remarks, and with a header if it lacks one."""
    remarks = _LEADING_REMARKS.match(head)[0]  # type: ignore[index]
    head = b"\n" * remarks.count(b"\n") + head[len(remarks) :]
    pieces = (_REMARK_IN_TABLE.sub(b"", piece) for piece in itertools.chain([head], rest))
    head = next(pieces)
    header = find_header(head, wanted.fields, name)
    is_named = bool(wanted.fields and matches(wanted.fields[0], header.names))
    if not (is_named or layout.is_header(header.names, header.below) or wanted.fields):
        rows = list(filter(any, layout.split_rows(_sample(head), mark))) or [[]]
        first, has_trailing_mark = rows[0], not any("".join(row[-1:]) for row in rows)
        count = len(layout.unnamed_columns(len(first) - has_trailing_mark, wanted, name))
        names = ["source", "target", "weight", *(f"column{k}" for k in range(3, len(first)))]
        wanted = Columns(("source", "target"), weight="weight" if count > 2 else None)
        head = mark.join(names[: max(len(first), 2)]).encode() + b"\n" + head.removeprefix(b"\n")
    return _table_edges(itertools.chain([head], pieces), name, wanted, settings)


def read_edges(path: str, wanted: Columns, settings: TextSettings) -> Iterator[Edges]:
    """Yield the edges of one file, from the `wanted` columns or else those that it suggests."""
    name = input_name(path)
    with contextlib.closing(read_pieces(path, _PIECE_BYTES)) as raw:
        content = itertools.chain([start := next(raw, b"")], raw)
        if start.startswith(PARQUET_START):
            yield from _table_edges(content, name, wanted, settings)
            return
        text = plain_lines(without_nul(as_utf8(content, path, settings.encoding), path))
        head = next(text, b"") + next(text, b"")
        if JSON_START.match(head):
            yield from _table_edges(itertools.chain([head], text), name, wanted, settings)
            return
        pieces = _whole_lines(itertools.chain([head], text), name)
        yield from _listed_edges(pieces, name, wanted, settings)


def _listed_edges(
    pieces: Iterator[bytes], name: str, wanted: Columns, settings: TextSettings
) -> Iterator[Edges]:
    head = b""
    while len(lines := _sample(head)) < _LINES_SAMPLED and len(head) < _PIECE_BYTES:
        if (piece := next(pieces, None)) is None:
            break
        head += piece
    if sizes := _MATRIX_MARKET.match(head):  # its first line of numbers is no edge
        head = head[: sizes.start(1)] + head[sizes.end(1) :]
        lines = _sample(head)
    if not lines:
        return
    mark = layout.find_delimiter(lines)
    first, *below = layout.split_rows(lines, mark)
    is_plain = (
        mark == "\t" and len(first) > 1 and all(map(all, [first, *below])) and b'"' not in head
    )
    if mark and not is_plain:
        yield from _delimited_edges(head, pieces, name, mark, wanted, settings)
        return
    if (wanted.fields and matches(wanted.fields[0], first)) or layout.is_header(first, below):
        columns = layout.named_columns(first, wanted, name)
        head = re.sub(rb"(?m)^[ \t]*[^#%\s].*", b"", head, count=1)
    else:
        columns = layout.unnamed_columns(len(first), wanted, name)
    width = max(len(first), 2)
    yield from _spaced_edges(itertools.chain([head], pieces), name, width, columns, bool(mark))
