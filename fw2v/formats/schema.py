"""The forms that values of JSON must have, and the check of a value against one."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from fw2v.errors import brief
from fw2v.settings.rules import MAX_COUNT


def _refuse(name: str, value: Any, expected: str) -> NoReturn:
    # A pickle's containers can share their parts, and so be too long to print.
    if value is None or isinstance(value, str | int | float):
        raise ValueError(f"its {name} is {brief(value)}, and must be {expected}")
    raise ValueError(f"its {name} is not {expected}")


@dataclass(frozen=True)
class Value:
    """A form that one test decides. `expected` is the words that follow "must be"."""

    expected: str
    accepts: Callable[[Any], bool]

    def check(self, value: Any, name: str) -> None:
        """Raise ValueError unless `value`, which the message calls `name`, has this form."""
        if not self.accepts(value):
            _refuse(name, value, self.expected)

    def or_null(self) -> "Value":
        """Return this form, extended by null."""
        return Value(f"{self.expected}, or null", lambda raw: raw is None or self.accepts(raw))


@dataclass(frozen=True)
class ListOf:
    """A list of any length, whose items have one form."""

    item: "Form"

    def check(self, value: Any, name: str) -> None:
        """Raise ValueError unless `value`, which the message calls `name`, has this form."""
        if not isinstance(value, list):
            _refuse(name, value, "a list")
        for index, item in enumerate(value):
            self.item.check(item, f"{name}[{index}]")


@dataclass(frozen=True)
class Fields:
    """An object.

    :param forms: The form of each value that it may have, by its key.
    :param required: The keys that it must have.
    :param others: The form of the value of any other key. With None, it may be anything.
    """

    forms: Mapping[str, "Form"]
    required: Sequence[str] = ()
    others: "Form | None" = None

    def check(self, value: Any, name: str) -> None:
        """Raise ValueError unless `value`, which the message calls `name`, has this form."""
        if not isinstance(value, dict):
            _refuse(name, value, "an object")
        for key in self.required:
            if key not in value:
                raise ValueError(f"its {name} lacks {key}")
        for key, item in value.items():
            if form := self.forms.get(key, self.others):
                form.check(item, f"{name}.{key:.40}")


Form = Value | ListOf | Fields


def whole(lowest: int, highest: int = MAX_COUNT) -> Value:
    """Return the form of a whole number within these bounds. Neither true nor 1.0 is one."""
    return Value(
        f"a whole number from {lowest:,} to {highest:,}",
        lambda value: type(value) is int and lowest <= value <= highest,
    )


def number(lowest: float, highest: float = sys.float_info.max) -> Value:
    """Return the form of a number within these bounds, which NaN never is."""
    return Value(
        f"a number from {lowest:g} to {highest:g}",
        lambda value: type(value) in (int, float) and lowest <= value <= highest,
    )


def one_of(*names: str) -> Value:
    """Return the form of a string that is one of `names`."""
    return Value(" or ".join(names), lambda value: value in names)


def _list_of_types(expected: str, *types: type) -> Value:
    # This is many times quicker than a `ListOf`, and a vocabulary has millions of words.
    return Value(
        expected, lambda value: isinstance(value, list) and set(map(type, value)) <= set(types)
    )


_INTEGERS = _list_of_types("a list of integers", int)
_ANY_FLOAT = number(-sys.float_info.max)
COUNT = whole(0)
# A figure of a report, such as a loss, may be NaN or infinite.
FIGURE = Value("a number", lambda value: type(value) is float or _ANY_FLOAT.accepts(value))
BOOLEAN = Value("true or false", lambda value: isinstance(value, bool))
STRING = Value("a string", lambda value: isinstance(value, str))
STRINGS = _list_of_types("a list of strings", str)
WHOLE_NUMBERS = Value(
    f"a list of whole numbers from 0 to {MAX_COUNT:,}",
    lambda value: (
        _INTEGERS.accepts(value)
        and 0 <= min(value, default=0) <= max(value, default=0) <= MAX_COUNT
    ),
)
