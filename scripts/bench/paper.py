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
        shared = {"preset": CLASSIC, "threads": self.threads}
        cells = [
            [
                TrainSettings.declare(flags | shared | {"seed": 1 + k})
                for k in range(self.seeds or seeds)
            ]
            for flags in settings
        ]
        ordered = sorted((cell for column in cells for cell in column), key=lambda cell: cell.seed)
        runs = self.make_runs(ordered)
        cells = [with_text_rules_of(runs, column) for column in cells]
        found = ([matching_run(cell, runs, True) for cell in column] for column in cells)
        return [Column({}, [run for run in column if run]) for column in found]


def _ours(column: Column, figure: Callable[[Any], float], style: str) -> str:
    return format(mean(map(figure, column.scored)), style) if column.scored else "failed"


def _accuracy(run: Any) -> float:
    return 100 * run["correct"] / run["answered"]


def _published_accuracy(correct: int) -> str:
    return f"{100 * correct / published.ANSWERED[-1]:.2f}"


def _beside_paper(
    title: str, name: str, columns: Mapping[Any, Column], theirs: Mapping[Any, list[int]]
) -> Table:
    """Return a table with a row for each section, and the paper's counts where sections match."""
    scored = [run for column in columns.values() for run in column.scored]
    if not scored:
        raise Fw2vError("Every run diverged.")
    parts = [*scored[0]["sections"], scored[0] | {"name": "total"}]
    alike = len(parts) == len(published.ANSWERED)
    rows = [[name, *(typed(name, value) for value in columns), "nMAX"]]
    for place, part in enumerate(parts):

        def correct(run: Any, place: int = place) -> float:
            return [*run["sections"], run][place]["correct"]

        ours = [*(_ours(column, correct, ".0f") for column in columns.values()), part["answered"]]
        papers = [*(theirs.get(value) for value in columns), published.ANSWERED]
        cells = (
            f"{o} ({p[place]})" if p and alike else str(o)
            for o, p in zip(ours, papers, strict=True)
        )
        rows.append([part["name"], *cells])
    accuracies = (
        _ours(column, _accuracy, ".2f")
        + (f" ({_published_accuracy(theirs[v][-1])})" if v in theirs else "")
        for v, column in columns.items()
    )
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
    return dict(
        zip(values, experiments.columns([fixed | {name: value} for value in values]), strict=True)
    )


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
    rows = [
        ["sigma2", *(f"w{w} {unit}" for w in published.TABLE_6[None] for unit in ("%", "seconds"))]
    ]
    for sigma2, row in published.TABLE_6.items():
        rows.append([typed("sigma2", sigma2)])
        for window, (correct, seconds) in row.items():
            column = columns[sigma2, window]
            rows[-1].append(f"{_ours(column, _accuracy, '.2f')} ({_published_accuracy(correct)})")
            rows[-1].append(f"{_ours(column, lambda run: run['seconds'], '.1f')} ({seconds})")
    return Table(
        rows, ["Table 6: size 300. The paper's numbers, on a billion words, are in brackets."]
    )


def matched_rate(window: int, sigma2: float) -> float:
    """Return the default rate times the mean weight of a pair, under random radii."""
    pairs_at = np.arange(window, 0, -1)
    weights = distance_weights(WeightSettings(window=window, sigma2=sigma2))
    weight = np.average(weights[1:], weights=pairs_at)
    return round(float(TrainSettings().alpha * weight), 5)


def _contrasts(
    experiments: Experiments, groups: Sequence[tuple[Flags, list[Flags]]], seeds: int
) -> list[list[str]]:
    """Return rows that compare each group's baseline with each of the changes to it."""
    rows = [["settings", "seeds", "accuracy %", "difference", "95% interval"]]
    for base, changes in groups:
        baseline, *others = experiments.columns(
            [base, *(base | change for change in changes)], seeds
        )
        for flags, column in zip([base, *changes], [baseline, *others], strict=True):
            name = " ".join(f"-{k.replace('_', '-')} {typed(k, v)}" for k, v in flags.items())
            gaps = [] if column is baseline else differences(column, baseline)
            half = margin(gaps)
            rows.append(
                [
                    name if column is baseline else f"… with {name}",
                    str(len(column.scored)),
                    _ours(column, _accuracy, ".2f"),
                    f"{mean(gaps):+.2f}" if gaps else "",
                    "" if half is None else f"{mean(gaps) - half:+.2f} to {mean(gaps) + half:+.2f}",
                ]
            )
    return rows


def claim(experiments: Experiments) -> Table:
    weights: list[Flags] = [{"sigma2": 100}, {"sigma2": 10}]
    rows = _contrasts(experiments, [({"window": window}, weights) for window in (5, 15)], seeds=5)
    return Table(rows, ["The claim, at size 100, under both readings of σ²."])


def controls(experiments: Experiments) -> Table:
    wide, weights = {"window": 15}, {"sigma2": 100}
    groups: list[tuple[Flags, list[Flags]]] = [
        (wide, [weights, weights | {"fuzzy_update": "both"}, {"alpha": matched_rate(15, 100)}]),
        (wide | {"shrink_window": 0}, [weights]),
        (wide | {"share_negatives": 0}, [weights]),
    ]
    note = "Controls, at size 100. The lower -alpha matches the mean weight of σ² = 100."
    return Table(_contrasts(experiments, groups, seeds=3), [note])


TABLES = {t.__name__: t for t in (table1, table2, table3, table4, table5, table6, claim, controls)}


def _run(files: SweepFiles, cells: Sequence[TrainSettings]) -> list[RunResult]:
    """Make the runs that the folder lacks, and note there the commit and the CPU of any new one."""
    folder = SweepFolder(files.dir)
    before = len(folder.runs())
    try:
        return Sweep(files, cells, SweepScoring(), show_progress).run(True)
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
        with showing(2):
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
