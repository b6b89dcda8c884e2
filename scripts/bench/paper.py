"""Rebuild a table of the paper on any corpus, and print our numbers beside its own.

All tables keep their runs in one sweep folder, so each run is made once.
"""

import argparse
import platform
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

from bench import published, results
from fw2v import __version__
from fw2v.commands.console import show_progress, showing
from fw2v.errors import Fw2vError
from fw2v.formats.tables import TABLE_FORMATS, Table
from fw2v.settings.analysis import SweepScoring
from fw2v.settings.declared import typed
from fw2v.settings.files import SweepFiles
from fw2v.settings.models import CLASSIC, TrainSettings, WeightSettings
from fw2v.sweep.folder import RunResult, SweepFolder, matching_run, with_text_rules_of
from fw2v.sweep.runner import Sweep
from fw2v.sweep.table import Column, differences, margin
from fw2v.system import machine, signals
from fw2v.weights import distance_weights

Flags = dict[str, Any]


@dataclass(frozen=True)
class Experiments:
    """The source of the tables' runs, which either trains them or looks up stored ones."""

    make_runs: Callable[[Sequence[TrainSettings]], list[RunResult]]
    threads: int
    seeds: int | None  # None leaves each table its own number

    def columns(self, settings: Sequence[Flags], seeds: int = 1) -> list[Column]:
        """Return a column for each of `settings`, with a run for each seed."""
        shared = {"preset": CLASSIC, "threads": self.threads}
        seed_range = range(1, 1 + (self.seeds or seeds))
        cells_by_column = [
            [TrainSettings.declare(flags | shared | {"seed": seed}) for seed in seed_range]
            for flags in settings
        ]
        all_cells = [cell for cells in cells_by_column for cell in cells]
        runs = self.make_runs(sorted(all_cells, key=lambda cell: cell.seed))
        columns = []
        for cells in cells_by_column:
            matches = [
                matching_run(cell, runs, any_threads=True)
                for cell in with_text_rules_of(runs, cells)
            ]
            columns.append(Column(flags={}, runs=[run for run in matches if run]))
        return columns


def _ours(column: Column, figure: Callable[[Any], float], style: str) -> str:
    """Return the mean of a `figure` over the column's runs, in the format `style`."""
    return format(mean(map(figure, column.scored)), style) if column.scored else "failed"


def _accuracy(run: Any) -> float:
    return 100 * run["correct"] / run["answered"]


def _correct(run: Any, place: int) -> float:
    """Return a run's correct answers in a section. The total comes after the last section."""
    return [*run["sections"], run][place]["correct"]


def _published_accuracy(correct: int) -> str:
    return f"{100 * correct / published.ANSWERED[-1]:.2f}"


def _beside_paper(
    title: str, name: str, columns: Mapping[Any, Column], theirs: Mapping[Any, list[int]]
) -> Table:
    """Return a table with a row for each section, and the paper's counts where sections match.

    :param name: The setting that varies.
    :param columns: Our runs, by its value.
    :param theirs: The paper's correct answers, by its value.
    """
    scored = [run for column in columns.values() for run in column.scored]
    if not scored:
        raise Fw2vError("Every run diverged.")
    sections = [*scored[0]["sections"], scored[0] | {"name": "total"}]
    sections_match = len(sections) == len(published.ANSWERED)

    def cell(ours: str, their_counts: list[int] | None, place: int) -> str:
        return f"{ours} ({their_counts[place]})" if their_counts and sections_match else ours

    rows = [[name, *(typed(name, value) for value in columns), "nMAX"]]
    for place, section in enumerate(sections):
        row = [section["name"]]
        for value, column in columns.items():
            correct = _ours(column, partial(_correct, place=place), ".0f")
            row.append(cell(correct, theirs.get(value), place))
        row.append(cell(str(section["answered"]), published.ANSWERED, place))
        rows.append(row)
    accuracies = []
    for value, column in columns.items():
        accuracy = _ours(column, _accuracy, ".2f")
        if value in theirs:
            accuracy += f" ({_published_accuracy(theirs[value][-1])})"
        accuracies.append(accuracy)
    rows.append(["accuracy %", *accuracies, ""])
    return Table(rows, [f"{title} The paper's numbers are in brackets."])


def table1(_: Experiments) -> Table:
    rows = [["distance", *"12345"], ["the paper", *map(str, published.TABLE_1)]]
    for sigma2 in (10, 100):
        weights = distance_weights(WeightSettings(window=5, sigma2=sigma2))[1:]
        rows.append([f"-sigma2 {sigma2}", *(f"{weight:.2f}" for weight in weights)])
    return Table(rows, ["Table 1. The paper says σ² = 100, but its weights are those of 10."])


def _by_flag(
    experiments: Experiments, name: str, values: Sequence[Any], **fixed: Any
) -> dict[Any, Column]:
    """Return a column for each of the `values` of the setting `name`."""
    columns = experiments.columns([fixed | {name: value} for value in values])
    return dict(zip(values, columns, strict=True))


def table2(experiments: Experiments) -> Table:
    columns = _by_flag(experiments, "window", [5, 10, 15, 20], size=100, sigma2=100)
    title = "Table 2: size 100, σ² = 100. The paper's w20 may be a window of 15."
    return _beside_paper(title, "window", columns, published.TABLE_2)


def table3(experiments: Experiments) -> Table:
    columns = _by_flag(experiments, "size", list(published.TABLE_3), window=5, sigma2=100)
    return _beside_paper("Table 3: window 5, σ² = 100.", "size", columns, published.TABLE_3)


def table4(experiments: Experiments) -> Table:
    columns = _by_flag(experiments, "sigma2", list(published.TABLE_4), window=15, size=300)
    return _beside_paper("Table 4: window 15, size 300.", "sigma2", columns, published.TABLE_4)


