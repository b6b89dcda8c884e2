"""The rules that the values of settings obey, each with its parser."""

import codecs
import dataclasses
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MAX_COUNT = 2**63 - 1
AUTO = "auto"  # The value by which a user leaves a setting to fw2v.


@dataclass(frozen=True)
class Rule:
    """A kind of value.

    :param metavar: What stands for the value in `--help`.
    :param expected: The words that follow "must be" when a value is refused.
    :param parse: It converts what a user typed or passed, or raises ValueError or TypeError.
    :param repeatable: Whether each use of the flag adds to the value, and does not replace it.
    """

    metavar: str
    expected: str
    parse: Callable[[Any], Any]
    repeatable: bool = False

    def is_auto(self, value: Any) -> bool:
        """Return whether a parsed `value` stands for the word auto."""
        return value in (None, AUTO) and AUTO in self.metavar.split("|")


def _checked(value: Any, acceptable: bool) -> Any:
    if not acceptable:
        raise ValueError
    return value


def whole(low: int, high: int) -> Rule:
    """Return the rule of whole numbers from `low` to `high`, inclusive."""

    def parse(raw: Any) -> Any:
        value = int(str(raw))
        return _checked(value, low <= value <= high)

    return Rule("N", f"a whole number from {low:,} to {high:,}", parse)


def real(expected: str, acceptable: Callable[[float], bool]) -> Rule:
    """Return the rule of finite numbers that are `acceptable`, as `expected` says in words."""

    def parse(raw: Any) -> Any:
        value = float(raw)
        return _checked(value, math.isfinite(value) and acceptable(value))

    return Rule("X", expected, parse)


def choice(*names: str) -> Rule:
    """Return the rule of a value that is one of `names`."""
    return Rule("|".join(names), " or ".join(names), lambda raw: _checked(raw, raw in names))


def optional(rule: Rule, absent: str) -> Rule:
    """Return `rule` extended by the word `absent`, which stands for None."""
    return Rule(
        f"{rule.metavar}|{absent}",
        f"{rule.expected}, or {absent}",
        lambda raw: None if raw in (None, absent) else rule.parse(raw),
    )


def listed(rule: Rule) -> Rule:
    """Return the rule of a list of values of `rule`, with commas between them."""

    def parse(raw: Any) -> Any:
        values = []
        items = [raw] if isinstance(raw, str) else raw
        for item in items:
            if isinstance(item, str):
                values += [value.strip() for value in item.split(",")]
            else:
                values.append(item)
        return tuple(map(rule.parse, values))

    expected = f"a list with commas, each {rule.expected}"
    return Rule(f"{rule.metavar},...", expected, parse, repeatable=True)


def _path(raw: Any) -> Any:
    return _checked(os.fspath(raw), os.fspath(raw) != "")


def _paths(raw: Any) -> Any:
    several = [raw] if isinstance(raw, str | os.PathLike) else list(raw)
    return _checked(tuple(map(_path, several)), len(several) > 0)


def _words(raw: Any) -> Any:
    words = (raw,) if isinstance(raw, str) else tuple(raw)
    return _checked(words, all(isinstance(word, str) for word in words))


def _columns(raw: Any) -> Any:
    """Return None, one name as a string, or several as a tuple."""
    if not isinstance(raw, list | tuple):
        return None if raw is None else str(raw)
    names = tuple(dict.fromkeys(map(str, raw)))
    return _checked(names[0] if len(names) == 1 else names, len(names) > 0)


def _encoding(raw: Any) -> Any:
    try:
        # This refuses codecs that are no encodings of text files, such as base64 and idna.
        "text".encode(raw).decode(raw, "surrogateescape")
    except LookupError:
        raise ValueError from None
    return codecs.lookup(raw).name.removesuffix("-sig")


ENCODING = Rule("NAME", "the name of a text encoding, such as utf-16 or cp1252", _encoding)
POSITIVE = real("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = real("a number, 0 or more", lambda value: value >= 0)
SWITCH = Rule("0|1", "0 or 1", lambda raw: _checked(raw in (1, "1"), raw in (0, 1, "0", "1")))
FILE = Rule("FILE", "a file name", lambda raw: None if raw is None else _path(raw))
# This is the rule of a file that is written. Only its identity tells it from FILE.
OUTPUT = dataclasses.replace(FILE)
PATHS = Rule("PATH", "one or more paths", _paths, repeatable=True)
ANY_PATHS = dataclasses.replace(PATHS, parse=lambda raw: raw and _paths(raw))
NAME = Rule("NAME", "a name", str)
COLUMNS = Rule("NAME", "the name of a column", _columns, repeatable=True)
WORDS = Rule("WORD...", "words", _words, repeatable=True)
