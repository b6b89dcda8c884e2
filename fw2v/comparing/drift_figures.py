"""The figures of `drift`: words between their old and new neighbours, or their courses."""

import textwrap
from typing import Any

from fw2v.comparing.drift_results import Change, Drift, Usage, shown_q
from fw2v.comparing.results import are_periods, units_of
from fw2v.plots.figures import label_of
from fw2v.progress import log

_MAX_ROWS, _MAX_PANELS, _PANELS_ACROSS, _MAX_TICKS = 20, 12, 3, 6
# In inches, of a figure as wide as a printed page's text.
_WIDTH, _ROW, _HEAD, _FOOT = 7.0, 0.36, 0.32, 0.52
_OLD_ENDS, _WORD, _NEW_STARTS, _BAR, _LONGEST_BAR, _COLUMN = 2.1, 2.7, 3.3, 5.5, 0.6, 2.0
_OLD, _NEW, _GREY = "#1f5fa8", "#b5401f", "0.35"


def _inches(text: Any) -> float:
    return text.get_window_extent().width / text.figure.dpi


def _fit(text: Any, words: list[str]) -> None:
    """Set `text` to the `words` that fit on two lines."""
    lines: list[str] = []
    left = list(map(label_of, words))
    while left and len(lines) < 2:
        line = [left.pop(0)]
        while left and (text.set_text(", ".join([*line, left[0]])) or _inches(text) < _COLUMN):
            line.append(left.pop(0))
        lines.append(", ".join(line))
    text.set_text(",\n".join(lines))
    _shrink(text, _COLUMN)


def _shrink(text: Any, inches: float) -> None:
    if _inches(text) > inches:
        text.set_fontsize(text.get_fontsize() * inches / _inches(text))


