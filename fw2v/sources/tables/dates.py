"""Dates that are not in ISO form, as dateutil reads them.

It is too slow for every row of a log. So SQL takes the time of day out of each value, and
dateutil reads only what is left, which is much the same for a whole day.
"""

import datetime
import re
from collections.abc import Sequence

from dateutil import parser

from fw2v.settings.files import DATE_ORDERS

# A time of day, in DuckDB's syntax. Its last group tells a.m. from p.m.
_CLOCK = (
    r"(?i)(^|[^\d+-])([01]?\d|2[0-4]):(\d\d)(?::(\d\d(?:[.,]\d+)?))?"
    r"(?:[\s\x{a0}\x{202f}]*([ap])\.?m\b\.?)?"
)
_CLOCK_GROUPS = "['before', 'hour', 'minute', 'second', 'half']"
_MIDNIGHT = " 00:00 "
# dateutil fills what a value lacks from this date, whose year is a leap year that no value gives.
_NO_DATE = datetime.datetime(4, 1, 1)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
# A year of two digits that would lie further ahead than this belongs to the last century.
_YEARS_AHEAD = 10
_FIRST_YEAR_OF_FOUR_DIGITS = 1000
_EAST_ASIAN_MARKS = str.maketrans("年月日년월일", "-- -- ")
# JavaScript's GMT+0200 (Eastern European Time) is ahead of UTC, and dateutil takes it for behind.
_ORNAMENTS = re.compile(r"(GMT|UTC)(?=[-+]\d)|\([^)]*\)$|[][]")
_THREE_NUMBERS = re.compile(
    r"(?<![\d:])(?P<first>\d+)(?P<mark>[-/.]) ?(?P<second>\d+)[-/.] ?(?P<third>\d+)(?![\d:])"
)
_NOT_A_DATE = re.compile(r"^\W*\d+([.,]\d+)?\W*$|(?<!\d)\d{6}(?!\d)")


def day_sql(column: str) -> str:
    """Return the SQL for a value with midnight in place of its time of day."""
    return f"regexp_replace({column}, '{_CLOCK}', '{_MIDNIGHT}')"


def seconds_sql(column: str) -> str:
    """Return the SQL for the seconds from midnight to a value's time of day, or 0."""

    def number(group: str) -> str:
        return f"coalesce(try_cast(replace(t.{group}, ',', '.') AS DOUBLE), 0)"

    hour = number("hour")
    hour_of_day = (
        f"CASE t.half WHEN '' THEN {hour} ELSE {hour} % 12 + 12 * (lower(t.half) = 'p')::INT END"
    )
    seconds = f"3600 * ({hour_of_day}) + 60 * {number('minute')} + {number('second')}"
    groups = f"regexp_extract({column}, '{_CLOCK}', {_CLOCK_GROUPS})"
    # The comprehension over a list of one serves only to give the groups the name t.
    return f"[{seconds} FOR t IN [{groups}]][1]"


def names_a_date(text: str) -> bool:
    """Return whether `text` has a month or a weekday, which the alphabet would put out of order."""
    names = parser.parserinfo()
    words = re.findall(r"[^\W\d_]+", text)
    return any(names.month(word) or names.weekday(word) is not None for word in words)


class DateReader:
    """A reader of the values of `day_sql`.

    :param order: One of the DATE_ORDERS.
    :param is_given: Whether the user chose that order, by `-date-order`.
    """

    def __init__(self, order: str, is_given: bool) -> None:
        self._order = order
        self._is_given = is_given
        # The first value settles whether all are dates, or all are times of day alone.
        self._has_dates: bool | None = None
        # This has each zone that was named without an offset, and UTC for all that had one.
        self.zones: set[str] = set()

    def _note_zone(self, name: str | None, offset: int | None) -> int:
        """Record the time zone that dateutil met, and return its offset in seconds."""
        if offset is not None:
            self.zones.add("UTC")
        elif name:
            self.zones.add(name)
        return offset or 0

    def _order_for(self, numbers: re.Match[str] | None) -> str:
        """Return the order in which to read a value, or "" to leave that to dateutil."""
        if numbers:
            return "ymd" if len(numbers["first"]) == 4 else self._order
        # Beside the name of a month, the day comes first unless -date-order says otherwise.
        return "ymd" if self._is_given and self._order == "ymd" else ""

    def _follows(self, order: str, numbers: re.Match[str], date: datetime.datetime) -> bool:
        """Return whether `date` is what the three `numbers` mean in this `order`."""
        if order == "mdy" and numbers["mark"] == "." and not self._is_given:
            return False  # Dates with dots are not written with the month first.
        digits = dict(zip(order, numbers.group("first", "second", "third"), strict=True))
        return (
            int(digits["d"]) == date.day
            and int(digits["m"]) == date.month
            and len(digits["y"]) in (2, 4)
        )

    def _parse(self, text: str) -> datetime.datetime:
        numbers = _THREE_NUMBERS.search(text)
        order = self._order_for(numbers)
        date: datetime.datetime = parser.parse(
            text,
            default=_NO_DATE,
            dayfirst=order == "dmy",
            yearfirst=order == "ymd",
            tzinfos=self._note_zone,
        )
        # dateutil silently takes another order for a value that does not fit the one asked for.
        if numbers and not self._follows(order, numbers, date):
            raise ValueError
        is_far_ahead = date.year > datetime.date.today().year + _YEARS_AHEAD
        if is_far_ahead and str(date.year) not in text:
            date = date.replace(year=date.year - 100)
        return date

    def seconds(self, day: str) -> float | None:
        """Return the seconds from 1970 to `day`, or None if it is not of the kind read so far."""
        text = _ORNAMENTS.sub("", day.translate(_EAST_ASIAN_MARKS)).strip()
        if _NOT_A_DATE.search(text):
            return None
        try:
            date = self._parse(text)
            zone = date.tzinfo or datetime.timezone.utc
            seconds = (date.replace(tzinfo=zone) - _EPOCH).total_seconds()
        except (ValueError, ArithmeticError):
            return None
        has_date = date.year != _NO_DATE.year
        if self._has_dates is None:
            self._has_dates = has_date
        if has_date != self._has_dates:
            return None
        if has_date:
            return seconds if date.year >= _FIRST_YEAR_OF_FOUR_DIGITS else None
        is_time_alone = day.strip() == _MIDNIGHT.strip()
        return seconds if is_time_alone else None

    def all_seconds(self, days: Sequence[str]) -> list[float]:
        """Return the seconds of `days`, up to the first that cannot be read."""
        times = []
        for day in days:
            seconds = self.seconds(day)
            if seconds is None:
                break
            times.append(seconds)
        return times


def readers(date_order: str | None) -> dict[str, DateReader]:
    """Return a reader for `date_order`, or without one for each order that values might have."""
    if date_order:
        return {date_order: DateReader(date_order, is_given=True)}
    return {order: DateReader(order, is_given=False) for order in DATE_ORDERS}
