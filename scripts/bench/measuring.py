"""Helpers that time a whole process and score the vectors that it wrote."""

import json
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import IO, NamedTuple

FW2V = [sys.executable, "-m", "fw2v"]
CLASSIC = ["-preset", "classic"]  # the settings that peers have too
TRAIN = [*FW2V, "train", *CLASSIC]
GENSIM = [sys.executable, Path(__file__).parents[1] / "peers" / "gensim_train.py"]
MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or "mpiexec"
MAIN_JOB = ["-size", "200", "-window", "5", "-negative", "5", "-iter", "5"]

_LARGE_VOCABULARY = 20_000  # words


class Cost(NamedTuple):
    """What it took to run a process."""

    seconds: float
    megabytes: float  # peak resident memory


def overall_cost(costs: Sequence[Cost]) -> Cost:
    """Return the mean time and the highest peak of memory of several runs."""
    return Cost(
        seconds=mean(cost.seconds for cost in costs),
        megabytes=max(cost.megabytes for cost in costs),
    )


def _cost_of_child(command: list[str]) -> Cost:
    import resource  # which Windows lacks

    began = time.perf_counter()
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else 1024 * peak  # Linux counts in KiB.
    return Cost(seconds=seconds, megabytes=peak_bytes / 1e6)


def measure(command: Sequence[object], stdin: IO[bytes] | None = None) -> Cost:
    """Run `command`, and return its time and peak memory.

    It runs under a small launcher, because a child's peak memory starts from its parent's.
    """
    launcher = [sys.executable, __file__, *map(str, command)]
    launched = subprocess.run(launcher, stdin=stdin, stdout=subprocess.PIPE, check=False)
    if launched.returncode:
        sys.exit(1)  # The launcher has named the command that failed.
    return Cost(*json.loads(launched.stdout))


def train(corpus: Path, output: Path, *flags: object, command: str = "train") -> Cost:
    """Run a training `command` quietly, and return its cost. `train` has the classic preset."""
    start = TRAIN if command == "train" else [*FW2V, command]
    return measure([*start, "-train", corpus, "-output", output, "-debug", 0, *flags])


def compile_kernels(folder: Path, *flags: object, command: str = "train") -> None:
    """Train on made-up text, so that the runs that are timed find their code cached."""
    corpus = folder / "warm-up.txt"
    vocabulary_sizes = [4]
    if command == "train":
        flags = ("-sample", 0, *flags)  # Subsampling would leave little of so few words.
        # Except in the full softmax, a large vocabulary uses other kernels than a small one.
        if "-softmax" not in flags:
            vocabulary_sizes.append(_LARGE_VOCABULARY)
    for vocabulary_size in vocabulary_sizes:
        lines = (f"w{n} w{n + 1} w{n + 2} w{n + 3}\n" for n in range(0, vocabulary_size, 4))
        corpus.write_text("".join(lines) * 50)
        train(corpus, folder / "warm-up-vectors.txt", *flags, command=command)


def accuracy(vectors: Path, questions: Path) -> float:
    """Return the percentage of correct analogies over the top 30,000 words, or NaN."""
    command = [*FW2V, "eval-analogy", str(vectors), "-questions", str(questions), "-format", "json"]
    scored = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if scored.returncode:
        return float("nan")
    return 100 * json.loads(scored.stdout)["accuracy"]


if __name__ == "__main__":
    print(json.dumps(_cost_of_child(sys.argv[1:])))
