"""The result of `drift`, and its table, CSV and JSON."""

import math
from dataclasses import dataclass
from typing import Any

from fw2v.comparing.results import LEVEL, Group, Result, are_periods, shown, units_of
from fw2v.formats.tables import TABLE_FORMATS, Table, aligned, printable_cell
from fw2v.pages.page import page


@dataclass(frozen=True)
class Passage:
    text: str
    source: str


@dataclass(frozen=True)
class Usage:
    """A word in one group. Its `position`, from `low` to `high`, is a point of its course."""

    group: str
    count: int
    neighbors: list[str]
    passages: list[Passage]
    position: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Uses:
    word: str
    counts: list[int]  # by group

    @property
    def count_before(self) -> int:
        return self.counts[0]

    @property
    def count_after(self) -> int:
        return self.counts[-1]


@dataclass(frozen=True)
class Change(Uses):
    change: float
    q: float | None  # None, as are `low` and `high`, if there are too few units to judge
    low: float | None
    high: float | None
    turn: str | None  # the cut that best divides a changed word's periods
    apart: str | None  # the one of three or more groups that uses a changed word most differently
    by_group: list[Usage]

    @property
    def neighbors_before(self) -> list[str]:
        return self.by_group[0].neighbors

    @property
    def neighbors_after(self) -> list[str]:
        return self.by_group[-1].neighbors

    @property
    def is_called(self) -> bool:
        return self.q is not None and self.q <= LEVEL

    @property
    def verdict(self) -> str:
        return (
            "changed" if self.is_called else "too few blocks" if self.q is None else "no evidence"
        )


def shown_q(q: float | None) -> str:
    """Format `q` rounded up, so as not to overstate significance."""
    return "" if q is None else f"{math.ceil(round(q * 1e4, 6)) / 1e4:.4f}"


def _on_one_line(text: str) -> str:
    return printable_cell(" ".join(text.split()))


