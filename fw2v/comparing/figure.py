"""A figure of the most changed words, with their old and new neighbours."""

from typing import Any

from fw2v.comparing.results import Drift, shown_q
from fw2v.plots.figures import label_of
from fw2v.progress import log

_MAX_ROWS = 20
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


def draw_changes(axes: Any, found: Drift, chosen: bool) -> None:
    """Draw the words that changed significantly, or all if the user has `chosen` them."""
    rows = [row for row in found.words if chosen or row.is_called][:_MAX_ROWS]
    rows.sort(key=lambda row: -row.change)
    if not rows:
        log.warning("The figure has no words, as none was found to have changed.")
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
