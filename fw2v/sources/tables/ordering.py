"""Working out what the values of `-order-by` or `-cuts` are. One reading must fit them all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.sources.tables import dates
from fw2v.sources.tables.database import Database, connected
from fw2v.system.streams import examples

_COMPACT_ISO = r"^\d{8}T\d{6}Z?$"  # which sorts as text
_QUANTITY = r"^\W*[\d.]+$|\d[-/.:, ]+\d|\d\D+(19|20)\d\d(\D|$)|^[QH]\d\W*(FY)?\d\d$"
# These are dates in some language only if the words vary: 9 mars, and mars 2024.
_DATE_WITH_A_NAME = r"^\d\d?\W*\pL{3}|\pL{3}\W*(19|20)\d\d(\D|$)|^(19|20)\d\d\W+\pL{3}"
_SHORTEST_SORTABLE_ID = 16  # characters, as in a ULID, whose digits are no numbers
_NOT_AN_ID = r"[^\w-]|^\d\d?[-_]|[-_]\pL+[-_]|^\pL+[-_]\pL|^\pL{3,}\d{1,3}[-_]"
_DIGITS = 20


class Order(NamedTuple):
    key: str  # for ORDER BY
    join: str = ""  # what `key` needs beside the table `events`


class _Row(NamedTuple):
    place: int
    value: str


def _casts(column: str) -> list[str]:
    """Return the SQL for each of DuckDB's own readings. It is NULL for a value that misfits."""
    whole, number = f"try_cast({column} AS BIGINT)", f"try_cast({column} AS DOUBLE)"
    return [
        f"CASE WHEN {whole}::VARCHAR = {column} THEN {whole} END",
        # DuckDB takes 31_12_2023 for a number.
        rf"CASE WHEN NOT isnan({number}) AND NOT regexp_matches({column}, '^\d\d?_') "
        f"THEN {number} END",
        rf"CASE WHEN regexp_matches({column}, '^\d{{4}}\D') "
        f"THEN try_cast({column} AS TIMESTAMPTZ) END",
        rf"CASE WHEN regexp_matches({column}, '^\d\d?:[\d:.]+$') "
        f"THEN try_cast({column} AS TIME) END",
    ]


def _ranks(seconds: list[float]) -> list[int]:
    ranks: list[int] = np.unique(seconds, return_inverse=True)[1].tolist()
    return ranks


