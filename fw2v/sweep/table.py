"""A sweep's runs in the paper's layout: a row a section, and a column a setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any

from fw2v.errors import SettingError
from fw2v.formats.tables import Table
from fw2v.settings.models import TrainSettings
from fw2v.settings.rules import typed
from fw2v.sweep.folder import RunResult, Scale, deciding_flags, scale_of
from fw2v.sweep.grid import varying_flags


@dataclass(frozen=True)
class Column:
    """One setting, with a run for each seed."""

    flags: dict[str, Any]  # only those that tell columns apart
    runs: list[RunResult]

    @property
    def scored(self) -> list[RunResult]:
        return [run for run in self.runs if "error" not in run]

    @property
    def scores(self) -> dict[int, float]:
        """The score of each seed, in per cent."""
        return {run["settings"]["seed"]: scale_of(run).score(run) for run in self.scored}


def scale_of_all(columns: Sequence[Column]) -> Scale:
    return scale_of(next((run for column in columns for run in column.scored), {}))


def margin(values: Sequence[float]) -> float | None:
    """Half the width of the mean's 95% interval, by Student's t."""
    if len(values) < 2:
        return None
    from scipy import stats

    return float(stats.t.ppf(0.975, len(values) - 1)) * stdev(values) / math.sqrt(len(values))


def differences(column: Column, baseline: Column) -> list[float]:
    """Return the gain for each seed, whose runs start alike and draw the same noise."""
    theirs = baseline.scores
    return [ours - theirs[seed] for seed, ours in column.scores.items() if seed in theirs]


def _rank(value: Any) -> tuple[bool, bool, Any]:
    """Sorts the plainest choice first."""
    return value is not None, value not in ("input", TrainSettings.model), value


def columns_of(runs: Sequence[RunResult]) -> list[Column]:
    deciding = [deciding_flags(run["settings"], run) for run in runs]
    settings = [run["settings"] | flags for run, flags in zip(runs, deciding, strict=True)]
    names = [name for name in varying_flags(deciding) if name != "seed"]
    if len({tuple(map(flags.get, (*names, "seed"))) for flags in settings}) < len(runs):
        names.append("threads")  # else the sweep only moved to another machine
    grouped: dict[tuple[Any, ...], Column] = {}
    for run, own in zip(runs, settings, strict=True):
        flags = {name: own[name] for name in names if name in own}
        grouped.setdefault(tuple(map(flags.get, names)), Column(flags, [])).runs.append(run)
    return [grouped[key] for key in sorted(grouped, key=lambda key: list(map(_rank, key)))]


def flag_names(columns: Sequence[Column]) -> list[str]:
    return list(dict.fromkeys(name for column in columns for name in column.flags))


def baselines(columns: Sequence[Column], chosen: int | None) -> list[int]:
    """Return each column's baseline: the `chosen`, else its unweighted twin, else the first."""
    if chosen is not None:
        if chosen > len(columns):
            raise SettingError(f"-baseline is {chosen}, but there are {len(columns)} column(s).")
        return [chosen - 1] * len(columns)
    settings = [column.flags for column in columns]
    unweighted = (flags | {"sigma2": None} for flags in settings)
    plain = ([flags, flags | {"fuzzy-update": "input"}] for flags in unweighted)
    return [next((settings.index(f) for f in twins if f in settings), 0) for twins in plain]


def _mean_of(values: Sequence[float], style: str) -> str:
    return format(mean(values), style) if values else "-"


def _span(counts: Sequence[int]) -> str:
    return str(counts[0]) if len(set(counts)) == 1 else f"{min(counts)} to {max(counts)}"


def _count_rows(columns: Sequence[Column]) -> list[list[str]]:
    scored = [run for column in columns for run in column.scored]
    style = ".1f" if any(len(column.scored) > 1 for column in columns) else ".0f"
    names = [section["name"] for section in scored[0]["sections"]] if scored else []

    def row(name: str, place: int | None) -> list[str]:
        def counts(runs: list[RunResult], key: str) -> list[int]:
            return [(run if place is None else run["sections"][place])[key] for run in runs]

        cells = [_mean_of(counts(column.scored, "correct"), style) for column in columns]
        return [name, *cells, _span(counts(scored, "answered")) if scored else ""]

    return [*(row(name, place) for place, name in enumerate(names)), row("total", None)]


_BASELINE_ROWS = {
    "cooccurrence_hit_rate": "co-occurrence %",
    "commonest_hit_rate": "commonest %",
    "common_neighbors_auc": "common neighbours %",
}


def _score_rows(columns: Sequence[Column]) -> list[list[str]]:
    scored, scale = [run for column in columns for run in column.scored], scale_of_all(columns)
    scores = [scale.row, *(_mean_of(list(c.scores.values()), ".2f") for c in columns)]
    if "sections" in scale.keys:
        return [*_count_rows(columns), [*scores, ""]]
    rows = [[*scores, _span([run["answered"] for run in scored])]]
    for key, row in _BASELINE_ROWS.items():
        if scored and all(key in run for run in scored):
            shares = ([100 * run[key] for run in c.scored] for c in columns)
            rows.insert(0, [row, *(_mean_of(each, ".2f") for each in shares), ""])
    return rows


def _difference_rows(columns: Sequence[Column], bases: Sequence[int]) -> list[list[str]]:
    rows = [["baseline column"], ["difference"], ["95% from"], ["95% to"]]
    for place, (column, base) in enumerate(zip(columns, bases, strict=True)):
        cells, gaps = ["", "", "", ""], differences(column, columns[base])
        if base != place and gaps:
            cells[:2] = str(base + 1), f"{mean(gaps):+.2f}"
            if (half := margin(gaps)) is not None:
                cells[2:] = f"{mean(gaps) - half:+.2f}", f"{mean(gaps) + half:+.2f}"
        for row, cell in zip(rows, cells, strict=True):
            row.append(cell)
    return [[*row, ""] for row in rows if any(row[1:])]


def compare(columns: Sequence[Column], baseline: int | None = None) -> Table:
    rows = [["column", *(str(place + 1) for place in range(len(columns))), "nMAX"]]
    for name in flag_names(columns):
        rows.append([name, *(typed(name, c.flags.get(name, "-")) for c in columns), ""])
    rows += _score_rows(columns)
    rows += _difference_rows(columns, baselines(columns, baseline))
    seconds = (_mean_of([run["seconds"] for run in c.scored], ".1f") for c in columns)
    rows.append(["seconds", *seconds, ""])
    rows.append(["seeds", *(str(len(column.scored)) for column in columns), ""])
    notes = []
    if any(len(column.scored) < len(column.runs) for column in columns):
        rows.append(["failed", *(str(len(c.runs) - len(c.scored)) for c in columns), ""])
        notes.append("Failed runs diverged, and are left out of the means.")
    if poor := [k + 1 for k, c in enumerate(columns) if any(r.get("undertrained") for r in c.runs)]:
        notes.append(f"Undertrained runs are in column(s) {', '.join(map(str, poor))}.")
    if len({run.get("answered_digest") for column in columns for run in column.scored}) > 1:
        notes.append(
            "The columns answer different sets of questions, so they do not compare directly."
        )
    return Table(rows, notes)
