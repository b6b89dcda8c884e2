"""Making baskets or sessions of an event log, on disk where they do not fit in memory."""

import itertools
from collections.abc import Iterator, Sequence
from operator import itemgetter

import duckdb

from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.sources.tables.database import Database, connected, fetched, refusal
from fw2v.sources.tables.opening import opened
from fw2v.sources.tables.ordering import order_of
from fw2v.sources.tables.reading import field_value, warn_of_empty
from fw2v.system.scratch import scratch_folder
from fw2v.system.streams import examples
from fw2v.tokens.text_rules import TextRules
from fw2v.types import BETWEEN_TOKENS

Keys = list[tuple[str, ...]]


def _load(
    database: Database,
    paths: Sequence[str],
    rules: TextRules,
    names: Sequence[str],
    settings: TextSettings,
) -> None:
    """Fill the table `events` with `item` and `names`. A `rowid` is a row's place in the files."""
    database.execute(f"CREATE TABLE events (item VARCHAR, {' VARCHAR, '.join(names)} VARCHAR)")
    fields = len(rules.columns.fields)
    items = [f"nullif(trim({field_value(at)}), '')" for at in range(fields)]
    item = items[0] if fields == 1 else f"nullif(concat_ws(chr(0), {', '.join(items)}), '')"
    others = (f"nullif(trim(text{fields + at}), '')" for at in range(len(names)))
    selection = ", ".join([item, *others])
    for path in paths:
        with opened(database, path, rules, settings.encoding) as table:
            if table:
                query = f"INSERT INTO events SELECT {selection} FROM ({table.query})"
                database.execute(query, table.parameters)


def _count(database: Database, condition: str) -> int:
    return int(database.execute(f"SELECT count(*) FROM events WHERE {condition}").fetchall()[0][0])


def _grouped(
    database: Database,
    paths: Sequence[str],
    rules: TextRules,
    settings: TextSettings,
    found: Keys | None,
) -> Iterator[str]:
    columns = rules.columns
    keys = [f"key{at}" for at in range(len(columns.keys))]
    orders = {f"order{at}": name for at, name in enumerate(columns.orders)}
    _load(database, paths, rules, [*keys, *orders], settings)
    usable = " AND ".join(f"{column} IS NOT NULL" for column in ("item", *keys))
    warn_of_empty(_count(database, f"NOT ({usable})"), [*columns.fields, *columns.keys])
    sort_keys, joins = ["first"], []
    for column, name in orders.items():
        order = order_of(database, column, name, columns.date_order)
        sort_keys.append(order.key)
        joins.append(order.join)
        if unplaced := _count(database, f"{usable} AND {column} IS NULL"):
            log.warning(
                f"{unplaced:,} row(s) have nothing in {examples([name])}, and come last in their "
                "groups."
            )
    key = ", ".join(keys)
    if found is not None:
        found += database.execute(
            f"SELECT {key} FROM events GROUP BY {key} HAVING bool_or({usable}) ORDER BY min(rowid)"
        ).fetchall()
    rows = database.execute(
        "SELECT first, item FROM events "
        f"JOIN (SELECT {key}, min(rowid) AS first FROM events GROUP BY {key}) USING ({key}) "
        f"{' '.join(joins)} WHERE item IS NOT NULL ORDER BY {', '.join(sort_keys)}, events.rowid"
    )
    for _, group in itertools.groupby(fetched(rows), itemgetter(0)):
        yield BETWEEN_TOKENS.join(map(itemgetter(1), group))


def read_groups(
    paths: Sequence[str], rules: TextRules, settings: TextSettings, keys: Keys | None = None
) -> Iterator[str]:
    """Yield each group's items, in the order of the groups' first rows. Ties keep their order.

    The groups' `keys` are added to that list, if one is given.
    """
    with scratch_folder() as folder, connected(settings.threads, folder) as database:
        try:
            yield from _grouped(database, paths, rules, settings, keys)
        except duckdb.Error as error:
            raise refusal(error, "the groups") from None
