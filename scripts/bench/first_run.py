"""Time what an empty cache of compiled code adds to a first run, beside an earlier release."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import FW2V, measure
from bench.results import save_row

_CLASSIFY = "import sys, fw2v; fw2v.load(sys.argv[1]).classify(['What is the capital of Peru?'])"
_PYTHON = [sys.executable, "-P"] if sys.version_info >= (3, 11) else [sys.executable]


def seconds_of_compiling(arguments: list[object], source: Path) -> float:
    """Return how much longer Python takes over `arguments` with an empty cache than with a full.

    :param source: The folder that holds the package. `fw2v compile` must not have been run there.
    """
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(NUMBA_CACHE_DIR=cache, PYTHONPATH=str(source.resolve()))
        command = [*_PYTHON, *arguments]
        first = measure(command)
        if not any(Path(cache).rglob("*.nbc")):
            sys.exit(f"Nothing was compiled. Remove fw2v/__pycache__/compiled from {source}.")
        return first.seconds - measure(command).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a text with over 10,000 common words")
    parser.add_argument("classifier", type=Path, help="a model that both releases can open")
    parser.add_argument("earlier", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", help="the rows to measure, if not all")
    options = parser.parse_args()

    train = [*FW2V[1:], "train", "-train", options.corpus, "-output", os.devnull, "-debug", 0]
    train += ["-iter", 1, "-size", 32]
    jobs: dict[str, list[object]] = {
        "train": train,
        "train -preset auto": [*train, "-preset", "auto"],
        "load, and classify": ["-c", _CLASSIFY, options.classifier],
    }
    for name in options.jobs or jobs:
        ours = []
        earlier = []
        for _ in range(options.runs):
            ours.append(seconds_of_compiling(jobs[name], source=Path(__file__).parents[2]))
            earlier.append(seconds_of_compiling(jobs[name], source=options.earlier))
        figures = {"ours": median(ours), "earlier": median(earlier)}
        figures["ratio"] = figures["ours"] / figures["earlier"]
        print(name, figures, flush=True)
        save_row("first-run", name, **figures)


if __name__ == "__main__":
    main()
