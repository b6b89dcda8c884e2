"""The columns of a table that a corpus is read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fw2v.settings.files import LayoutFiles
from fw2v.system.streams import typed_text

_FLAGS = "-field", "-group-by", "-order-by"

OneOrMore = str | Sequence[str]


def _several(names: OneOrMore | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


@dataclass(frozen=True)
class Columns:
    """The names given to `-field`, `-group-by` and `-order-by`. With none, it is false."""

    fields: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    orders: tuple[str, ...] = ()
    date_order: str | None = None

    @classmethod
    def of(cls, files: LayoutFiles) -> "Columns":
        fields, keys, orders = (
            tuple(map(typed_text, _several(names)))
            for names in (files.field, files.group_by, files.order_by)
        )
        return cls(fields, keys, orders, files.date_order)

    @classmethod
    def of_model(cls, rules: Mapping[str, Any]) -> "Columns":
        """Return the columns that `stored` put into a model's rules."""
        fields, keys, orders = map(_several, [*rules.get("columns", ()), None, None, None][:3])
        return cls(fields, keys, orders, rules.get("date_order"))

    def __bool__(self) -> bool:
        return bool(self.fields)

    @property
    def names(self) -> tuple[str, ...]:
        return self.fields + self.keys + self.orders

    def _by_flag(self) -> dict[str, OneOrMore]:
        given = zip(_FLAGS, (self.fields, self.keys, self.orders), strict=True)
        return {flag: own[0] if len(own) == 1 else list(own) for flag, own in given if own}

    def stored(self) -> dict[str, Any]:
        """Return their part of a model's rules."""
        dates = {"date_order": self.date_order} if self.date_order else {}
        return {"columns": list(self._by_flag().values()), **dates}

    def flags(self) -> dict[str, OneOrMore]:
        """Return the values by flag, with a list for a flag that is repeated."""
        return self._by_flag() | ({"-date-order": self.date_order} if self.date_order else {})

    def __str__(self) -> str:
        return " ".join(f"{flag} {x}" for flag, own in self.flags().items() for x in _several(own))
