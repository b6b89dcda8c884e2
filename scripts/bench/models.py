"""Time fw2v beside gensim, whole process, with peak memory and accuracy. Use an idle machine."""

import argparse
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import (
    GENSIM,
    MAIN_JOB,
    Cost,
    accuracy,
    compile_kernels,
    measure,
    overall_cost,
    train,
)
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


def record(model: str, name: str, costs: list[Cost], accuracies: list[float], peer: Cost) -> None:
    """Save and print the row of one trainer, from its runs and the cost of gensim's."""
    cost = overall_cost(costs)
    speed = peer.seconds / cost.seconds
    analogy = mean(accuracies)
    is_peer = costs == [peer]
    row_name = f"{model}: {name}".strip()
    save_row(
        "models", row_name, **cost._asdict(), analogy=analogy, speed=None if is_peer else speed
    )
    line = f"  {name:36}{cost.seconds:8.1f}{speed:7.1f}x{cost.megabytes:9.0f}{analogy:9.1f}%"
    if len(costs) > 1:
        by_seed = ", ".join(f"{score:.1f}" for score in accuracies)
        line += f"  ({by_seed})"
    print(line, flush=True)


def bench_model(model: str, options: argparse.Namespace, folder: Path) -> None:
    shared, variants = MODELS[model]
    flags = [*MAIN_JOB, *shared.split(), "-threads", options.threads]
    output = folder / "vectors"
    print(f"\n{model:38}{'seconds':>8}{'speed':>8}{'peak MB':>9}{'accuracy':>10}", flush=True)
    peer = measure([*GENSIM, "-train", options.corpus, "-output", output, *flags])
    record(model, "gensim", [peer], [accuracy(output, options.questions)], peer)
    for variant in variants:
        compile_kernels(folder, *flags, *variant.split())
        costs = []
        accuracies = []
        for seed in range(1, options.seeds + 1):
            costs.append(train(options.corpus, output, *flags, *variant.split(), "-seed", seed))
            accuracies.append(accuracy(output, options.questions))
        record(model, f"fw2v {variant}", costs, accuracies, peer)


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
