"""Working out what the values of `-order-by` are. One reading must fit them all."""

import logging

from fw2v.errors import Fw2vError
from fw2v.system.streams import examples
from fw2v.text.tables.opening import Database

log = logging.getLogger(__name__)

_TIMES = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_YEARS = ["%y", "%Y"]  # the second would take 24 for the year 24


def _parsed(dates: list[str]) -> str:
    formats = [f"{date}{time}" for date in dates for time in ["", *(f" {t}" for t in _TIMES)]]
    return f"try_strptime(ord, {formats})"


_NUMBER = "CASE WHEN NOT isnan(try_cast(ord AS DOUBLE)) THEN try_cast(ord AS DOUBLE) END"
_DAY_FIRST = _parsed([f"%d{mark}%m{mark}{year}" for mark in "/-." for year in _YEARS])
_MONTH_FIRST = _parsed([f"%m{mark}%d{mark}{year}" for mark in "/-" for year in _YEARS])
_WITH_NAMES = ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%y", "%d-%b-%Y"]
# Each gives NULL for a value that it does not fit.
_READINGS = [
    "CASE WHEN try_cast(ord AS BIGINT)::VARCHAR = ord THEN try_cast(ord AS BIGINT) END",
    _NUMBER,
    r"CASE WHEN regexp_matches(ord, '^\d{4}\D') THEN try_cast(ord AS TIMESTAMPTZ) END",
    r"CASE WHEN regexp_matches(ord, '^\d\d?:[\d:.]+$') THEN try_cast(ord AS TIME) END",
    _DAY_FIRST,
    _MONTH_FIRST,
    _parsed(["%Y-%m-%d", "%Y-%m", *_WITH_NAMES]),
    f"try_strptime(ord, {_TIMES})",
]
_MEANT_AS_A_QUANTITY = r"regexp_matches(ord, '^\W*[\d.]+$|\d[-/.:, ]+\d|^\pL+ \d{4}$')"


def _first(database: Database, condition: str) -> tuple[int, str] | None:
    query = f"SELECT rowid, ord FROM events WHERE ord IS NOT NULL AND {condition} LIMIT 1"
    return database.execute(query).fetchone()


def _order_depends_on_custom(database: Database) -> bool:
    ranks = (f"rank() OVER (ORDER BY {reading})" for reading in (_DAY_FIRST, _MONTH_FIRST))
    query = f"SELECT 1 FROM (SELECT DISTINCT ord FROM events) QUALIFY {' != '.join(ranks)} LIMIT 1"
    return not _first(database, f"{_MONTH_FIRST} IS NULL") and bool(
        database.execute(query).fetchone()
    )


def order_key(database: Database, name: str) -> str:
    """The SQL that orders the column `ord` of the table `events`. Users know it by `name`."""
    column, misfits = examples([name]), []
    for reading in _READINGS:
        if misfit := _first(database, f"{reading} IS NULL"):
            misfits.append(misfit)
        elif reading is _DAY_FIRST and _order_depends_on_custom(database):
            _, value = _first(database, f"{_DAY_FIRST} != {_MONTH_FIRST}") or (0, "")
            raise Fw2vError(
                f"The dates of {column}, such as {examples([value])}, could have the day or the "
                "month first. Write them as 2024-12-31."
            )
        else:
            # Ids of twenty digits differ in places that a double lacks.
            return f"{reading}, try_cast(ord AS HUGEINT)" if reading is _NUMBER else reading
    if quantity := _first(database, _MEANT_AS_A_QUANTITY):
        # The reading that held longest is the likeliest to be the one that was meant.
        odd = max(misfits) if max(misfits)[0] >= quantity[0] else min(misfits)
        raise Fw2vError(
            f"Cannot order by {column}: its values are not all numbers or all dates, as "
            f"{examples([odd[1]])} shows. Write them as 12.5 or as 2024-12-31 23:59:00."
        )
    log.warning(f"{column} has no numbers or dates, so it is ordered as text, with a10 before a9.")
    return "ord"
