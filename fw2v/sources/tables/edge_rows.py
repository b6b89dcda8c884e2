"""The cells of some columns of one table, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence

from fw2v.sources.tables.database import connected
from fw2v.sources.tables.opening import column_names, opened
from fw2v.tokens.text_rules import Columns, TextRules

_ROWS_AT_ONCE = 50_000
_NO_LIST = "error('a cell holds a list, and an edge has one source and one target')"


def read_cells(
    path: str, choose: Callable[[Sequence[str]], list[int]], threads: int
) -> Iterator[list[tuple[str, ...]]]:
    """Yield the columns that `choose` picks by position among the table's names, as text."""
    with connected(threads) as database:
        if not (names := column_names(database, path)):
            return
        wanted = tuple(names[at] for at in choose(names))
        with opened(database, path, TextRules(columns=Columns(labels=wanted)), "utf-8") as table:
            assert table
            cells = (
                f"CASE WHEN tokens{at} IS NULL THEN coalesce(text{at}, '') ELSE {_NO_LIST} END"
                for at in range(len(wanted))
            )
            query = f"SELECT {', '.join(cells)} FROM ({table.query})"
            rows = database.execute(query, table.parameters)
            while batch := rows.fetchmany(_ROWS_AT_ONCE):
                yield batch
