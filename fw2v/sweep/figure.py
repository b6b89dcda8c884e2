"""A plot of scores against one swept setting."""

from collections.abc import Sequence
from statistics import mean

from fw2v.errors import Fw2vError, SettingError
from fw2v.plots.figures import drawing
from fw2v.settings.rules import typed
from fw2v.sweep.grid import named_flags
from fw2v.sweep.table import Column, differences, flag_names, margin, scale_of_all


def draw_scores(
    path: str,
    columns: Sequence[Column],
    against: str | None,
    notes: Sequence[str] = (),
    bases: Sequence[int] | None = None,
) -> None:
    """Plot the scores or, given `bases`, their differences from those columns, seed by seed."""
    values = {n: {c.flags[n] for c in columns if n in c.flags} for n in flag_names(columns)}
    if not values or not any(column.scored for column in columns):
        raise Fw2vError("There is nothing to draw: no flag has been swept over two or more values.")
    axis = against.lstrip("-") if against else max(values, key=lambda name: len(values[name]))
    if axis not in values:
        raise SettingError(f"-against must be a flag that was swept: {', '.join(values)}.")
    # None sorts last, as an unlimited -max-vocab, but first for -sigma2, as the baseline.
    ticks = sorted(values[axis], key=lambda value: ((value is None) ^ (axis == "sigma2"), value))
    lines: dict[str, dict[int, list[float]]] = {}
    for k, column in enumerate(columns):
        ys = differences(column, columns[bases[k]]) if bases else list(column.scores.values())
        if ys and axis in column.flags:
            label = named_flags(column.flags, (name for name in values if name != axis))
            lines.setdefault(label, {})[ticks.index(column.flags[axis])] = ys
    with drawing(path, (8, 4.5)) as axes:
        for number, (label, points) in enumerate(lines.items()):
            offset = (number - (len(lines) - 1) / 2) * min(0.04, 0.4 / len(lines))
            xs = [tick + offset for tick in sorted(points)]
            scores = [points[tick] for tick in sorted(points)]
            margins = [margin(each) or float("nan") for each in scores]
            axes.errorbar(xs, list(map(mean, scores)), margins, fmt="o-", capsize=3, label=label)
        axes.set_xticks(range(len(ticks)), [typed(axis, tick) for tick in ticks])
        repeated = any(len(column.scored) > 1 for column in columns)
        scale = scale_of_all(columns).axis
        axes.set(xlabel=f"-{axis}", ylabel=scale.replace("%", "gain in points") if bases else scale)
        seeds = "Means over seeds, with 95% intervals." if repeated else "One seed each."
        caption = [seeds, *notes]
        if bases:
            axes.axhline(0, color="0.4", linewidth=1, zorder=1)
            caption.insert(0, "Each run less its baseline's run of the same seed.")
        axes.set_title("\n".join(caption), size=9, loc="left")
        axes.grid(axis="y", color="0.9")
        if len(lines) > 1:
            axes.figure.legend(loc="outside right upper", frameon=False, fontsize=9)
