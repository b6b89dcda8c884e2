"""The result of `axis`, with its table, CSV and figure."""

import textwrap
from dataclasses import dataclass
from typing import Any

from fw2v.comparing.results import Group, Result, are_periods, shown, units_of
from fw2v.formats.tables import TABLE_FORMATS, Table, aligned, printable_cell
from fw2v.plots.figures import COLOURS, label_of
from fw2v.progress import log

_MAX_DRAWN = 80  # intervals in a figure
_MAX_TICKS = 10


@dataclass(frozen=True)
class Pair:
    low: str
    high: str
    agreement: float | None  # its cosine with the other pairs' direction, if there are any


@dataclass(frozen=True)
class Placement:
    word: str
    group: str | None  # None without -by
    count: int
    score: float | None  # None, as are `low` and `high`, if too few documents have the word
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Axis(Result):
    words: list[Placement]
    poles: list[Pair]
    groups: list[Group]

    @property
    def _ends(self) -> tuple[str, str]:
        lows, highs = zip(*((pair.low, pair.high) for pair in self.poles), strict=True)
        return ", ".join(dict.fromkeys(lows)), ", ".join(dict.fromkeys(highs))

    @property
    def resampled(self) -> str:
        return f"The units resampled were {units_of(self.groups)}."

    def _rows(self) -> list[list[str]]:
        rows = [["word", "group", "count", "score", "low", "high"]]
        for own in self.words:
            figures = map(shown, (own.score, own.low, own.high))
            rows.append([own.word, own.group or "", str(own.count), *figures])
        return rows if len(self.groups) > 1 else [[row[0], *row[2:]] for row in rows]

    def as_table(self) -> str:
        notes = ["Scores run from -1 ({}) to 1 ({}), with 95% intervals.".format(*self._ends)]
        if len(self.poles) > 1:
            each = (f"{own.low}:{own.high} {own.agreement:.2f}" for own in self.poles)
            notes.append(f"Each pair's cosine with the others: {', '.join(each)}.")
        return "\n".join([aligned(self._rows()), "", *map(printable_cell, notes), self.resampled])

    def as_csv(self) -> str:
        head, *rows = self._rows()
        cells = [[*head, "resampled"], *([*row, self.resampled] for row in rows)]
        return TABLE_FORMATS["csv"](Table(cells, []))

    def _draw_by_word(self, axes: Any, words: list[str], ends: str) -> None:
        """Draw a row for each word, with an interval for each group."""
        step = 0.8 / len(self.groups)
        axes.figure.set_size_inches(7, 1.5 + len(words) * (0.16 + 0.11 * len(self.groups)))
        for at, group in enumerate(self.groups):
            offset, colour = (at + 0.5) * step - 0.4, COLOURS[at % len(COLOURS)]
            placed = [
                (words.index(own.word) + offset, own.score, own.low, own.high)
                for own in self.words
                if own.group in (None, group.name) and own.score is not None and own.word in words
            ]
            if placed:
                rows, scores, lows, highs = zip(*placed, strict=True)
                axes.hlines(rows, lows, highs, color=colour, linewidth=1.2)
                marker = "os^D"[at // len(COLOURS)]
                axes.plot(
                    scores, rows, marker, color=colour, ms=4, label=f" {label_of(group.name)}"
                )
        axes.axvline(0, color="0.7", linewidth=0.6, zorder=0)
        axes.set_yticks(range(len(words)), list(map(label_of, words)))
        axes.set(ylim=(len(words) - 0.5, -0.5), xlabel=ends)

    def _draw_over_time(self, axes: Any, words: list[str], ends: str) -> None:
        """Draw a line through the periods for each word."""
        names = [group.name for group in self.groups]
        axes.figure.set_size_inches(7, 4.5)
        for at, (word, colour) in enumerate(zip(words, COLOURS, strict=False)):
            offset = 0.05 * (at - (len(words) - 1) / 2)
            placed = [
                (names.index(str(own.group)) + offset, own.score, own.low, own.high)
                for own in self.words
                if own.word == word and own.score is not None
            ]
            periods, scores, lows, highs = zip(*placed, strict=True)
            axes.vlines(periods, lows, highs, color=colour, alpha=0.45, linewidth=1.2)
            axes.plot(periods, scores, "o-", color=colour, ms=4, label=f" {label_of(word)}")
        cuts = range(1, len(names), -(-(len(names) - 1) // _MAX_TICKS))
        axes.set_xticks([at - 0.5 for at in cuts], [self.groups[at].start for at in cuts])
        axes.axhline(0, color="0.7", linewidth=0.6, zorder=0)
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.set_ylabel(ends, size=8)

    def draw(self, axes: Any) -> None:
        words = list(dict.fromkeys(own.word for own in self.words if own.score is not None))
        over_time = are_periods(self.groups)
        most = len(COLOURS) if over_time else _MAX_DRAWN // len(self.groups)
        if len(words) > most:
            log.warning(f"The figure has room for only the first {most} words.")
        low, high = (textwrap.shorten(label_of(x), 28, placeholder="…") for x in self._ends)
        ends = f"←  {low}    |    {high}  →"
        (self._draw_over_time if over_time else self._draw_by_word)(axes, words[:most], ends)
        if len(self.groups) > 1:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        note = f"Cosines with the axis, and their 95% intervals. {self.resampled}"
        axes.figure.supxlabel(textwrap.fill(note, 130), x=0.01, ha="left", size=7, color="0.35")
        axes.figure.set_dpi(300)
