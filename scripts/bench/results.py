"""Results files, with a line of JSON for each row of a table in the manual."""

import json
import os
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # the key "row" holds its name


def read_rows(folder: Path, table: str) -> dict[str, Row]:
    path = folder / f"{table}.jsonl"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return {row["row"]: row for row in map(json.loads, lines)}


def save_row(table: str, name: str, **figures: float | str | None) -> None:
    """Add a row, or replace the row of the same name, in the folder that RESULTS names."""
    folder = Path(os.environ.get("RESULTS", "out/results"))
    rounded = {
        key: round(value, 3) if isinstance(value, float) else value
        for key, value in figures.items()
        if value is not None
    }
    rows = read_rows(folder, table) | {name: {"row": name, **rounded}}
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
    (folder / f"{table}.jsonl").write_text("".join(lines), "utf-8")
