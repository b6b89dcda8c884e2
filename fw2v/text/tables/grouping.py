"""Making baskets or sessions of an event log, on disk where they do not fit in memory."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from operator import itemgetter

from fw2v.settings.text import TextSettings
from fw2v.system.scratch import scratch_folder
from fw2v.system.streams import examples
from fw2v.text.tables.opening import Database, explaining, opened
from fw2v.text.tables.ordering import order_key
from fw2v.text.tables.reading import VALUE, connected, fetched, warn_of_empty
from fw2v.types import BETWEEN_TOKENS

log = logging.getLogger(__name__)

_USABLE = "item IS NOT NULL AND grp IS NOT NULL"


def _load(database: Database, paths: Sequence[str], columns: Sequence[str], encoding: str) -> None:
    """A row's `rowid` is then its place in the files."""
    database.execute("CREATE TABLE events (item VARCHAR, grp VARCHAR, ord VARCHAR)")
    values = VALUE, "grp", "ord" if len(columns) > 2 else "NULL"
    trimmed = ", ".join(f"nullif(trim({value}), '')" for value in values)
    for path in paths:
        with opened(database, path, columns, encoding) as table:
            if table:
                query = f"INSERT INTO events SELECT {trimmed} FROM ({table.query})"
                database.execute(query, table.parameters)


def _count(database: Database, condition: str) -> int:
    return int(database.execute(f"SELECT count(*) FROM events WHERE {condition}").fetchall()[0][0])


def read_groups(
    paths: Sequence[str], columns: Sequence[str], settings: TextSettings
) -> Iterator[str]:
    """Groups come in the order of their first rows, and ties within one in the files' order."""
    with (
        scratch_folder() as folder,
        connected(settings.threads, folder) as database,
        explaining("the groups"),
    ):
        _load(database, paths, columns, settings.encoding)
        warn_of_empty(_count(database, f"NOT ({_USABLE})"), columns[:2])
        order = ["first", "events.rowid"]
        if len(columns) > 2:
            order.insert(1, order_key(database, columns[2]))
            if unplaced := _count(database, f"{_USABLE} AND ord IS NULL"):
                log.warning(
                    f"{unplaced:,} row(s) have nothing in {examples(columns[2:])}, and come last "
                    "in their groups."
                )
        rows = database.execute(
            "SELECT first, item FROM events "
            "JOIN (SELECT grp, min(rowid) AS first FROM events GROUP BY grp) USING (grp) "
            f"WHERE item IS NOT NULL ORDER BY {', '.join(order)}"
        )
        for _, group in itertools.groupby(fetched(rows), itemgetter(0)):
            yield BETWEEN_TOKENS.join(map(itemgetter(1), group))
