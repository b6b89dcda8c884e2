"""What the results of all comparisons share. The names of their fields are the JSON keys."""

import abc
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fw2v.formats.tables import printable_cell, versioned_json

LEVEL = 0.05  # the largest q at which a word is called changed
Z_95 = 1.96  # standard errors on either side of a 95% interval
MIN_DOCUMENTS = 3  # of a word, on each side
_MOST_NAMED = 6  # groups in a sentence


@dataclass(frozen=True)
class Group:
    """One side, group or period, with the units of it that were shuffled or resampled."""

    name: str
    unit: str
    units: int
    duplicates: int  # documents
    repeated_passages: int
    start: str | None = None  # the cut at which a period begins


def shown(figure: float | None) -> str:
    return "" if figure is None else f"{round(figure, 3) + 0:.3f}"  # adding 0 drops a minus zero


def are_periods(groups: Sequence[Group]) -> bool:
    return any(group.start for group in groups)


def units_of(groups: Sequence[Group]) -> str:
    """Name the units of a test, beyond which its result says nothing."""
    if len(groups) > _MOST_NAMED:
        counts = [own.units for own in groups]
        kinds = sorted({own.unit for own in groups}, key=lambda unit: (len(unit), unit))
        each = f"{min(counts):,} to {max(counts):,} in each of {len(groups)} groups"
        return printable_cell(f"{sum(counts):,} {' or '.join(kinds)}, {each}")
    *others, last = (f"{own.units:,} {own.unit} ({own.name})" for own in groups)
    return printable_cell(f"{', '.join(others)} and {last}" if others else last)


@dataclass(frozen=True)
class Result(abc.ABC):
    """The result of a command that prints it as `-format` says."""

    @abc.abstractmethod
    def as_table(self) -> str: ...

    @abc.abstractmethod
    def as_csv(self) -> str: ...

    def as_record(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def formatted(self, kind: str) -> str:
        if kind == "json":
            return versioned_json(self.as_record())
        return self.as_csv() if kind == "csv" else self.as_table()
