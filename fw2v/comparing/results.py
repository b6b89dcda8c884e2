"""The results of comparisons, and their formats. Field names are the JSON keys."""

import dataclasses
import math
from dataclasses import dataclass

from fw2v.formats.tables import TABLE_FORMATS, Table, aligned, printable_cell, versioned_json

LEVEL = 0.05  # the largest q at which a word is called changed


@dataclass(frozen=True)
class Change:
    word: str
    change: float
    q: float | None  # None, as are `low` and `high`, if there are too few blocks to judge
    count_before: int
    count_after: int
    neighbors_before: list[str]
    neighbors_after: list[str]
    low: float | None = None
    high: float | None = None

    @property
    def is_called(self) -> bool:
        return self.q is not None and self.q <= LEVEL


@dataclass(frozen=True)
class Group:
    """One side of a comparison, with the units of it that were shuffled."""

    name: str
    unit: str
    units: int
    duplicates: int  # documents
    repeated_passages: int


@dataclass(frozen=True)
class Uses:
    word: str
    count_before: int
    count_after: int


def shown_q(q: float | None) -> str:
    """Format `q` rounded up, so as not to overstate significance."""
    return "" if q is None else f"{math.ceil(round(q * 1e4, 6)) / 1e4:.4f}"


@dataclass(frozen=True)
class Drift:
    words: list[Change]
    only_before: list[Uses]
    only_after: list[Uses]
    not_tested: list[Uses]  # among the requested words
    tested: int
    changed: int
    groups: list[Group]  # before, and after

    @property
    def summary(self) -> str:
        if self.words and self.words[0].q is None:
            return (
                f"There are too few blocks for any claim, so {self.tested:,} words are only ranked."
            )
        return f"{self.changed:,} of the {self.tested:,} words tested changed at q ≤ {LEVEL}."

    @property
    def shuffled(self) -> str:
        """A sentence that names the units of the test, beyond which its result says nothing."""
        sides = (f"{own.units:,} {own.unit} ({printable_cell(own.name)})" for own in self.groups)
        return f"The units shuffled were {' and '.join(sides)}."

    def _side_names(self) -> list[str]:
        return [printable_cell(group.name) for group in self.groups]

    def _untested(self) -> dict[str, list[Uses]]:
        before, after = self._side_names()
        return {
            f"only {before}": self.only_before,
            f"only {after}": self.only_after,
            "too rare to test": self.not_tested,
        }

    def _rows(self) -> list[list[str]]:
        rows = [
            [c.word, f"{c.change:.3f}", shown_q(c.q), str(c.count_before), str(c.count_after)]
            for c in self.words
        ]
        return [["word", "change", "q", "count_before", "count_after"], *rows]

    def as_table(self) -> str:
        names, (head, *rows) = self._side_names(), self._rows()
        head[3:] = [*(f"count_{name}" for name in names), "95% interval"]
        for row, c in zip(rows, self.words, strict=True):
            row.append("" if c.low is None else f"{c.low:.3f} to {c.high:.3f}")
        heading, *lines = aligned([head, *rows]).split("\n")
        before, after = (f"{name}:".ljust(1 + max(map(len, names))) for name in names)
        blocks = [
            f"{line}\n  {before} {printable_cell(' '.join(c.neighbors_before))}"
            f"\n  {after} {printable_cell(' '.join(c.neighbors_after))}"
            for line, c in zip(lines, self.words, strict=True)
        ]
        untested = [
            f"{name[0].upper()}{name[1:]}: "
            + ", ".join(
                f"{printable_cell(u.word)} ({u.count_before} → {u.count_after})" for u in words
            )
            for name, words in self._untested().items()
            if words
        ]
        ending = f"{self.shuffled}\n{self.summary}"
        return "\n\n".join(["\n".join([heading, *blocks])] * bool(blocks) + untested + [ending])

    def as_csv(self) -> str:
        head, *rows = self._rows()
        for row, c in zip(rows, self.words, strict=True):
            verdict = (
                "changed" if c.is_called else "too few blocks" if c.q is None else "no evidence"
            )
            row += [" ".join(c.neighbors_before), " ".join(c.neighbors_after), verdict]
            row += ["" if end is None else f"{end:.3f}" for end in (c.low, c.high)]
        for name, words in self._untested().items():
            rows += [
                [u.word, "", "", str(u.count_before), str(u.count_after), "", "", name, "", ""]
                for u in words
            ]
        head += ["neighbors_before", "neighbors_after", "verdict", "low", "high", "shuffled"]
        return TABLE_FORMATS["csv"](Table([head, *([*row, self.shuffled] for row in rows)], []))


@dataclass(frozen=True)
class Neighbor:
    word: str
    share: float
    cosine: float


@dataclass(frozen=True)
class Neighborhood:
    word: str
    count: int
    stability: float
    verdict: str
    neighbors: list[Neighbor]


@dataclass(frozen=True)
class Stability:
    words: list[Neighborhood]
    runs: int

    def as_table(self) -> str:
        blocks = []
        for item in self.words:
            rows = [[f"  {n.word}", f"{n.share:.0%}", f"{n.cosine:.3f}"] for n in item.neighbors]
            word = f"{printable_cell(item.word)} ({item.count:,} uses)"
            verdict = f"is {item.verdict}: two runs share {item.stability:.0%} of its neighbours"
            blocks.append(
                f"{word} {verdict}.\n" + aligned([["  neighbour", "share", "cosine"], *rows])
            )
        return "\n\n".join(blocks)

    def as_csv(self) -> str:
        rows = [["word", "count", "stability", "verdict", "neighbor", "share", "cosine"]]
        for item in self.words:
            start = [item.word, str(item.count), f"{item.stability:.3f}", item.verdict]
            cells = [[n.word, f"{n.share:.3f}", f"{n.cosine:.3f}"] for n in item.neighbors]
            rows += [start + near for near in cells or [["", "", ""]]]
        return TABLE_FORMATS["csv"](Table(rows, []))


def formatted(found: Drift | Stability, kind: str) -> str:
    if kind == "json":
        return versioned_json(dataclasses.asdict(found))
    return found.as_csv() if kind == "csv" else found.as_table()
