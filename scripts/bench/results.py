"""Results files, with a line of JSON for each row of a table in the manual."""

import functools
import json
import os
import subprocess
from pathlib import Path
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
        is_edited = bool(git("status", "--porcelain", "."))
        commit = git("rev-parse", "--short=7", "HEAD") + " with edits" * is_edited
    except (OSError, subprocess.CalledProcessError):
        commit = fw2v.__version__
    cores = f"{machine.cpu_model()} ({cpu.CPU_NAME}), {machine.usable_cores()} cores"
    return {"commit": commit, "machine": cores}


def read_rows(folder: Path, table: str) -> dict[str, Row]:
    path = folder / f"{table}.jsonl"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return {row["row"]: row for row in map(json.loads, lines)}


def save_row(table: str, name: str, **figures: float | str | None) -> None:
    """Add a row, or replace the row of the same name, in the folder that RESULTS names."""
    save_row_in(Path(os.environ.get("RESULTS", "out/results")), table, name, **figures)


def save_row_in(folder: Path, table: str, name: str, **figures: float | str | None) -> None:
    rounded = {
        key: round(value, 3) if isinstance(value, float) else value
        for key, value in figures.items()
        if value is not None
    }
    rows = read_rows(folder, table) | {name: {"row": name, **rounded, **stamp()}}
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
    (folder / f"{table}.jsonl").write_text("".join(lines), "utf-8")
