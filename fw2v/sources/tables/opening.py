"""One file of any kind of table as a query over the wanted columns, all as text."""

import contextlib
import itertools
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb

from fw2v.errors import Fw2vError
from fw2v.sources.files import as_utf8, without_nul
from fw2v.sources.tables.cleaning import Survey, plain_lines, without_half_characters
from fw2v.sources.tables.database import Database, only_row, refusal
from fw2v.sources.tables.delimited import DelimitedScan, with_sentinel
from fw2v.sources.tables.header import JSON_START, PARQUET_START, find_header, matches, position
from fw2v.sources.tables.json_rows import JsonScan
from fw2v.sources.tables.parquet import ParquetScan
from fw2v.sources.tables.scan import NO_TOKENS, ColumnSql, Role, Scan
from fw2v.system.handles import opener, path_of
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.tokens.text_rules import Columns, TextRules

_HEAD_BYTES = 500_000  # A header must end within this many bytes.
_NULL_PARTITIONS = "__HIVE_DEFAULT_PARTITION__", "NULL"
_POINT_ZERO = r"\s*(-?\d+\.0)?\s*"  # A whole number that is written like 7.0, or nothing.
_ROWS_SAMPLED = 100


class Table(NamedTuple):
    """A query with `text0` and `tokens0` for the first wanted column, and so on."""

    query: str
    parameters: dict[str, Any]
    types: list[str]  # The `declared_type` of each wanted column.

    def select(self, expressions: Iterable[str]) -> str:
        """Return a query for these `expressions` over its rows. It takes the same parameters."""
        return f"SELECT {', '.join(expressions)} FROM ({self.query})"


def _partitions(path: str) -> dict[str, str | None]:
    """Return the columns that Spark and others keep only in folder names, as in day=2024-03-01."""
    partitions = {}
    for folder in os.path.dirname(path).replace(os.sep, "/").split("/"):
        if "=" in folder[1:]:
            name, value = map(urllib.parse.unquote, folder.split("=", 1))
            partitions[name] = None if value in _NULL_PARTITIONS else value
    return partitions


def _take_head(pieces: Iterator[bytes]) -> bytes:
    """Take whole pieces until they have _HEAD_BYTES, or there are no more."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= _HEAD_BYTES:
            break
    return head


@contextlib.contextmanager
def _parquet_scan(database: Database, path: str, content: Iterable[bytes]) -> Iterator[Scan]:
    """Give a scan of the file itself, or of a copy of its `content` if it is piped or packed."""
    name = input_name(path)
    if not is_stream(path):
        with open(path, "rb", opener=opener) as file:
            if file.read(len(PARQUET_START)) == PARQUET_START:
                yield ParquetScan(database, path_of(file), name)
                return
    with readable_copy(content, name) as copy:
        yield ParquetScan(database, copy, name)


@contextlib.contextmanager
def _text_scan(
    database: Database, name: str, text: Iterator[bytes], wanted: Sequence[str]
) -> Iterator[Scan | None]:
    """Give a scan of a temporary copy of JSON or delimited `text`, or None if that is empty."""
    head = _take_head(text)
    is_whole_text = len(head) < _HEAD_BYTES
    if is_whole_text and not head.strip():
        yield None
        return
    survey = Survey()
    if JSON_START.match(head):
        content = survey.of_json(without_half_characters(itertools.chain([head], text)))
        with readable_copy(content, name) as copy:
            yield JsonScan(database, copy, name, wanted=wanted, head=head, survey=survey)
        return
    header = find_header(head, wanted, name)
    if not is_whole_text and head.count(b"\n") < max(header.last_line, 1):
        raise Fw2vError(f"The header of {name} is longer than {_HEAD_BYTES:,} bytes.")
    below_header = head.split(b"\n", header.last_line)[header.last_line :]
    content = with_sentinel(itertools.chain(below_header, text), header, survey)
    with readable_copy(content, name) as copy:
        yield DelimitedScan(database, copy, name, header=header, survey=survey)


def _scan_of(
    database: Database, path: str, wanted: Sequence[str], encoding: str
) -> contextlib.AbstractContextManager[Scan | None]:
    """Return a context that gives the right kind of scan for a file, or None if it is empty."""
    pieces = read_pieces(path)
    start = next(pieces, b"")
    content = itertools.chain([start], pieces)
    if start.startswith(PARQUET_START):
        return _parquet_scan(database, path, content)
    text = plain_lines(without_nul(as_utf8(content, path, encoding), path))
    return _text_scan(database, input_name(path), text, wanted)


@contextlib.contextmanager
def _explained(scan: Scan) -> Iterator[None]:
    """Turn DuckDB's errors into refusals of the file that `scan` reads."""
    try:
        yield
    except duckdb.Error as error:
        raise refusal(error, subject=scan.name, line=scan.faulty_line(error)) from None


