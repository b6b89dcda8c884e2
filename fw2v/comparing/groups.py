"""The groups into which the values of the column `-by` fall."""

import bisect
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from fw2v.errors import Fw2vError, SettingError, needing_extra
from fw2v.progress import log
from fw2v.settings.files import MAX_GROUPS, GroupFiles
from fw2v.system.streams import decode_argument, examples


class Grouping(NamedTuple):
    starts: dict[str, str | None]  # the groups in order, each with the cut that starts it, if any
    group_of: dict[str, str]  # by value; those that are left out are absent


def composed(value: str) -> str:
    """Return `value` in NFC, so that values that look the same are the same."""
    return unicodedata.normalize("NFC", value)


def _natural_order(value: str) -> list[str | int]:
    return [int(x) if at % 2 else x for at, x in enumerate(re.split(r"(\d{1,99})", value))]


def _periods(values: list[str], files: GroupFiles) -> Grouping:
    with needing_extra("tables", "-cuts"):
        from fw2v.sources.tables.ordering import ranks_with_cuts

    given = list(map(decode_argument, files.cuts))
    ranks, of_cuts = ranks_with_cuts(values, given, str(files.by), files.date_order)
    if of_cuts != sorted(set(of_cuts)):
        raise SettingError("Give -cuts in rising order, with commas only between them.")
    middle = map("{} to {}".format, given, given[1:])
    names = [f"before {given[0]}", *middle, f"from {given[-1]}"]
    periods = [names[bisect.bisect_right(of_cuts, rank)] for rank in ranks]
    if len(set(periods)) < 2:
        first, last = (values[ranks.index(end(ranks))] for end in (min, max))
        raise SettingError(
            f"-cuts leaves all the documents in one period, as {files.by} runs from {first} to "
            f"{last}."
        )
    starts = dict(zip(names, [None, *given], strict=True))
    return Grouping(starts, dict(zip(values, periods, strict=True)))


def grouping_of(cells: Collection[str], files: GroupFiles) -> Grouping:
    """Return the groups that `-groups` or `-cuts` make of these cells, or else one a value."""
    values = [value for value in dict.fromkeys(cells) if value]
    if not values:
        raise Fw2vError(f"The column {files.by} is empty.")
    if files.cuts:
        return _periods(values, files)
    present = sorted(values, key=_natural_order)
    names = [composed(decode_argument(name)) for name in files.groups] or present
    if not (2 <= len(names) <= MAX_GROUPS and set(names) <= set(present)):
        raise SettingError(
            f"The column {files.by} has {len(present):,} value(s): {examples(present, 20)}. "
            f"Name 2 to {MAX_GROUPS} of them with -groups A,B, or make periods with -cuts X,Y."
        )
    spellings = dict[str, str]()
    for value in present:
        first = spellings.setdefault(value.casefold(), value)
        if first != value and (first in names or value in names):
            log.warning(f"The column {files.by} has both {examples([first, value])}: two groups.")
    return Grouping(dict.fromkeys(names), {name: name for name in names})
