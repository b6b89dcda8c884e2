"""The cells of some columns of one table, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence

from fw2v.sources.tables.database import connected
from fw2v.sources.tables.opening import column_names, opened
from fw2v.tokens.text_rules import Columns, TextRules

_ROWS_AT_ONCE = 50_000
_LIST_ERROR = "error('a cell holds a list, and an edge has one source and one target')"


def read_cells(
    path: str, choose: Callable[[Sequence[str]], list[int]], threads: int
) -> Iterator[list[tuple[str, ...]]]:
    """Yield batches of rows, each with its chosen cells as text.

    :param path: A table that can be opened twice. Any text in it is UTF-8.
    :param choose: It is given the names of the columns, and returns the positions to read.
    :param threads: The most threads to read with.
    """
    with connected(threads) as database:
        names = column_names(database, path)
        if not names:
            return
        wanted = tuple(names[at] for at in choose(names))
        rules = TextRules(columns=Columns(labels=wanted))
        with opened(database, path, rules, encoding="utf-8") as table:
            assert table
            cells = [
                f"CASE WHEN tokens{at} IS NULL THEN coalesce(text{at}, '') ELSE {_LIST_ERROR} END"
                for at in range(len(wanted))
            ]
            rows = database.execute(table.select(cells), table.parameters)
            while batch := rows.fetchmany(_ROWS_AT_ONCE):
                yield batch