def _draw_sides(axes: Any, found: Drift, rows: list[Change]) -> None:
    rows = sorted(rows[:_MAX_ROWS], key=lambda row: -row.change)
    bottom = len(rows) * _ROW
    axes.figure.set(size_inches=(_WIDTH, _HEAD + bottom + _FOOT), layout_engine="none", dpi=300)
    axes.set(position=(0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(bottom + _FOOT, -_HEAD))
    axes.set_axis_off()

    def write(x: float, y: float, text: str, ha: str, size: float = 7.5, **style: Any) -> Any:
        return axes.text(x, y, text, ha=ha, va="center", size=size, **style)

    before, after = (label_of(group.name) for group in found.groups)
    for x, name, ha, color in (
        (_OLD_ENDS, before, "right", _OLD),
        (_NEW_STARTS, after, "left", _NEW),
    ):
        _shrink(
            write(x, -_HEAD / 2, f"Neighbours: {name}", ha, 9, color=color, weight="bold"), _COLUMN
        )
    write(_BAR, -_HEAD / 2, "Change", "left", 9, weight="bold")
    write(_WIDTH - 0.05, -_HEAD / 2, "q", "right", 9, weight="bold")
    largest = max([row.change for row in rows] + [1e-9])
    for k, row in enumerate(rows):
        y, length = (k + 0.5) * _ROW, _LONGEST_BAR * row.change / largest
        axes.axhline(k * _ROW, color="0.85" if k else "0.1", linewidth=0.6)
        _fit(write(_OLD_ENDS, y, "", "right", color=_OLD), row.neighbors_before)
        _fit(write(_NEW_STARTS, y, "", "left", color=_NEW), row.neighbors_after)
        word = write(_WORD, y - 0.055, label_of(row.word), "center", 9, weight="bold")
        _shrink(word, _NEW_STARTS - _OLD_ENDS - 0.1)
        uses = f"{row.count_before:,} → {row.count_after:,}"
        write(_WORD, y + 0.09, uses, "center", 6, color=_GREY)
        axes.barh(y, length, 0.11, _BAR, color=_GREY if row.is_called else "0.8")
        write(_BAR + length + 0.04, y, f"{row.change:.2f}", "left")
        write(_WIDTH - 0.05, y, shown_q(row.q), "right")
    axes.axhline(bottom, color="0.1", linewidth=0.6)
    units = (f"{group.units:,} {label_of(group.unit)}" for group in found.groups)
    note = (
        f"{found.summary} Under each word are its uses on either side.\n"
        f"The units shuffled were {' and '.join(units)}.\n"
        "Change is how far its mean context moved, beyond chance, and q the false discovery rate."
    )
    write(0.05, bottom + _FOOT / 2, note, "left", 7, color=_GREY)


def _ends(word: Change) -> list[Usage]:
    """Return the best attested usage in the lower half of a word's course, and in the upper."""
    placed = [(own.position, own) for own in word.by_group if own.position is not None]
    positions = [position for position, _ in placed]
    middle = (min(positions, default=0) + max(positions, default=0)) / 2
    halves = ([own for x, own in placed if (x > middle) == upper] for upper in (False, True))
    return [max(half, key=lambda own: own.count) for half in halves if half]


def _draw_course(axes: Any, found: Drift, word: Change) -> None:
    placed = [(at, own) for at, own in enumerate(word.by_group) if own.position is not None]
    places, positions = [at for at, _ in placed], [own.position for _, own in placed]
    ends = [(own.low, own.high) for _, own in placed if own.low is not None]
    names, starts = [own.name for own in found.groups], [own.start for own in found.groups]
    axes.axhline(0, color="0.8", linewidth=0.6)
    if ends:
        axes.vlines(places, *zip(*ends, strict=True), color=_OLD, alpha=0.45, linewidth=1.2)
    if are_periods(found.groups):
        axes.plot(places, positions, "o-", color=_OLD, markersize=2.5, linewidth=1)
        cuts = range(1, len(starts), -(-(len(starts) - 1) // _MAX_TICKS))
        labels = [label_of(str(starts[at])) for at in cuts]
        axes.set_xticks([at - 0.5 for at in cuts], labels)
        if word.turn:
            axes.axvline(starts.index(word.turn) - 0.5, color=_NEW, linestyle="--", linewidth=0.9)
    else:
        colours = [_NEW if names[at] == word.apart else _OLD for at in places]
        axes.scatter(places, positions, 12, colours, zorder=3)
        axes.set_xticks(range(len(names)), labels := list(map(label_of, names)))
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.tick_params(labelsize=6.5, length=2)
    if len(labels) * (1 + max(map(len, labels))) > 32:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    axes.spines[["top", "right"]].set_visible(False)

    split = f"turned at {word.turn}" if word.turn else word.apart and f"apart in {word.apart}"
    title = axes.set_title(label_of(word.word), loc="left", size=9, weight="bold", pad=21)
    _shrink(title, 1.0)
    verdict = label_of(split or word.verdict)
    _shrink(axes.set_title(verdict, loc="right", size=7, color=_GREY, pad=21), 1.0)
    for own, points, colour in zip(_ends(word), (12, 4), (_OLD, _NEW), strict=False):
        near = f"{label_of(own.group)}: {', '.join(map(label_of, own.neighbors[:3])) or 'too rare'}"
        style = {"xycoords": "axes fraction", "textcoords": "offset points", "size": 6.5}
        text = axes.annotate(near, (0, 1), (0, points), color=colour, **style)
        _shrink(text, _COLUMN)


def _draw_courses(axes: Any, found: Drift, rows: list[Change]) -> None:
    figure, rows = axes.figure, rows[:_MAX_PANELS]
    down, across = -(-len(rows) // _PANELS_ACROSS), min(len(rows), _PANELS_ACROSS)
    axes.remove()
    figure.set(size_inches=(_WIDTH, 0.8 + 1.85 * down), dpi=300)
    panels = figure.subplots(max(down, 1), max(across, 1), sharey=True, squeeze=False).ravel()
    for panel, word in zip(panels, rows, strict=False):
        _draw_course(panel, found, word)
    for panel in panels[len(rows) :]:
        panel.remove()
    line = "its use before the turn to that after"
    line = line if are_periods(found.groups) else "the other groups to the one apart"
    note = (
        f"{found.summary} A point is how far the word's mean context lies along the line from "
        f"{line}, with a 95% interval. Above are its neighbours. The units shuffled were "
        f"{units_of(found.groups)}."
    )
    figure.supxlabel(textwrap.fill(note, 135), x=0.01, ha="left", size=7, color=_GREY)


def draw_drift(axes: Any, found: Drift, chosen: bool) -> None:
    """Draw the words that changed significantly, or all if the user has `chosen` them."""
    rows = [row for row in found.words if chosen or row.is_called]
    if not rows:
        log.warning("The figure has no words, as none was found to have changed.")
    (_draw_sides if found.has_two_sides else _draw_courses)(axes, found, rows)
