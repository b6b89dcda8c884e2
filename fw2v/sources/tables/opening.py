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
from fw2v.sources.tables.database import Database, refusal
from fw2v.sources.tables.delimited import DelimitedScan, with_sentinel
from fw2v.sources.tables.header import JSON_START, PARQUET_START, find_header, matches, position
from fw2v.sources.tables.json_rows import JsonScan
from fw2v.sources.tables.parquet import ParquetScan
from fw2v.sources.tables.scan import NO_TOKENS, ColumnSql, Role, Scan
from fw2v.system.handles import opener, path_of
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.tokens.text_rules import Columns, TextRules

_HEAD_BYTES = 500_000  # in which a header must end
_NULL_PARTITIONS = "__HIVE_DEFAULT_PARTITION__", "NULL"
_POINT_ZERO = r"\s*(-?\d+\.0)?\s*"
_ROWS_SAMPLED = 100


class Table(NamedTuple):
    """A query with `text0` and `tokens0` for the first wanted column, and so on."""

    query: str
    parameters: dict[str, Any]


def _partitions(path: str) -> dict[str, str | None]:
    """Return the columns that Spark and others keep only in folder names, as in day=2024-03-01."""
    folders = os.path.dirname(path).replace(os.sep, "/").split("/")
    pairs = (map(urllib.parse.unquote, name.split("=", 1)) for name in folders if "=" in name[1:])
    return {name: None if value in _NULL_PARTITIONS else value for name, value in pairs}


def _head(pieces: Iterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, None)) is not None:
        head += piece
    return head


@contextlib.contextmanager
def _scan_of(
    database: Database, path: str, wanted: Sequence[str], encoding: str
) -> Iterator[Scan | None]:
    """Give None for an empty file. All but plain Parquet is first copied to a temporary file."""
    name, pieces = input_name(path), read_pieces(path)
    head = next(pieces, b"")
    whole = itertools.chain([head], pieces)
    with contextlib.ExitStack() as stack:

        def copied(content: Iterable[bytes]) -> str:
            return stack.enter_context(readable_copy(content, name))

        if head.startswith(PARQUET_START):
            plain = None
            if not is_stream(path):
                plain = stack.enter_context(open(path, "rb", opener=opener))
            unpacked = plain and plain.read(len(PARQUET_START)) == PARQUET_START
            file = path_of(plain) if plain and unpacked else copied(whole)
            yield ParquetScan(database, file, name)
            return
        text, survey = plain_lines(without_nul(as_utf8(whole, path, encoding), path)), Survey()
        head = _head(text)
        if not head.strip() and len(head) < _HEAD_BYTES:
            yield None
        elif JSON_START.match(head):
            file = copied(survey.of_json(without_half_characters(itertools.chain([head], text))))
            yield JsonScan(database, file, name, wanted, head, survey)
        else:
            header = find_header(head, wanted, name)
            if len(head) >= _HEAD_BYTES and head.count(b"\n") < max(header.last_line, 1):
                raise Fw2vError(f"The header of {name} is longer than {_HEAD_BYTES:,} bytes.")
            below = b"".join(head.split(b"\n", header.last_line)[header.last_line :])
            file = copied(with_sentinel(itertools.chain([below], text), header, survey))
            yield DelimitedScan(database, file, name, header, survey)


@contextlib.contextmanager
def _explained(scan: Scan) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise refusal(error, scan.name, scan.faulty_line(error)) from None


def _table(scan: Scan, columns: Sequence[ColumnSql]) -> Table:
    sources = (f"{column.source} AS source{at}" for at, column in enumerate(columns))
    values = (f"{c.text} AS text{at}, {c.tokens} AS tokens{at}" for at, c in enumerate(columns))
    inner = f"SELECT {', '.join(sources)} {scan.origin}"
    return Table(f"SELECT {', '.join(values)} FROM ({inner})", scan.parameters)


def _written_as_floats(database: Database, table: Table, among: Iterable[int]) -> list[int]:
    """Return those of the columns `among` in which every value is written like 7.0."""
    found = list(among)
    for limit in (f"LIMIT {_ROWS_SAMPLED}", ""):
        tests = (
            f"bool_and(regexp_full_match(coalesce(text{at}, ''), '{_POINT_ZERO}') AND "
            f"len([x FOR x IN coalesce(tokens{at}, []) "
            f"IF NOT regexp_full_match(x, '{_POINT_ZERO}')]) = 0)"
            for at in found
        )
        if found:
            query = f"SELECT {', '.join(tests)} FROM ({table.query} {limit})"
            verdicts = database.execute(query, table.parameters).fetchall()[0]
            found = list(itertools.compress(found, verdicts))
    return found


def _as_whole_numbers(column: ColumnSql) -> ColumnSql:
    tokens = f"[replace(id, '.0', '') FOR id IN {column.tokens}]"
    tokens = NO_TOKENS if column.tokens == NO_TOKENS else tokens
    return ColumnSql(column.source, f"replace({column.text}, '.0', '')", tokens)


def _columns(
    scan: Scan, columns: Columns, partitions: Mapping[str, str | None], text_rules: int
) -> list[ColumnSql]:
    roles = [Role.ITEM if columns.keys else Role.TEXT] * len(columns.fields)
    roles += [Role.KEY] * len(columns.keys) + [Role.ORDER] * len(columns.orders)
    roles += [Role.ITEM] * len(columns.labels)
    names = [*scan.names, *(name for name in partitions if not matches(name, scan.names))]
    found, like_floats = [], []
    for at, (name, role) in enumerate(zip(columns.names, roles, strict=True)):
        place, alias = position(name, names, scan.name, scan.advice), f"source{at}"
        if place >= len(scan.names):
            found.append(ColumnSql(f"{scan.bind(partitions[names[place]])}::VARCHAR", alias))
            continue
        found.append(scan.column(place, role, alias))
        values = scan.first_values(place) if role is not Role.ORDER and text_rules > 1 else None
        if values is not None and all(re.fullmatch(_POINT_ZERO, value) for value in values):
            like_floats.append(at)
    # pandas writes the id 7 as 7.0 in any shard whose column has a gap.
    for at in _written_as_floats(scan.database, _table(scan, found), like_floats):
        found[at] = _as_whole_numbers(found[at])
    return found


@contextlib.contextmanager
def opened(
    database: Database, path: str, rules: TextRules, encoding: str
) -> Iterator[Table | None]:
    """Give the query for the columns of `rules`, or None if empty."""
    columns, partitions = rules.columns, _partitions(path)
    in_file = [name for name in columns.names if not matches(name, list(partitions))]
    with _scan_of(database, path, in_file or columns.names, encoding) as scan:
        if scan is None:
            yield None
            return
        with _explained(scan):
            scan.open()
            yield _table(scan, _columns(scan, columns, partitions, rules.version))


def column_names(database: Database, path: str, encoding: str = "utf-8") -> list[str]:
    with _scan_of(database, path, [], encoding) as scan:
        if scan is None:
            return []
        with _explained(scan):
            scan.open()
        return list(dict.fromkeys([*scan.names, *_partitions(path)]))
