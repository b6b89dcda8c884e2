"""Dates that are not in ISO form, as dateutil reads them.

It is too slow for every row of a log. So SQL takes the time of day out of each value, and
dateutil reads only what is left, which is much the same for a whole day.
"""

import datetime
import re
from collections.abc import Sequence

from dateutil import parser

from fw2v.settings.files import DATE_ORDERS

_CLOCK = (
    r"(?i)(^|[^\d+-])([01]?\d|2[0-4]):(\d\d)(?::(\d\d(?:[.,]\d+)?))?"
    r"(?:[\s\x{a0}\x{202f}]*([ap])\.?m\b\.?)?"
)
_MIDNIGHT = " 00:00 "
_NO_DATE = datetime.datetime(4, 1, 1)  # a leap year that no value gives
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_YEARS_AHEAD = 10  # past which a year of two digits belongs to the last century
_EAST_ASIAN_MARKS = str.maketrans("年月日년월일", "-- -- ")
# JavaScript's GMT+0200 (Eastern European Time) is ahead of UTC, and dateutil takes it for behind.
_ORNAMENTS = re.compile(r"(GMT|UTC)(?=[-+]\d)|\([^)]*\)$|[][]")
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d+)([-/.]) ?(\d+)[-/.] ?(\d+)(?![\d:])")
_NOT_A_DATE = re.compile(r"^\W*\d+([.,]\d+)?\W*$|(?<!\d)\d{6}(?!\d)")


def day_sql(column: str) -> str:
    """Return the SQL for a value with midnight in place of its time of day."""
    return f"regexp_replace({column}, '{_CLOCK}', '{_MIDNIGHT}')"


def seconds_sql(column: str) -> str:
    """Return the SQL for the seconds from midnight to a value's time of day, or 0."""
    parts = f"regexp_extract({column}, '{_CLOCK}', ['before', 'hour', 'minute', 'second', 'half'])"
    hour, minute, second = (
        f"coalesce(try_cast(replace(t.{part}, ',', '.') AS DOUBLE), 0)"
        for part in ("hour", "minute", "second")
    )
    hours = (
        f"CASE t.half WHEN '' THEN {hour} ELSE {hour} % 12 + 12 * (lower(t.half) = 'p')::INT END"
    )
    return f"[3600 * ({hours}) + 60 * {minute} + {second} FOR t IN [{parts}]][1]"


def names_a_date(text: str) -> bool:
    """Whether `text` has a month or a weekday, which the alphabet would put in the wrong order."""
    names, words = parser.parserinfo(), re.findall(r"[^\W\d_]+", text)
    return any(names.month(word) or names.weekday(word) is not None for word in words)


class DateReader:
    """Reads the values of `day_sql` in one of the DATE_ORDERS."""

    def __init__(self, order: str, is_given: bool) -> None:
        self._order, self._is_given = order, is_given
        self._has_dates: bool | None = None  # as against times of day alone
        self.zones: set[str] = set()  # the names that came with no offset, and UTC for all offsets

    def _offset(self, name: str | None, offset: int | None) -> int:
        if name or offset is not None:
            self.zones.add(name if name and offset is None else "UTC")
        return offset or 0

    def _parse(self, text: str) -> datetime.datetime:
        numbers = _THREE_NUMBERS.search(text)
        if numbers:
            order = "ymd" if len(numbers[1]) == 4 else self._order
        else:  # beside the name of a month, the day comes first unless -date-order says otherwise
            order = "ymd" if self._is_given and self._order == "ymd" else ""
        date: datetime.datetime = parser.parse(
            text,
            default=_NO_DATE,
            dayfirst=order == "dmy",
            yearfirst=order == "ymd",
            tzinfos=self._offset,
        )
        if numbers:  # dateutil silently takes another order for a value that does not fit
            parts = dict(zip(order, numbers.group(1, 3, 4), strict=True))
            unheard_of = order == "mdy" and numbers[2] == "." and not self._is_given
            fits = (int(parts["d"]), int(parts["m"])) == (date.day, date.month)
            if unheard_of or not fits or len(parts["y"]) not in (2, 4):
                raise ValueError
        if date.year > datetime.date.today().year + _YEARS_AHEAD and str(date.year) not in text:
            date = date.replace(year=date.year - 100)
        return date

    def seconds(self, day: str) -> float | None:
        """Return the seconds from 1970 to `day`, or None if it is not of the kind read so far."""
        text = _ORNAMENTS.sub("", day.translate(_EAST_ASIAN_MARKS)).strip()
        try:
            if _NOT_A_DATE.search(text):
                return None
            date = self._parse(text)
            seconds = (date.replace(tzinfo=date.tzinfo or _EPOCH.tzinfo) - _EPOCH).total_seconds()
        except (ValueError, ArithmeticError):
            return None
        has_date = date.year != _NO_DATE.year
        self._has_dates = has_date if self._has_dates is None else self._has_dates
        is_whole = date.year > 999 if has_date else day.strip() == _MIDNIGHT.strip()
        return seconds if is_whole and has_date == self._has_dates else None

    def all_seconds(self, days: Sequence[str]) -> list[float]:
        """Return the seconds of `days`, up to the first that cannot be read."""
        found = []
        for day in days:
            if (seconds := self.seconds(day)) is None:
                break
            found.append(seconds)
        return found


def readers(order: str | None) -> dict[str, DateReader]:
    """Return a reader for `order`, or for each order that the values might have."""
    return {own: DateReader(own, order is not None) for own in ([order] if order else DATE_ORDERS)}
