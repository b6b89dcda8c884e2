"""Helpers that time a whole process and score the vectors that it wrote."""

import json
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

FW2V = [sys.executable, "-m", "fw2v"]
CLASSIC = ["-preset", "classic"]  # the settings that peers have too
TRAIN = [*FW2V, "train", *CLASSIC]
GENSIM = [sys.executable, Path(__file__).parents[1] / "peers" / "gensim_train.py"]
MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or "mpiexec"
MAIN_JOB = ["-size", "200", "-window", "5", "-negative", "5", "-iter", "5"]
_REPEATABLE = {"-", "--", "-train", "-before", "-after", "-input", "-words"}
_REPEATABLE |= {"-field", "-group-by", "-order-by"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def _cost_of_child(command: list[str]) -> Cost:
    import resource  # which Windows lacks

    began = time.perf_counter()
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, peak.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def last_wins(arguments: Sequence[object]) -> list[str]:
    """Return the `arguments` of fw2v with only the last value of each flag that takes one.

    A job's own flags can then follow those that it shares with others, which fw2v would refuse.
    """
    words, kept = list(map(str, arguments)), []
    while words:
        word = words.pop(0)
        if word.startswith("-") and word not in _REPEATABLE and word in words[1:]:
            words.pop(0)
        else:
            kept.append(word)
    return kept


def measure(command: Sequence[object], stdin: IO[bytes] | None = None) -> Cost:
    """Run `command`, and return its time and peak memory.

    It runs under a small launcher, because a child's peak memory starts from its parent's.
    """
    if list(command[: len(FW2V)]) == FW2V:
        command = last_wins(command)
    launcher = [sys.executable, __file__, *map(str, command)]
    ended = subprocess.run(launcher, stdin=stdin, stdout=subprocess.PIPE, check=False)
    if ended.returncode:
        sys.exit(1)
    return Cost(*json.loads(ended.stdout))


def train(corpus: Path, output: Path, *flags: object, command: str = "train") -> Cost:
    start = TRAIN if command == "train" else [*FW2V, command]
    return measure([*start, "-train", corpus, "-output", output, "-debug", 0, *flags])


def compile_kernels(folder: Path, *flags: object, command: str = "train") -> None:
    """Train on made-up text, so that the runs that are timed find their code cached."""
    corpus = folder / "warm-up.txt"
    whole = ["-sample", 0] if command == "train" else []
    # Except in the full softmax, a large vocabulary uses other kernels than a small one.
    for words in (4, 20_000) if command == "train" and "-softmax" not in flags else (4,):
        lines = (f"w{n} w{n + 1} w{n + 2} w{n + 3}\n" for n in range(0, words, 4))
        corpus.write_text("".join(lines) * 50)
        train(corpus, folder / "warm-up-vectors.txt", *whole, *flags, command=command)


def accuracy(vectors: Path, questions: Path) -> float:
    """Return the percentage of correct analogies over the top 30,000 words."""
    command = [*FW2V, "eval-analogy", str(vectors), "-questions", str(questions), "-format", "json"]
    scored = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    return 100 * json.loads(scored.stdout)["accuracy"] if scored.returncode == 0 else float("nan")


if __name__ == "__main__":
    print(json.dumps(_cost_of_child(sys.argv[1:])))
