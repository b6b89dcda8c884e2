"""Writing a table as Parquet, by way of temporary files."""

import glob
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO

import duckdb

from fw2v.sources.tables.cleaning import MAX_ROW_BYTES
from fw2v.sources.tables.database import connected, refusal
from fw2v.system.scratch import readable_copy, scratch_folder

# Only a cell without quotation marks is NULL. On several threads, each would have to guess whether
# it starts inside a quoted value.
_COPY = f"""COPY (FROM read_csv($rows, auto_detect = false, header = false, columns = $columns,
    delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false,
    parallel = false, max_line_size = {2 * MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}))
    TO $table (FORMAT parquet)"""


def write_parquet(
    stream: BinaryIO, rows: Iterable[bytes], schema: Callable[[], Mapping[str, str]]
) -> None:
    """Write a table in the order of its rows, in bounded memory.

    :param stream: Where the file goes.
    :param rows: CSV without a header, in which all text is quoted.
    :param schema: Gives the SQL type of each column by its name, once all the `rows` are taken.
    """
    with readable_copy(rows, "the table") as copy, scratch_folder() as folder:
        table = os.path.join(folder, "table.parquet")
        parameters = {"rows": glob.escape(copy), "columns": schema(), "table": table}
        with connected(threads=1) as database:
            try:
                database.execute(_COPY, parameters)
            except duckdb.Error as error:
                raise refusal(error, "the rows into Parquet") from None
        with open(table, "rb") as written:
            shutil.copyfileobj(written, stream)
