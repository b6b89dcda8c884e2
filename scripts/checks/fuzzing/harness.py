"""Put many changed files through worker processes, and count what became of them."""

import importlib
import json
import os
import pkgutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from checks.fuzzing import formats, worker

# Each format's name, with that of its module.
FORMATS = {
    module.name: f"{formats.__name__}.{module.name}"
    for module in pkgutil.iter_modules(formats.__path__)
}
# The slowest file is the first, if its kernels have yet to be compiled.
USUAL_SECONDS = 600.0

_LAST_CHARACTERS = 6000  # of a dead worker's standard error, which ends in its stack


@dataclass
class Tally:
    """How many files had each outcome, and the account of each fault by its file's seed."""

    outcomes: Counter[str] = field(default_factory=Counter)
    faults: dict[int, str] = field(default_factory=dict)

    def add(self, seed: int, outcome: str, account: str) -> None:
        """Count one file."""
        self.outcomes[outcome] += 1
        if outcome == worker.FAULT:
            self.faults[seed] = account


def sample_paths(module: str, folder: Path) -> list[str]:
    """Write the sound files of a format's `module` under `folder`, and return their paths."""
    samples = folder / "samples"
    samples.mkdir(parents=True, exist_ok=True)
    return list(map(str, importlib.import_module(module).samples(samples)))


def _run_worker(job: worker.Job) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        # Each further thread of BLAS and arena of malloc would reserve much of the address space.
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }
    return subprocess.run(
        [sys.executable, "-m", worker.__name__],
        input=json.dumps(job),
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def fuzz(module: str, seeds: Sequence[int], folder: Path, seconds: float = USUAL_SECONDS) -> Tally:
    """Try a changed file for each seed. A worker that dies is followed by a new one.

    :param module: The name of the format's module, such as a value of `FORMATS`.
    :param folder: Where all files are written.
    :param seconds: The most time that one file may take, with any compiling.
    """
    samples = sample_paths(module, folder)
    tally = Tally()
    waiting = list(seeds)
    while waiting:
        ended = _run_worker(worker.Job(module, samples, waiting, str(folder / "changed"), seconds))
        results = [json.loads(line) for line in ended.stdout.splitlines()]
        if len(results) < len(waiting):
            death = f"The worker ended with status {ended.returncode}."
            results.append((worker.FAULT, f"{ended.stderr[-_LAST_CHARACTERS:]}{death}"))
        for seed, (outcome, account) in zip(waiting, results, strict=False):
            tally.add(seed, outcome, account)
        waiting = waiting[len(results) :]
    return tally
