"""Reading the cells of a keyed table: that of `-items`, or of `-metadata`."""

import contextlib
from collections.abc import Sequence

from fw2v.errors import Fw2vError
from fw2v.settings.text import TextSettings
from fw2v.sources.tables.database import connected
from fw2v.sources.tables.header import matches
from fw2v.sources.tables.opening import column_names, opened
from fw2v.sources.tables.reading import field_value
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.tokens.text_rules import Columns, TextRules


def read_attributes(
    path: str, fields: Sequence[str], wanted: Sequence[str], settings: TextSettings
) -> tuple[str, list[tuple[str, ...]]]:
    """Read the key and the wanted cells of every row of a table.

    :param path: The table, which may be a pipe.
    :param fields: The key is the first of these columns that the table has, or else its first.
    :param wanted: The names of the other columns to read.
    :param settings: They give the encoding and the number of threads.
    :return: The name of the key's column, and each row's key followed by its wanted cells. A
        cell that is a list has BETWEEN_TOKENS between its items.
    """
    name = input_name(path)
    with contextlib.ExitStack() as stack:
        if is_stream(path):
            # The table is opened twice: for its names, and for its rows.
            path = stack.enter_context(readable_copy(read_pieces(path), name))
        database = stack.enter_context(connected(settings.threads))
        names = column_names(database, path, settings.encoding)
        if not names:
            raise Fw2vError(f"The table {name} is empty.")
        key = next((field for field in fields if matches(field, names)), names[0])
        columns = [key, *wanted]
        distinct_columns = tuple(dict.fromkeys(columns))
        rules = TextRules(columns=Columns(labels=distinct_columns))
        table = stack.enter_context(opened(database, path, rules, settings.encoding))
        assert table
        values = (field_value(distinct_columns.index(column)) for column in columns)
        cells = [f"coalesce(trim({value}), '')" for value in values]
        return key, database.execute(table.select(cells), table.parameters).fetchall()