class _OrderColumn:
    """A column of the table `events`, which users know by `name`."""

    def __init__(self, database: Database, column: str, name: str) -> None:
        self._database, self._column, self._shown = database, column, examples([name])
        self._values = f"FROM events WHERE {column} IS NOT NULL"
        self._misfits: list[_Row] = []  # the first under each reading that was tried

    def _first(self, condition: str, *parameters: str) -> _Row | None:
        query = f"SELECT rowid, {self._column} {self._values} AND {condition} LIMIT 1"
        found = self._database.execute(query, parameters).fetchone()
        return _Row(*found) if found else None

    def _first_like(self, pattern: str) -> _Row | None:
        return self._first(f"regexp_matches({self._column}, ?)", pattern)

    def as_cast(self) -> Order | None:
        for cast in _casts(self._column):
            if misfit := self._first(f"{cast} IS NULL"):
                self._misfits.append(misfit)
            elif "DOUBLE" in cast:  # ids of twenty digits differ in places that a double lacks
                return Order(f"{cast}, try_cast({self._column} AS HUGEINT)")
            else:
                return Order(cast)
        return None

    def as_dates(self, date_order: str | None) -> Order | None:
        column, day = self._column, dates.day_sql(self._column)
        query = f"SELECT {day}, regexp_matches({column}, ?) {self._values} LIMIT 1"
        first, is_compact = self._database.execute(query, [_COMPACT_ISO]).fetchall()[0]
        readers = dates.readers(date_order)
        if is_compact or all(reader.seconds(first) is None for reader in readers.values()):
            return None
        query = f"SELECT {day}, min(rowid) AS place, arg_min({column}, rowid) {self._values}"
        by_day = self._database.execute(f"{query} GROUP BY 1 ORDER BY place").fetchall()
        days, places, values = zip(*by_day, strict=True)
        read = {order: reader.all_seconds(days) for order, reader in readers.items()}
        fitting = {order: seconds for order, seconds in read.items() if len(seconds) == len(days)}
        if not fitting:
            furthest = max(map(len, read.values()))
            self._misfits.append(_Row(places[furthest], values[furthest]))
            return None
        (order, seconds), *others = fitting.items()
        for other, theirs in others:
            if _ranks(theirs) != _ranks(seconds):
                value = next(v for v, a, b in zip(values, seconds, theirs, strict=True) if a != b)
                first_parts = {"dmy": "day", "mdy": "month", "ymd": "year"}
                raise Fw2vError(
                    f"The dates of {self._shown}, such as {examples([value])}, could have the "
                    f"{first_parts[order]} or the {first_parts[other]} first. "
                    f"Add -date-order {order} or {other}."
                )
        if len(zones := readers[order].zones) > 1:
            raise Fw2vError(
                f"The times of {self._shown} are in the zones {examples(sorted(zones))}, whose "
                "names mean different offsets in different countries. Write them as +02:00."
            )
        table = f"days_of_{column}"
        query = f"CREATE TABLE {table} AS SELECT unnest(?) AS day, unnest(?) AS seconds"
        self._database.execute(query, [list(days), seconds])
        key = f"{table}.seconds + {dates.seconds_sql(column)}"
        return Order(key, f"LEFT JOIN {table} ON {table}.day = {day}")

    def as_text(self) -> Order:
        """Order by characters, but by the value of each run of digits. Dates are refused."""
        column, table = self._column, f"texts_of_{self._column}"
        query = f"SELECT min(length({column})), max(length({column})) {self._values}"
        shortest, longest = self._database.execute(query).fetchall()[0]
        if _SHORTEST_SORTABLE_ID <= shortest == longest and not self._first_like(_NOT_AN_ID):
            return Order(column)
        padded = rf"regexp_replace(text, '\d+', '{'0' * _DIGITS}\0', 'g')"
        natural = rf"regexp_replace({padded}, '0*(\d{{{_DIGITS},}})', '\1', 'g')"
        self._database.execute(
            f"CREATE TABLE {table} AS SELECT text, place, rank() OVER (ORDER BY {natural}) AS rank "
            f"FROM (SELECT {column} AS text, min(rowid) AS place {self._values} GROUP BY 1)"
        )
        self._check_texts(table)
        return Order(f"{table}.rank", f"LEFT JOIN {table} ON {table}.text = {column}")

    def refusal(self) -> Fw2vError:
        """Return the error for a column that no reading as numbers or dates has fitted."""
        return Fw2vError(
            f"The values of {self._shown} and of -cuts are not all numbers or all dates, as "
            f"{examples([max(self._misfits).value])} shows. Write them as 12.5 or as 2024-12-31."
        )

    def _check_texts(self, table: str) -> None:
        """Refuse the distinct values in `table` if they seem meant as numbers or dates."""
        pattern = r"regexp_replace(text, '\d+', '0', 'g')"
        query = f"SELECT min({pattern}) = max({pattern}), min(text) FROM {table}"
        one_pattern, first = self._database.execute(query).fetchall()[0]
        quantity = _QUANTITY if one_pattern else f"{_QUANTITY}|{_DATE_WITH_A_NAME}"
        query = f"SELECT min(place) FROM {table} WHERE regexp_matches(text, ?)"
        place = self._database.execute(query, [quantity]).fetchall()[0][0]
        if place is not None or (not one_pattern and dates.names_a_date(first)):
            # The reading that held longest is the likeliest to be the one that was meant.
            latest = max(self._misfits)
            odd = latest if latest.place >= (place or 0) else min(self._misfits)
            raise Fw2vError(
                f"Cannot order by {self._shown}: its values are not all numbers or all dates, as "
                f"{examples([odd.value])} shows. Write them as 12.5 or as 2024-12-31 23:59:00."
            )
        if not one_pattern:
            log.warning(f"{self._shown} has no numbers or dates, so it is ordered as text.")


def order_of(database: Database, column: str, name: str, date_order: str | None) -> Order:
    """Return the SQL that orders `column` of the table `events`, which users know by `name`."""
    values = _OrderColumn(database, column, name)
    return values.as_cast() or values.as_dates(date_order) or values.as_text()


def ranks_with_cuts(
    values: Sequence[str], cuts: Sequence[str], name: str, date_order: str | None
) -> tuple[list[int], list[int]]:
    """Rank the numbers or dates of the column `name` together with `cuts`. Equal ones tie.

    Among dates, a cut that is a year or a month stands for its first day.
    """
    with connected(1) as database:
        database.execute("CREATE TABLE events (value VARCHAR)")
        # One string is passed far faster than a list of them.
        insert = "INSERT INTO events SELECT unnest(string_split(?, chr(10)))"
        database.execute(insert, ["\n".join(" ".join(value.split()) for value in values)])
        query = "SELECT bool_or(try_cast(value AS DOUBLE) IS NOT NULL) FROM events"
        if not database.execute(query).fetchall()[0][0]:
            cuts = [f"{x}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", x) else x for x in cuts]
        database.execute(insert, ["\n".join(" ".join(cut.split()) for cut in cuts)])
        column = _OrderColumn(database, "value", name)
        if not (order := column.as_cast() or column.as_dates(date_order)):
            raise column.refusal()
        query = f"SELECT rank() OVER (ORDER BY {order.key}) FROM events {order.join}"
        ranks = [row[0] for row in database.execute(f"{query} ORDER BY events.rowid").fetchall()]
    return ranks[: len(values)], ranks[len(values) :]
