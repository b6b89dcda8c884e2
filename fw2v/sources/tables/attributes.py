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
    """Return the name of the key's column, and each row's key and `wanted` cells.

    The key is the first of `fields` that the table has, or else its first column. A list has
    BETWEEN_TOKENS between its items.
    """
    name = input_name(path)
    with contextlib.ExitStack() as stack:
        if is_stream(path):
            path = stack.enter_context(readable_copy(read_pieces(path), name))
        database = stack.enter_context(connected(settings.threads))
        if not (names := column_names(database, path, settings.encoding)):
            raise Fw2vError(f"The table {name} is empty.")
        key = next((field for field in fields if matches(field, names)), names[0])
        distinct = tuple(dict.fromkeys([key, *wanted]))
        rules = TextRules(columns=Columns(labels=distinct))
        table = stack.enter_context(opened(database, path, rules, settings.encoding))
        assert table
        cells = (f"coalesce(trim({field_value(distinct.index(x))}), '')" for x in (key, *wanted))
        query = f"SELECT {', '.join(cells)} FROM ({table.query})"
        return key, database.execute(query, table.parameters).fetchall()
