"""The DuckDB connection that reads tables, and its errors in the user's terms."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from fw2v.errors import Fw2vError
from fw2v.system import machine
from fw2v.system.streams import examples

Database = duckdb.DuckDBPyConnection

MAX_ROW_BYTES = 16 << 20
_ROWS_AT_ONCE = 512
_MOST_THREADS = 4  # one Python thread takes all the rows
_MEMORY_PER_THREAD = 1 << 29  # bytes of the machine's, as each has buffers for the longest row
_MEMORY_BEFORE_SPILLING = 1 << 30
_CAUSES = {
    "unterminated quote": "a quoted value is not closed, or has more after its closing quote",
    # DuckDB 1, the last for Python 3.10, trips over its own index as it reports such a cell.
    "Invalid unicode|invalid UTF-8|access index .* within vector": (
        "it is not UTF-8. Name its encoding, as in -encoding cp1252"
    ),
    r"Expected Number of Columns: (\d+)": "the header has {} cells, and the row has not",
    "(?i)maximum.(line|object).size": f"a row may have at most {MAX_ROW_BYTES >> 20} MB",
    r"Malformed JSON.*?: ([^.]*)": "it is not valid JSON ({})",
    "Out of Memory": "there is not enough memory. Lower -threads, or save smaller row groups",
}


@contextlib.contextmanager
def connected(threads: int, spill_folder: str = "") -> Iterator[Database]:
    """Open a database that can load no extension, and so reaches no network.

    Without a `spill_folder`, it may take most of the memory, as long documents in Parquet need.
    """
    memory = machine.usable_memory()
    limit = min(_MEMORY_BEFORE_SPILLING, memory // 3) if spill_folder else memory * 3 // 4
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "enable_external_file_cache": False,  # it would fill the limit with rows that were read
        "threads": max(1, min(threads, _MOST_THREADS, memory // _MEMORY_PER_THREAD)),
        "memory_limit": f"{limit}B",
        "temp_directory": spill_folder,
    }
    with duckdb.connect(config=config) as database:
        database.execute("SET TimeZone = 'UTC'")
        # A notebook without ipywidgets has no bar, and even turning it off is an error there.
        with contextlib.suppress(duckdb.InvalidInputException):
            database.execute("SET enable_progress_bar = false")
        try:
            yield database
        except RuntimeError as error:
            # That is what DuckDB makes of a signal, and its threads would finish the query.
            if str(error) != "Query interrupted":
                raise
            database.interrupt()
            raise KeyboardInterrupt from None


def fetched(result: Database) -> Iterator[Any]:
    return itertools.chain.from_iterable(iter(lambda: result.fetchmany(_ROWS_AT_ONCE), []))


def refusal(error: duckdb.Error, subject: str, line: int | None = None) -> Fw2vError:
    """Reword DuckDB's error, which quotes whole rows and advises options that users lack."""
    said = str(error)
    head, _, rest = said.partition("\n")
    causes = (c.format(*m.groups()) for p, c in _CAUSES.items() if (m := re.search(p, said)))
    without_paths = re.sub(r"""^.*?Error: | ?["'](/|\w:\\|\\\\)[^"']*["']""", "", head)
    cause = next(causes, without_paths[:300])
    place = f", near line {line:,}" if line else ""
    row = re.match("Original Line: (.*)", rest)
    shown = f". It starts {examples([row[1]])}" if row else ""
    return Fw2vError(f"Cannot read {subject}{place}: {cause}{shown}.")