def table5(_: Experiments) -> Table:
    ours = [
        f"{machine.cpu_model()}, {machine.usable_cores()} cores",
        f"{machine.usable_memory() / 2**30:.0f} GB",
        f"{platform.system()} {platform.machine()}",
        platform.python_version(),
        f"fw2v {__version__}",
    ]
    rows = [
        [name, here, there]
        for (name, there), here in zip(published.TABLE_5.items(), ours, strict=True)
    ]
    return Table([["", "this machine", "the paper"], *rows], ["Table 5."])


def table6(experiments: Experiments) -> Table:
    pairs = [(sigma2, window) for sigma2, row in published.TABLE_6.items() for window in row]
    settings = [{"sigma2": sigma2, "window": window, "size": 300} for sigma2, window in pairs]
    columns = dict(zip(pairs, experiments.columns(settings), strict=True))
    headings = ["sigma2"]
    for window in published.TABLE_6[None]:
        headings += [f"w{window} %", f"w{window} seconds"]
    rows = [headings]
    for sigma2, by_window in published.TABLE_6.items():
        row = [typed("sigma2", sigma2)]
        for window, (their_correct, their_seconds) in by_window.items():
            column = columns[sigma2, window]
            accuracy = _ours(column, _accuracy, ".2f")
            seconds = _ours(column, lambda run: run["seconds"], ".1f")
            row.append(f"{accuracy} ({_published_accuracy(their_correct)})")
            row.append(f"{seconds} ({their_seconds})")
        rows.append(row)
    return Table(
        rows, ["Table 6: size 300. The paper's numbers, on a billion words, are in brackets."]
    )


def matched_rate(window: int, sigma2: float) -> float:
    """Return the default rate times the mean weight of a pair, under random radii."""
    pairs_at = np.arange(window, 0, -1)
    weights = distance_weights(WeightSettings(window=window, sigma2=sigma2))
    weight = np.average(weights[1:], weights=pairs_at)
    return round(float(TrainSettings().alpha * weight), 5)


def _as_typed(flags: Flags) -> str:
    return " ".join(
        f"-{name.replace('_', '-')} {typed(name, value)}" for name, value in flags.items()
    )


def _contrast_row(name: str, column: Column, gaps: list[float]) -> list[str]:
    """Return a column's row, where `gaps` are its differences from the baseline, seed by seed."""
    difference = f"{mean(gaps):+.2f}" if gaps else ""
    half_width = margin(gaps)
    interval = ""
    if half_width is not None:
        interval = f"{mean(gaps) - half_width:+.2f} to {mean(gaps) + half_width:+.2f}"
    return [name, str(len(column.scored)), _ours(column, _accuracy, ".2f"), difference, interval]


def _contrasts(
    experiments: Experiments, groups: Sequence[tuple[Flags, list[Flags]]], seeds: int
) -> list[list[str]]:
    """Return rows that compare each group's baseline with each of the changes to it."""
    rows = [["settings", "seeds", "accuracy %", "difference", "95% interval"]]
    for base, changes in groups:
        changed = [base | change for change in changes]
        baseline, *others = experiments.columns([base, *changed], seeds)
        rows.append(_contrast_row(_as_typed(base), baseline, gaps=[]))
        for change, column in zip(changes, others, strict=True):
            gaps = differences(column, baseline)
            rows.append(_contrast_row(f"… with {_as_typed(change)}", column, gaps))
    return rows


def claim(experiments: Experiments) -> Table:
    weights: list[Flags] = [{"sigma2": 100}, {"sigma2": 10}]
    rows = _contrasts(experiments, [({"window": window}, weights) for window in (5, 15)], seeds=5)
    return Table(rows, ["The claim, at size 100, under both readings of σ²."])


def controls(experiments: Experiments) -> Table:
    wide = {"window": 15}
    weights = {"sigma2": 100}
    groups: list[tuple[Flags, list[Flags]]] = [
        (wide, [weights, weights | {"fuzzy_update": "both"}, {"alpha": matched_rate(15, 100)}]),
        (wide | {"shrink_window": 0}, [weights]),
        (wide | {"share_negatives": 0}, [weights]),
    ]
    note = "Controls, at size 100. The lower -alpha matches the mean weight of σ² = 100."
    return Table(_contrasts(experiments, groups, seeds=3), [note])


TABLES = {
    table.__name__: table
    for table in (table1, table2, table3, table4, table5, table6, claim, controls)
}


def _run(files: SweepFiles, cells: Sequence[TrainSettings]) -> list[RunResult]:
    """Make the runs that the folder lacks, and note there the commit and the CPU of any new one."""
    folder = SweepFolder(files.dir)
    before = len(folder.runs())
    try:
        return Sweep(files, cells, SweepScoring(), show_progress).run(any_threads=True)
    finally:
        if len(folder.runs()) > before:
            results.save_row_in(Path(files.dir), "stamps", ", ".join(results.stamp().values()))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    for flag in ("--corpus", "--questions", "--dir"):
        parser.add_argument(flag, required=True)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--format", choices=TABLE_FORMATS, default="table")
    options = parser.parse_args(arguments)
    if options.seeds is not None and options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    try:
        with showing(debug=2):
            files = SweepFiles(train=options.corpus, questions=options.questions, dir=options.dir)
            experiments = Experiments(partial(_run, files), options.threads, options.seeds)
            table = TABLES[options.table](experiments)
    except (Fw2vError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run it again to carry on.")
    print(TABLE_FORMATS[options.format](table), end="\n\n")


if __name__ == "__main__":
    signals.install()
    main(sys.argv[1:])