def _alias(at: int) -> str:
    return f"source{at}"


def _table(scan: Scan, columns: Sequence[ColumnSql]) -> Table:
    sources = []
    values = []
    for at, column in enumerate(columns):
        sources.append(f"{column.source} AS {_alias(at)}")
        values.append(f"{column.text} AS text{at}, {column.tokens} AS tokens{at}")
    rows = f"SELECT {', '.join(sources)} {scan.origin}"
    return Table(
        query=f"SELECT {', '.join(values)} FROM ({rows})",
        parameters=scan.parameters,
        types=[column.declared_type for column in columns],
    )


def _may_be_written_as_floats(scan: Scan, place: int) -> bool:
    """Return whether the file has no types, and the column's first values are all like 7.0."""
    values = scan.first_values(place)
    return values is not None and all(re.fullmatch(_POINT_ZERO, value) for value in values)


def _written_as_floats(database: Database, table: Table, candidates: list[int]) -> list[int]:
    """Return those of the columns `candidates` in which every value is written like 7.0."""
    # The first rows rule out most columns, which spares a pass over the whole file.
    for limit in (f"LIMIT {_ROWS_SAMPLED}", ""):
        if not candidates:
            break
        tests = (
            f"bool_and(regexp_full_match(coalesce(text{at}, ''), '{_POINT_ZERO}') AND "
            f"len([x FOR x IN coalesce(tokens{at}, []) "
            f"IF NOT regexp_full_match(x, '{_POINT_ZERO}')]) = 0)"
            for at in candidates
        )
        query = f"SELECT {', '.join(tests)} FROM ({table.query} {limit})"
        verdicts = only_row(database.execute(query, table.parameters))
        candidates = list(itertools.compress(candidates, verdicts))
    return candidates


def _as_whole_numbers(column: ColumnSql) -> ColumnSql:
    """Return the SQL that reads 7 where `column` reads 7.0."""
    column = column._replace(text=f"replace({column.text}, '.0', '')")
    if column.tokens == NO_TOKENS:
        return column
    return column._replace(tokens=f"[replace(id, '.0', '') FOR id IN {column.tokens}]")


def _roles(columns: Columns) -> list[Role]:
    """Return the role of each of `columns.names`."""
    field_role = Role.ITEM if columns.keys else Role.TEXT
    return (
        [field_role] * len(columns.fields)
        + [Role.KEY] * len(columns.keys)
        + [Role.ORDER] * len(columns.orders)
        + [Role.ITEM] * len(columns.labels)
        + [Role.KEPT] * len(columns.kept)
    )


def _wanted_columns(
    scan: Scan, rules: TextRules, partitions: Mapping[str, str | None]
) -> list[ColumnSql]:
    """Return the SQL for each column that `rules` name, from the file or from its folders."""
    names = [*scan.names, *(name for name in partitions if not matches(name, scan.names))]
    # pandas writes the id 7 as 7.0 in any shard whose column has a gap. The first version of the
    # text rules left it so.
    mends_floats = rules.version > 1
    columns = []
    float_candidates = []
    for at, (name, role) in enumerate(zip(rules.columns.names, _roles(rules.columns), strict=True)):
        place = position(name, names, table=scan.name, advice=scan.advice)
        is_partition = place >= len(scan.names)
        if is_partition:
            value = scan.bind(partitions[names[place]])
            columns.append(ColumnSql(source=f"{value}::VARCHAR", text=_alias(at)))
            continue
        columns.append(scan.column(place, role, _alias(at)))
        is_id = role not in (Role.ORDER, Role.KEPT)
        if mends_floats and is_id and _may_be_written_as_floats(scan, place):
            float_candidates.append(at)
    for at in _written_as_floats(scan.database, _table(scan, columns), float_candidates):
        columns[at] = _as_whole_numbers(columns[at])
    return columns


@contextlib.contextmanager
def opened(
    database: Database, path: str, rules: TextRules, encoding: str
) -> Iterator[Table | None]:
    """Give the query for the columns that `rules` name, or None if the file is empty.

    Within the context, DuckDB's errors become refusals that name the file.
    """
    partitions = _partitions(path)
    names = rules.columns.names
    names_in_file = [name for name in names if not matches(name, list(partitions))]
    with _scan_of(database, path, wanted=names_in_file or names, encoding=encoding) as scan:
        if scan is None:
            yield None
            return
        with _explained(scan):
            scan.open()
            yield _table(scan, _wanted_columns(scan, rules, partitions))


def column_names(database: Database, path: str, encoding: str = "utf-8") -> list[str]:
    """Return the distinct names of a table's columns, with those that its folders' names give."""
    with _scan_of(database, path, wanted=[], encoding=encoding) as scan:
        if scan is None:
            return []
        with _explained(scan):
            scan.open()
        return list(dict.fromkeys([*scan.names, *_partitions(path)]))
