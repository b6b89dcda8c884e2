"""What a model of baskets or sessions holds besides its vectors and counts."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fw2v.formats.archive import Archive
from fw2v.settings.models import BASKETS, SESSIONS, TEXT, WALKS
from fw2v.tokens.text_rules import Columns
from fw2v.types import Doubles, Ids, Longs

_WHOLE_LINE = 100  # a fixed window from this width on is meant to span a basket


def kind_of_lines(flags: Mapping[str, Any], columns: Columns) -> str:
    """Return whether these flags and columns make a model of text, baskets or sessions."""
    if (lines := flags.get("lines", TEXT)) != TEXT:
        return TEXT if lines == WALKS else str(lines)
    if columns.orders:
        return SESSIONS
    is_fixed = not flags.get("shrink-window", True) and flags.get("sigma2") is None
    return BASKETS if columns.keys or (is_fixed and flags["window"] >= _WHOLE_LINE) else TEXT


class Repeats(NamedTuple):
    """How often a session's next item was the one last seen 1, 2, 3... steps before."""

    possible: Doubles  # times that there was such an item
    observed: Doubles
    by_chance: Doubles  # as many as drawing items by their popularity would give

    @property
    def are_common(self) -> bool:
        return bool(2 * self.observed.sum() > self.by_chance.sum())


def folded(text: str) -> str:
    """Return the form in which names and features compare, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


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
        found: dict[str, list[int]] = {}
        for row, name in enumerate(self.names):
            if name:
                found.setdefault(folded(name), []).append(row)
        return found

    def words_named(self, name: str) -> list[int]:
        """Return the rows of the words with this name, in any case and with `_` for spaces."""
        return self._rows_by_name.get(folded(name), [])

    def first(self, words: int) -> "Catalog":
        starts = self.starts[: words + 1]
        return replace(self, names=self.names[:words], rows=self.rows[: starts[-1]], starts=starts)


_CATALOG_RECORD = "feature_columns", "name_column", "names", "features"


@dataclass(frozen=True, eq=False)
class Items:
    """The kind of a model's lines, with the repeats of sessions and the table of `-items`."""

    lines: str
    mean_length: float  # of the lines that the model was first trained on
    repeats: Repeats | None = None
    catalog: Catalog | None = None

    def first(self, words: int) -> "Items":
        return replace(self, catalog=self.catalog and self.catalog.first(words))

    def members(self) -> tuple[dict[str, Any], dict[str, Longs]]:
        """Return what they add to an archive's record and integers."""
        record: dict[str, Any] = {"lines": self.lines, "mean_length": self.mean_length}
        numbers: dict[str, Longs] = {}
        if self.repeats:
            record["repeats"] = [counts.tolist() for counts in self.repeats]
        if catalog := self.catalog:
            record["catalog"] = {name: getattr(catalog, name) for name in _CATALOG_RECORD}
            numbers = {"feature-rows": catalog.rows.astype(int), "feature-starts": catalog.starts}
        return {"items": record}, numbers

    @classmethod
    def read(cls, archive: Archive, columns: Columns) -> "Items | None":
        """Return the items of a word2vec model. Those of a file without any follow its flags."""
        corpus = {"tokens": _WHOLE_LINE, "lines": 1} | archive.record.get("corpus", {})
        implied = {
            "lines": kind_of_lines(archive.record["settings"], columns),
            "mean_length": corpus["tokens"] / max(corpus["lines"], 1),
        }
        record, repeats, catalog = archive.record.get("items", implied), None, None
        if record["lines"] == TEXT:
            return None
        if "repeats" in record:
            repeats = Repeats(*np.array(record["repeats"], float))
        if stored := record.get("catalog"):
            rows, starts = archive.numbers("feature-rows"), archive.numbers("feature-starts")
            if rows is None or starts is None or len(starts) != len(archive.words) + 1:
                raise ValueError("its items' attributes do not fit")
            catalog = Catalog(**stored, rows=rows.astype(np.int32), starts=starts)
        return cls(record["lines"], record["mean_length"], repeats, catalog)
