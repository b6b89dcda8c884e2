"""Time the reading of raw text and of event logs. Use an idle machine."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import duckdb

from bench.measuring import FW2V, TRAIN, Cost, measure
from bench.results import save_row

RAW = ["-tokenize", "words", "-lowercase", "1"]
ROUNDS = 5


def count(folder: Path, *flags: object) -> tuple[float, Cost]:
    """Count the words, and return the seconds of reading and the whole process's cost."""
    outputs = ["-save-vocab", os.devnull, "-report", folder / "report", "-debug", 0]
    cost = measure([*TRAIN, *outputs, *flags])
    return json.loads((folder / "report").read_text())["seconds"]["reading"], cost


def bench_raw(raw: Path, folder: Path) -> None:
    """Time the reading of raw text, beside that of the same text already tokenized."""
    tokenized = folder / "tokenized"
    subprocess.run([*FW2V, "tokenize", "-train", raw, "-output", tokenized, *RAW], check=True)
    raw_times = []
    tokenized_times = []
    for _ in range(ROUNDS):
        raw_times.append(count(folder, "-train", raw, *RAW)[0])
        tokenized_times.append(count(folder, "-train", tokenized)[0])
    seconds = min(raw_times)
    plain = min(tokenized_times)
    name = f"{raw.stem}, {raw.stat().st_size / 1e6:.0f} MB"
    save_row("raw", name, seconds=seconds, tokenized=plain, ratio=seconds / plain)
    print(f"{name}: {seconds:.2f} s raw, {plain:.2f} s tokenized: {seconds / plain:.2f}")


def bench_groups(rows: int, folder: Path) -> None:
    """Time the grouping of a shuffled log, with ten events a session and 100,000 items."""
    events = (
        f"SELECT 's' || hash(k, 1) % {rows // 10} AS session, hash(k * 7) % 100000 AS item, "
        "TIMESTAMP '2024-01-01' + to_seconds((hash(k * 3) % 30000000)::INT) AS time "
        f"FROM range({rows}) numbers(k)"
    )
    for kind in ("parquet", "csv"):
        log = folder / f"log.{kind}"
        getattr(duckdb.sql(events), f"write_{kind}")(str(log))
        grouping = ["-field", "item", "-group-by", "session", "-order-by", "time"]
        _, cost = count(folder, "-train", log, *grouping)
        save_row("groups", f"{rows:,} rows, {kind}", **cost._asdict())
        print(f"{rows:,} rows, {kind}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB", flush=True)
        log.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=Path, nargs="+", default=[], help="files of raw text")
    parser.add_argument("--rows", type=int, nargs="+", default=[], help="of generated events")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for raw in options.raw:
            bench_raw(raw, Path(folder))
        for rows in options.rows:
            bench_groups(rows, Path(folder))


if __name__ == "__main__":
    main()