@dataclass(frozen=True)
class Drift(Result):
    words: list[Change]
    only: list[Uses]  # the words that no more than one group has
    not_tested: list[Uses]  # among the requested words
    tested: int
    changed: int
    groups: list[Group]

    def _only_in(self, group: int) -> list[Uses]:
        return [own for own in self.only if own.counts[group]]

    @property
    def only_before(self) -> list[Uses]:
        return self._only_in(0)

    @property
    def only_after(self) -> list[Uses]:
        return self._only_in(-1)

    @property
    def has_two_sides(self) -> bool:
        return len(self.groups) == 2

    @property
    def summary(self) -> str:
        if self.words and self.words[0].q is None:
            return (
                f"There are too few blocks for any claim, so {self.tested:,} words are only ranked."
            )
        return f"{self.changed:,} of the {self.tested:,} words tested changed at q ≤ {LEVEL}."

    @property
    def shuffled(self) -> str:
        return f"The units shuffled were {units_of(self.groups)}."

    def untested(self) -> dict[str, list[Uses]]:
        """Return the words that were not tested, by the reason."""
        only = {f"only {own.name}": self._only_in(at) for at, own in enumerate(self.groups)}
        return {
            why: own for why, own in (only | {"too rare to test": self.not_tested}).items() if own
        }

    def as_record(self) -> dict[str, Any]:
        """Return the fields. Two groups are also given as before and after."""
        record = super().as_record()
        if self.has_two_sides:
            for word in [*record["words"], *record["only"], *record["not_tested"]]:
                word["count_before"], word["count_after"] = word["counts"]
            for word in record["words"]:
                sides = (own["neighbors"] for own in word["by_group"])
                word["neighbors_before"], word["neighbors_after"] = sides
            record["only_before"] = [own for own in record["only"] if own["count_before"]]
            record["only_after"] = [own for own in record["only"] if own["count_after"]]
        return record

    def formatted(self, kind: str) -> str:
        if kind != "html":
            return super().formatted(kind)
        names = [group.name for group in self.groups]
        title = " and ".join(names) if self.has_two_sides else f"{len(names)} groups"
        title = f"{len(names)} periods" if are_periods(self.groups) else title
        record = Result.as_record(self)
        for shown_word, word in zip(record["words"], self.words, strict=True):
            shown_word.update(q=shown_q(word.q), verdict=word.verdict)
        untested = {why: [own.word for own in words] for why, words in self.untested().items()}
        data = {"words": record["words"], "groups": record["groups"], "untested": untested}
        data["summary"] = f"{self.summary} {self.shuffled}"
        return page(f"How words differ: {title}", "drift.html", ["drift.js"], data)

    def _usage_lines(self, word: Change) -> list[str]:
        width = 1 + max(len(group.name) for group in self.groups)
        digits, lines = max(len(str(count)) for own in self.words for count in own.counts), []
        for own in word.by_group:
            cells = [f"{own.group}:".ljust(width)]
            if not self.has_two_sides:
                cells.append(f"{own.count:{digits}} uses, at {shown(own.position) or '-':>6} ")
            lines.append(printable_cell(" ".join([" ", *cells, *own.neighbors])).rstrip())
            lines += [f"    > {_on_one_line(f'{x.text} [{x.source}]')}" for x in own.passages]
        return lines

    def as_table(self) -> str:
        split = "turn" if are_periods(self.groups) else "apart"
        middle = [f"count_{own.name}" for own in self.groups] if self.has_two_sides else [split]
        rows = [["word", "change", "q", *middle, "95% interval"]]
        for own in self.words:
            cells = map(str, own.counts) if self.has_two_sides else [own.turn or own.apart or ""]
            interval = "" if own.low is None else f"{own.low:.3f} to {own.high:.3f}"
            rows.append([own.word, shown(own.change), shown_q(own.q), *cells, interval])
        heading, *lines = aligned(rows).split("\n")
        blocks = [
            "\n".join([line, *self._usage_lines(own)])
            for line, own in zip(lines, self.words, strict=True)
        ]

        def uses(own: Uses) -> str:
            return " → ".join(map(str, own.counts if self.has_two_sides else [sum(own.counts)]))

        untested = [
            f"{why[0].upper()}{why[1:]}: " + ", ".join(f"{own.word} ({uses(own)})" for own in words)
            for why, words in self.untested().items()
        ]
        listed = ["\n".join([heading, *blocks])] * bool(blocks)
        ending = f"{self.shuffled}\n{self.summary}"
        return "\n\n".join([*listed, *map(printable_cell, untested), ending])

    def as_csv(self) -> str:
        """Return a row for each word, with columns for each group."""
        names = [own.name for own in self.groups]

        def by_group(kind: str, cells: Any = None) -> dict[str, str]:
            return {f"{kind}_{name}": str(x) for name, x in zip(names, cells or names, strict=True)}

        rows = []
        for own in self.words:
            quoted = [
                " | ".join(_on_one_line(f"{x.text} [{x.source}]") for x in usage.passages)
                for usage in own.by_group
            ]
            rows.append(
                {"word": own.word, "change": shown(own.change), "q": shown_q(own.q)}
                | by_group("count", own.counts)
                | by_group("neighbors", [" ".join(usage.neighbors) for usage in own.by_group])
                | {"verdict": own.verdict, "low": shown(own.low), "high": shown(own.high)}
                | {"turn": own.turn or "", "apart": own.apart or ""}
                | by_group("position", [shown(usage.position) for usage in own.by_group])
                | by_group("passages", quoted)
            )
        for why, words in self.untested().items():
            rows += [{"word": x.word, "verdict": why} | by_group("count", x.counts) for x in words]
        head = ["word", "change", "q", *by_group("count"), *by_group("neighbors"), "verdict"]
        head += ["low", "high", "shuffled"]
        if not self.has_two_sides:
            head += ["turn" if are_periods(self.groups) else "apart", *by_group("position")]
        if any(usage.passages for own in self.words for usage in own.by_group):
            head += by_group("passages")
        cells = [[({"shuffled": self.shuffled} | row).get(key, "") for key in head] for row in rows]
        return TABLE_FORMATS["csv"](Table([head, *cells], []))
