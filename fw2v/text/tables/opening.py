"""One file of any kind of table as a query over the wanted columns, all as text.

DuckDB sees only the descriptor or escaped path of a file, and the position of a column or a bound
value for it. So no name can become SQL, a pattern or an address, and every file is unpacked and
decoded as text is.
"""

import codecs
import contextlib
import glob
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import duckdb

from fw2v.errors import Fw2vError
from fw2v.system.handles import path_of
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import examples, input_name, is_stream, read_pieces
from fw2v.text.files import as_utf8, without_nul
from fw2v.text.tables.header import NO_DELIMITER, find_header, positions

Database = duckdb.DuckDBPyConnection

MAX_ROW_BYTES = 16 << 20
_PARQUET = b"PAR1"
_SPACES_ALONE = re.compile(rb"\n +(?=\n)")
_JSON = re.compile(rb"(?:(?:#|//|```).*\n)?\s*(\[\s*)?\{\s*[\"}]")
_ROWS_FOR_NAMES = 1000
_CAUSES = {
    "unterminated quote": "a quoted value is not closed, or has more after its closing quote",
    # DuckDB 1, the last for Python 3.10, trips over its own index as it reports such a cell.
    "Invalid unicode|invalid UTF-8|access index .* within vector": (
        "it is not UTF-8. Name its encoding, as in -encoding cp1252"
    ),
    r"Expected Number of Columns: (\d+)": "the header has {} cells, and the row has not",
    "(?i)maximum.(line|object).size": f"a row may have at most {MAX_ROW_BYTES >> 20} MB",
    r"Malformed JSON.*?: ([^.]*)": "it is not valid JSON ({})",
}


class Table(NamedTuple):
    """Its columns are `field`, or `items` if that is a list, and then any `grp` and `ord`."""

    query: str
    parameters: dict[str, Any]


@contextlib.contextmanager
def explaining(subject: str, lines_above: int = 0) -> Iterator[None]:
    """DuckDB's own messages quote whole rows, and advise options that are not the user's."""
    try:
        yield
    except duckdb.Error as error:
        said = str(error)
        head, _, rest = said.partition("\n")
        causes = (c.format(*m.groups()) for p, c in _CAUSES.items() if (m := re.search(p, said)))
        cause = next(
            causes, re.sub(r"""^.*?Error: | ?["'](/|\w:\\|\\\\)[^"']*["']""", "", head)[:200]
        )
        line = re.search(r"(?:on Line:|in line) (\d+)", head)
        place = f", near line {int(line[1]) + lines_above:,}" if line else ""
        row = re.match("Original Line: (.*)", rest)
        shown = f". It starts {examples([row[1]])}" if row else ""
        raise Fw2vError(f"Cannot read {subject}{place}: {cause}{shown}.") from None


def _selection(field: str, items: str, others: Iterable[str]) -> str:
    named = (f"{value} AS {name}" for value, name in zip(others, ("grp", "ord"), strict=False))
    return f"SELECT {', '.join([f'{field} AS field', f'{items} AS items', *named])}"


def _as_text(column: str, kind: str) -> str:
    if kind == "BLOB":
        return f"decode({column})"
    if kind in ("FLOAT", "DOUBLE"):  # pandas makes 7.0 of the id 7 if its column has a gap
        return f"nullif(regexp_replace({column}::VARCHAR, '\\.0$', ''), 'nan')"
    return f"epoch_ns({column})::VARCHAR" if kind == "TIMESTAMP_NS" else f"{column}::VARCHAR"


def _parquet(database: Database, file: str, wanted: Sequence[str], path: str) -> Table:
    origin, parameters = "FROM read_parquet($file, hive_partitioning = false)", {"file": file}
    schema = database.execute(f"DESCRIBE SELECT * {origin}", parameters).fetchall()
    columns = [
        (f"#{at + 1}", schema[at][1]) for at in positions(wanted, [c[0] for c in schema], path)
    ]
    (field, kind), others = columns[0], columns[1:]
    plain = [kind.removesuffix("[]"), *(other for _, other in others)]
    for name, own in zip(wanted, plain, strict=True):
        if re.search(r"^(STRUCT|MAP|UNION)|\]$", own):
            raise Fw2vError(
                f"The column {examples([name])} of {input_name(path)} is nested. It should hold "
                "text or ids, or for -field a list of them."
            )
    own = (
        ("NULL", f"{field}::VARCHAR[]") if kind.endswith("[]") else (_as_text(field, kind), "NULL")
    )
    return Table(f"{_selection(*own, itertools.starmap(_as_text, others))} {origin}", parameters)


