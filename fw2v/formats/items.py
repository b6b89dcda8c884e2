"""What a recommender holds besides its vectors and counts, and the attributes of items."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fw2v.formats.archive import Archive
from fw2v.formats.members import Members
from fw2v.settings.models import BASKETS, SESSIONS, TEXT, WALKS
from fw2v.tokens.text_rules import Columns
from fw2v.types import Doubles, Ids, Longs

_WHOLE_LINE = 100  # A fixed window from this width on was meant to span a basket.
_CATALOG_RECORD = "feature_columns", "name_column", "names", "features"


def kind_of_lines(lines: str, columns: Columns) -> str:
    """Return whether a model predicts for text, baskets or sessions.

    Only `-lines` and `-group-by` make a recommender. A group is a basket or a session even if other
    flags had the model trained as one of text.

    :param lines: The setting of `-lines`.
    """
    if lines != TEXT:
        return TEXT if lines == WALKS else lines
    if columns.orders:
        return SESSIONS
    return BASKETS if columns.keys else TEXT


def _guessed_lines(flags: Mapping[str, Any], columns: Columns) -> str:
    """Return the kind of lines of a model whose file does not say, as release 0.3.0 guessed it."""
    lines = flags.get("lines", TEXT)
    has_fixed_window = not flags.get("shrink-window", True) and flags.get("sigma2") is None
    if lines == TEXT and not columns.keys and has_fixed_window and flags["window"] >= _WHOLE_LINE:
        return BASKETS
    return kind_of_lines(lines, columns)


class Repeats(NamedTuple):
    """How often a session's next item was the one last seen 1, 2, 3... steps before."""

    possible: Doubles  # times that there was such an item
    observed: Doubles
    by_chance: Doubles  # as many as drawing items by their popularity would give

    @property
    def are_common(self) -> bool:
        """Whether items recur more than half as often as they would by chance."""
        return bool(2 * self.observed.sum() > self.by_chance.sum())


def folded(text: str) -> str:
    """Return the form in which names and features compare, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def _are_starts(starts: Longs, lists: int, entries: int) -> bool:
    """Return whether `starts` cuts so many `entries` into so many `lists`, in order."""
    if len(starts) != lists + 1:
        return False
    return bool(starts[0] == 0 and starts[-1] == entries and np.all(starts[1:] >= starts[:-1]))


@dataclass(frozen=True, eq=False)
class Catalog:
    """The attributes of a model's words. Word w has the features `rows[starts[w] : starts[w + 1]]`.

    `features` names each row of the model's matrix "features", as a column and a value.
    """

    feature_columns: list[str]
    name_column: str | None
    names: list[str]  # by word, and empty for one with no name
    features: list[str]
    rows: Ids
    starts: Longs

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        rows_by_name: dict[str, list[int]] = {}
        for row, name in enumerate(self.names):
            if name:
                rows_by_name.setdefault(folded(name), []).append(row)
        return rows_by_name

    def words_named(self, name: str) -> list[int]:
        """Return the rows of the words with this name, in any case and with `_` for spaces."""
        return self._rows_by_name.get(folded(name), [])

    def first(self, words: int) -> "Catalog":
        """Return the attributes of the first `words` words."""
        starts = self.starts[: words + 1]
        return replace(self, names=self.names[:words], rows=self.rows[: starts[-1]], starts=starts)

    @classmethod
    def read(cls, archive: Archive) -> "Catalog | None":
        """Return the attributes in an archive, if it has any."""
        record = archive.record.get("items", {}).get("catalog")
        if not record:
            return None
        rows = archive.numbers("feature-rows")
        starts = archive.numbers("feature-starts")
        words = len(archive.words)
        if rows is None or starts is None or not _are_starts(starts, words, entries=len(rows)):
            raise ValueError("its items' lists of features do not fit")
        if len(record["names"]) != words:
            raise ValueError("its items' names do not fit")
        feature_count = len(record["features"])
        if np.any((rows < 0) | (rows >= feature_count)):
            raise ValueError("an item has a feature that the model lacks")
        if len(set(record["features"])) < feature_count:
            raise ValueError("it lists a feature twice")
        return cls(**record, rows=rows.astype(np.int32), starts=starts)


@dataclass(frozen=True, eq=False)
class Items:
    """The stored record of a `Recommender`.

    :param lines: Whether it predicts for baskets or for sessions.
    :param mean_length: The mean number of items in the lines that it was first trained on.
    :param repeats: How often the items of its sessions recurred.
    """

    lines: str
    mean_length: float
    repeats: Repeats | None = None

    @classmethod
    def read(cls, archive: Archive, columns: Columns) -> "Items | None":
        """Return the record of a word2vec model's recommender, or None if it is a model of text."""
        record = archive.record.get("items")
        if record is None:
            corpus = {"tokens": _WHOLE_LINE, "lines": 1} | archive.record.get("corpus", {})
            record = {
                "lines": _guessed_lines(archive.record["settings"], columns),
                "mean_length": corpus["tokens"] / max(corpus["lines"], 1),
            }
        if record["lines"] == TEXT:
            return None
        repeats = Repeats(*np.array(record["repeats"], float)) if "repeats" in record else None
        if repeats and not len(repeats.possible):
            raise ValueError("its counts of repeats are empty")
        return cls(lines=record["lines"], mean_length=record["mean_length"], repeats=repeats)


def item_members(items: Items | None, catalog: Catalog | None) -> Members:
    """Return what a recommender and the attributes of items add to an archive.

    A model of text says that it is one, so that no reader need guess.
    """
    record: dict[str, Any] = {"lines": TEXT}
    numbers: dict[str, Longs] = {}
    if items:
        record = {"lines": items.lines, "mean_length": items.mean_length}
        if items.repeats:
            record["repeats"] = [counts.tolist() for counts in items.repeats]
    if catalog:
        record["catalog"] = {name: getattr(catalog, name) for name in _CATALOG_RECORD}
        numbers = {"feature-rows": catalog.rows.astype(int), "feature-starts": catalog.starts}
    return Members({"items": record}, numbers=numbers)
