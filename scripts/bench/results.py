"""Results files, with a line of JSON for each row of a table in the manual."""

import functools
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import fw2v
from fw2v.compute import cpu
from fw2v.system import machine

Row = dict[str, Any]  # the key "row" holds its name
STAMP = "commit", "machine"  # the keys that say where a row was measured


@functools.cache
def stamp() -> dict[str, str]:
    """Return the commit of the package, marked if it has been edited, and the CPU."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(Path(fw2v.__file__).parent), *arguments]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()

    try:
        commit = git("rev-parse", "--short=7", "HEAD")
        if git("status", "--porcelain", "."):
            commit += " with edits"
    except (OSError, subprocess.CalledProcessError):
        commit = fw2v.__version__
    cores = f"{machine.cpu_model()} ({cpu.CPU_NAME}), {machine.usable_cores()} cores"
    return {"commit": commit, "machine": cores}


def mean_figures(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return the mean over `runs` of each figure that the first has."""
    return {key: mean(run[key] for run in runs) for key in runs[0]}


def read_rows(folder: Path, table: str) -> dict[str, Row]:
    """Return the rows of `table` by name. A table without a file has none."""
    path = folder / f"{table}.jsonl"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return {row["row"]: row for row in map(json.loads, lines)}


def save_row(table: str, name: str, **figures: float | str | None) -> None:
    """Add a row, or replace the row of the same name, in the folder that RESULTS names."""
    save_row_in(Path(os.environ.get("RESULTS", "out/results")), table, name, **figures)


def save_row_in(folder: Path, table: str, name: str, **figures: float | str | None) -> None:
    """Add or replace a row of `table` in `folder`, leaving out any figure that is None."""
    rounded = {
        key: round(value, 3) if isinstance(value, float) else value
        for key, value in figures.items()
        if value is not None
    }
    rows = read_rows(folder, table) | {name: {"row": name, **rounded, **stamp()}}
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
    (folder / f"{table}.jsonl").write_text("".join(lines), "utf-8")