def _json(database: Database, file: str, wanted: Sequence[str], path: str, array: bool) -> Table:
    origin = (
        f"FROM read_json_objects($file, format = '{'array' if array else 'newline_delimited'}', "
        f"maximum_object_size = {MAX_ROW_BYTES})"
    )
    for limit in (f"LIMIT {_ROWS_FOR_NAMES}", ""):  # a key may be absent from the first rows
        keys = f"SELECT DISTINCT unnest(json_keys(json)) FROM (SELECT json {origin} {limit})"
        names = sorted(name for (name,) in database.execute(keys, {"file": file}).fetchall())
        if set(wanted) <= set(names):
            break
    positions(wanted, names, path)
    pointers = {
        f"key{at}": "/" + name.replace("~", "~0").replace("/", "~1")
        for at, name in enumerate(wanted)
    }
    nested = "error('-field holds an object or a nested list, and not text or a list of tokens')"
    field = (
        "CASE json_type(value) WHEN 'ARRAY' THEN NULL "
        f"WHEN 'OBJECT' THEN {nested} ELSE value ->> '$' END"
    )
    items = (
        "CASE WHEN json_type(value) != 'ARRAY' THEN NULL "
        f"WHEN json_type(value, '/0') IN ('OBJECT', 'ARRAY') THEN {nested} "
        "ELSE value::VARCHAR[] END"
    )
    others = (f"json ->> ${key}" for key in list(pointers)[1:])
    rows = f"FROM (SELECT json, json -> $key0 AS value {origin})"
    return Table(f"{_selection(field, items, others)} {rows}", {"file": file, **pointers})


def _delimited(
    database: Database, file: str, places: list[int], cells: int, delimiter: str
) -> Table:
    origin = (
        "FROM read_csv($file, auto_detect = false, header = false, columns = $columns, "
        "delim = $delimiter, quote = $quote, escape = $quote, "
        f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {MAX_ROW_BYTES})"
    )
    columns = {f"c{at}": "VARCHAR" for at in range(cells)}
    parameters = {"file": file, "columns": columns, "delimiter": delimiter, "quote": '"'}
    field, *others = (f"c{at}" for at in places)
    if delimiter in ("\t", NO_DELIMITER):
        # Most writers of TSV quote nothing, so a quotation mark may be part of the text.
        try:
            database.execute(f"SELECT count({field}) {origin}", parameters)
        except duckdb.InvalidInputException as error:
            if "unterminated quote" not in str(error):
                raise
            parameters["quote"] = ""
    return Table(f"{_selection(field, 'NULL', others)} {origin}", parameters)


def _plain_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Without a byte-order mark, and with neither the mixed line ends nor the lines of spaces
    that DuckDB refuses."""
    lines = io.IncrementalNewlineDecoder(None, translate=True)
    for number, marked in enumerate(pieces):
        piece = marked if number else marked.removeprefix(codecs.BOM_UTF8)
        text = lines.decode(piece.decode("latin-1")).encode("latin-1")  # a character a byte
        yield _SPACES_ALONE.sub(b"\n", text)


@contextlib.contextmanager
def opened(
    database: Database, path: str, wanted: Sequence[str], encoding: str
) -> Iterator[Table | None]:
    """None for an empty file. All but plain Parquet is first copied to a temporary file."""
    name, pieces = input_name(path), read_pieces(path)
    head = next(pieces, b"")
    whole = itertools.chain([head], pieces)
    with contextlib.ExitStack() as stack:

        def copied(content: Iterable[bytes]) -> str:
            return glob.escape(stack.enter_context(readable_copy(content, name)))

        if head.startswith(_PARQUET):
            plain = None if is_stream(path) else stack.enter_context(open(path, "rb"))
            if plain and plain.read(len(_PARQUET)) == _PARQUET:
                file = glob.escape(path_of(plain))
            else:
                file = copied(whole)
            with explaining(name):
                yield _parquet(database, file, wanted, path)
            return
        text = _plain_lines(without_nul(as_utf8(whole, path, encoding), path))
        head = b"".join(itertools.islice(text, 2))
        if not head.strip() and next(text, None) is None:
            yield None
        elif start := _JSON.match(head):
            file = copied(itertools.chain([head], text))
            with explaining(name):
                yield _json(database, file, wanted, path, array=bool(start[1]))
        else:
            header = find_header(head, wanted[0])
            places = positions(wanted, header.names, path)
            below = b"".join(head.split(b"\n", header.lines)[header.lines :])
            file = copied(itertools.chain([below], text))
            with explaining(name, header.lines):
                yield _delimited(database, file, places, len(header.names), header.delimiter)
