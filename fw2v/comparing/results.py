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
    q: float
    count_before: int
    count_after: int
    neighbors_before: list[str]
    neighbors_after: list[str]


@dataclass(frozen=True)
class Uses:
    word: str
    count_before: int
    count_after: int


def shown_q(q: float) -> str:
    """Format `q` rounded up, so as not to overstate significance."""
    return f"{math.ceil(round(q * 1e4, 6)) / 1e4:.4f}"


@dataclass(frozen=True)
class Drift:
    words: list[Change]
    only_before: list[Uses]
    only_after: list[Uses]
    not_tested: list[Uses]  # among the requested words
    tested: int
    changed: int

    @property
    def summary(self) -> str:
        return f"{self.changed:,} of the {self.tested:,} words tested changed at q ≤ {LEVEL}."

    def _untested(self) -> dict[str, list[Uses]]:
        return {
            "only before": self.only_before,
            "only after": self.only_after,
            "too rare to test": self.not_tested,
        }

    def _rows(self) -> list[list[str]]:
        rows = [
            [c.word, f"{c.change:.3f}", shown_q(c.q), str(c.count_before), str(c.count_after)]
            for c in self.words
        ]
        return [["word", "change", "q", "count_before", "count_after"], *rows]

    def as_table(self) -> str:
        head, *rows = aligned(self._rows()).split("\n")
        blocks = [
            f"{row}\n  before: {printable_cell(' '.join(c.neighbors_before))}"
            f"\n  after:  {printable_cell(' '.join(c.neighbors_after))}"
            for row, c in zip(rows, self.words, strict=True)
        ]
        untested = [
            f"{name.capitalize()}: "
            + ", ".join(
                f"{printable_cell(u.word)} ({u.count_before} → {u.count_after})" for u in words
            )
            for name, words in self._untested().items()
            if words
        ]
        return "\n\n".join(["\n".join([head, *blocks])] * bool(blocks) + untested + [self.summary])

    def as_csv(self) -> str:
        head, *rows = self._rows()
        for row, c in zip(rows, self.words, strict=True):
            verdict = "changed" if c.q <= LEVEL else "no evidence"
            row += [" ".join(c.neighbors_before), " ".join(c.neighbors_after), verdict]
        for name, words in self._untested().items():
            rows += [
                [u.word, "", "", str(u.count_before), str(u.count_after), "", "", name]
                for u in words
            ]
        head += ["neighbors_before", "neighbors_after", "verdict"]
        return TABLE_FORMATS["csv"](Table([head, *rows], []))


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
