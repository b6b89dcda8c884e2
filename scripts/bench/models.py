"""Time fw2v beside gensim, whole process, with peak memory and accuracy. Use an idle machine."""

import argparse
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import GENSIM, MAIN_JOB, Cost, accuracy, compile_kernels, measure, train
from bench.results import save_row
from fw2v.system import machine

# For each model: the flags that both trainers get, and the extra flags of each fw2v row.
MODELS: dict[str, tuple[str, list[str]]] = {
    "skip-gram": ("", ["-sigma2 100", "-sigma2 100 -share-negatives 0"]),
    "wide": ("-size 100 -window 15", ["-sigma2 100"]),
    "large": ("-size 400", ["-sigma2 100"]),
    "cbow": ("-cbow 1", [""]),
    "skip-gram-hs": ("-hs 1 -negative 0", [""]),
    "cbow-hs": ("-cbow 1 -hs 1 -negative 0", [""]),
}


def print_row(
    model: str, name: str, costs: list[Cost], accuracies: list[float], peer: Cost
) -> None:
    seconds, megabytes = mean(cost.seconds for cost in costs), max(c.megabytes for c in costs)
    speed = None if costs == [peer] else peer.seconds / seconds
    figures = {"seconds": seconds, "megabytes": megabytes, "analogy": mean(accuracies)}
    save_row("models", f"{model}: {name}".strip(), **figures, speed=speed)
    each = ", ".join(f"{score:.1f}" for score in accuracies)
    print(
        f"  {name:36}{seconds:8.1f}{peer.seconds / seconds:7.1f}x{megabytes:9.0f}"
        f"{mean(accuracies):9.1f}%" + (f"  ({each})" if len(costs) > 1 else ""),
        flush=True,
    )


def bench_model(model: str, options: argparse.Namespace, folder: Path) -> None:
    shared, variants = MODELS[model]
    flags, output = [*MAIN_JOB, *shared.split(), "-threads", options.threads], folder / "vectors"
    print(f"\n{model:38}{'seconds':>8}{'speed':>8}{'peak MB':>9}{'accuracy':>10}", flush=True)
    peer = measure([*GENSIM, "-train", options.corpus, "-output", output, *flags])
    print_row(model, "gensim", [peer], [accuracy(output, options.questions)], peer)
    for variant in variants:
        compile_kernels(folder, *flags, *variant.split())
        costs, accuracies = [], []
        for seed in range(1, options.seeds + 1):
            costs.append(train(options.corpus, output, *flags, *variant.split(), "-seed", seed))
            accuracies.append(accuracy(output, options.questions))
        print_row(model, f"fw2v {variant}", costs, accuracies, peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--seeds", type=int, default=3, help="runs of fw2v; gensim runs once")
    parser.add_argument("--models", nargs="+", action="extend", choices=MODELS)
    options = parser.parse_args()
    for path in (options.corpus, options.questions):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    print(f"{options.corpus.name}, {' '.join(MAIN_JOB)} -threads {options.threads}")
    print(f"{machine.cpu_model()}, {machine.usable_cores()} cores; gensim {version('gensim')}")
    with tempfile.TemporaryDirectory() as folder:
        for model in options.models or MODELS:
            bench_model(model, options, Path(folder))


if __name__ == "__main__":
    main()
