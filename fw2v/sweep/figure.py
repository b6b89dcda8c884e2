"""Accuracy against a swept setting, with a line for each combination of the others."""

from collections.abc import Sequence
from statistics import mean

from fw2v.analysis.figures import drawing
from fw2v.errors import Fw2vError, SettingError
from fw2v.settings.rules import typed
from fw2v.sweep.grid import spelt
from fw2v.sweep.table import Column, flag_names, margin


def draw_accuracies(
    path: str, columns: Sequence[Column], against: str | None, notes: Sequence[str] = ()
) -> None:
    values = {n: {c.flags[n] for c in columns if n in c.flags} for n in flag_names(columns)}
    if not values or not any(column.scored for column in columns):
        raise Fw2vError("There is nothing to draw: no flag has been swept over two or more values.")
    axis = against.lstrip("-") if against else max(values, key=lambda name: len(values[name]))
    if axis not in values:
        raise SettingError(f"-against must be a flag that was swept: {', '.join(values)}.")
    # No weights is an infinite σ², and no -max-vocab an infinite one, so None comes last.
    ticks = sorted(values[axis], key=lambda value: (value is None, value))
    lines: dict[str, list[Column]] = {}
    drawn = [column for column in columns if column.scored and axis in column.flags]
    for column in sorted(drawn, key=lambda column: ticks.index(column.flags[axis])):
        label = spelt(column.flags, (name for name in values if name != axis))
        lines.setdefault(label, []).append(column)
    with drawing(path, (8, 4.5)) as axes:
        for number, (label, points) in enumerate(lines.items()):
            aside = (number - (len(lines) - 1) / 2) * min(0.04, 0.4 / len(lines))
            places = [ticks.index(point.flags[axis]) + aside for point in points]
            scores = [list(point.accuracies.values()) for point in points]
            margins = [margin(each) or float("nan") for each in scores]
            axes.errorbar(
                places, list(map(mean, scores)), margins, fmt="o-", capsize=3, label=label
            )
        axes.set_xticks(range(len(ticks)), [typed(axis, tick) for tick in ticks])
        repeated = any(len(column.scored) > 1 for column in columns)
        axes.set(xlabel=f"-{axis}", ylabel="Analogy accuracy, %")
        caption = [
            "Means over seeds, with 95% intervals." if repeated else "One seed each.",
            *notes,
        ]
        axes.set_title("\n".join(caption), size=9, loc="left")
        axes.grid(axis="y", color="0.9")
        if len(lines) > 1:
            axes.figure.legend(loc="outside right upper", frameon=False, fontsize=9)
