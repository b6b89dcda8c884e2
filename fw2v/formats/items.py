"""What a recommender holds besides its vectors and counts, and the attributes of items."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import Archive
from fw2v.formats.members import Members
from fw2v.settings.models import BASKETS, SESSIONS, TEXT, WALKS
from fw2v.tokens.text_rules import Columns
from fw2v.types import Doubles, Ids, Longs

_WHOLE_LINE = 100  # A fixed window from this width on was meant to span a basket.
_CATALOG_RECORD = "feature_columns", "name_column", "names", "features"
# Version 2 of a recommender's record adds the pairs, and counts repeats in other bins.
ITEMS_VERSION = 2
PAIR_UNIT = 1024  # This is the stored weight of two items that are alone or next to each other.
_HEAVIEST_PAIR = 1 << 62  # No update can make a sum of such weights overflow.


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
    """How often a session's next item was one that it had seen, in each of the `RepeatBins`."""

    possible: Doubles  # times that there was such an item
    observed: Doubles
    by_chance: Doubles  # as many as drawing items by their popularity would give


class RepeatBins(NamedTuple):
    """The bins of `Repeats`: for each bin of times in turn, one for each bin of steps.

    :param times: The least number of times that a session has had the item, for each bin.
    :param steps: The least number of steps since it last had it, for each bin.
    :param horizon: The most steps that are counted.
    """

    times: tuple[int, ...]
    steps: tuple[int, ...]
    horizon: int

    @property
    def size(self) -> int:
        """The number of all the bins."""
        return len(self.times) * len(self.steps)

    def of_times(self, times: Longs) -> Longs:
        """Return the bin of each number of `times`."""
        return np.searchsorted(self.times[1:], times, "right")

    def of_steps(self, steps: Longs) -> Longs:
        """Return the bin of each number of `steps`. The last is for all that are larger too."""
        return np.searchsorted(self.steps[1:], steps, "right")


# Models store their counts in these, so other bins need another ITEMS_VERSION.
REPEAT_BINS = RepeatBins(
    times=(1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 28, 40),
    steps=(1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 362, 512, 724),
    horizon=1000,
)
_STEPS_OF_VERSION_1 = 20


def folded(text: str) -> str:
    """Return the form in which names and features compare, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def _are_starts(starts: Longs, lists: int, entries: int) -> bool:
    """Return whether `starts` cuts so many `entries` into so many `lists`, in order."""
    if len(starts) != lists + 1:
        return False
    return bool(starts[0] == 0 and starts[-1] == entries and np.all(starts[1:] >= starts[:-1]))


class Pairs(NamedTuple):
    """The items that occur with each item. Item i has `partners[starts[i] : starts[i + 1]]`.

    They are in rising order. A weight adds up all the occurrences of its pair, in PAIR_UNIT.
    """

    starts: Longs
    partners: Ids
    weights: Longs

    @classmethod
    def none(cls, words: int) -> "Pairs":
        """Return the table of so many `words` that have no partners."""
        return cls(np.zeros(words + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.int64))

    def resized(self, words: int) -> "Pairs":
        """Return the table for so many `words`. A word that is cut goes from every list."""
        added = words + 1 - len(self.starts)
        if added >= 0:
            return self._replace(starts=np.pad(self.starts, (0, added), mode="edge"))
        kept = np.flatnonzero(self.partners[: self.starts[words]] < words)
        starts = np.searchsorted(kept, self.starts[: words + 1])
        return Pairs(starts, self.partners[kept], self.weights[kept])

    @classmethod
    def read(cls, archive: Archive) -> "Pairs":
        """Return the table in an archive that must have one."""
        starts = archive.numbers("pair-starts")
        partners = archive.numbers("pair-partners")
        weights = archive.numbers("pair-weights")
        if starts is None or partners is None or weights is None:
            raise ValueError("it lacks its items' pairs")
        words = len(archive.words)
        if len(weights) != len(partners) or not _are_starts(starts, words, entries=len(partners)):
            raise ValueError("its items' pairs do not fit")
        if partners.min(initial=0) < 0 or partners.max(initial=-1) >= words:
            raise ValueError("an item has a partner that the model lacks")
        # Only a new list may start with a lower row, so no list has more partners than words.
        starts_list = np.zeros(len(partners) + 1, np.bool_)
        starts_list[starts] = True
        if not np.all(starts_list[1:-1] | (partners[1:] > partners[:-1])):
            raise ValueError("an item's partners are out of order")
        if weights.min(initial=1) < 1 or weights.max(initial=1) > _HEAVIEST_PAIR:
            raise ValueError("a pair of items has an impossible weight")
        return cls(starts, partners.astype(np.int32), weights)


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
    :param pairs: Which items occurred together. It is None only in a record of version 1.
    """

    lines: str
    mean_length: float
    repeats: Repeats | None = None
    pairs: Pairs | None = None

    @property
    def repeat_bins(self) -> RepeatBins:
        """The bins of `repeats`. Version 1 has one for each step, however often an item came."""
        if self.pairs:
            return REPEAT_BINS
        steps = len(self.repeats.possible) if self.repeats else _STEPS_OF_VERSION_1
        return RepeatBins(times=(1,), steps=tuple(range(1, steps + 1)), horizon=steps)

    def resized(self, words: int) -> "Items":
        """Return the record for so many `words`, which are the first or have others after them."""
        return replace(self, pairs=self.pairs and self.pairs.resized(words))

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
        version = record.get("version", 1)
        if version > ITEMS_VERSION:
            raise Fw2vError(
                f"The items of {archive.name} have format version {version}, and this fw2v reads "
                f"up to {ITEMS_VERSION}. Upgrade fw2v."
            )
        repeats = Repeats(*np.array(record["repeats"], float)) if "repeats" in record else None
        if repeats and not len(repeats.possible):
            raise ValueError("its counts of repeats are empty")
        pairs = Pairs.read(archive) if version > 1 else None
        if pairs and repeats and len(repeats.possible) != REPEAT_BINS.size:
            raise ValueError("its counts of repeats do not fit")
        return cls(record["lines"], record["mean_length"], repeats=repeats, pairs=pairs)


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
        if items.pairs:
            record["version"] = ITEMS_VERSION
            numbers["pair-starts"] = items.pairs.starts
            numbers["pair-partners"] = items.pairs.partners.astype(int)
            numbers["pair-weights"] = items.pairs.weights
    if catalog:
        record["catalog"] = {name: getattr(catalog, name) for name in _CATALOG_RECORD}
        numbers |= {"feature-rows": catalog.rows.astype(int), "feature-starts": catalog.starts}
    return Members({"items": record}, numbers=numbers)
