"""Compare the defaults with `-preset classic` and with gensim on one corpus.

Times are for the whole process, so use an idle machine.
"""

import argparse
import json
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from data import zipf_corpus
from data.sample_data import datapath

import fw2v
from bench.measuring import FW2V, GENSIM, compile_kernels, measure
from bench.results import mean_figures, save_row
from fw2v.io import read_vocabulary
from fw2v.system import machine

Scores = dict[str, float]

_GENSIM_DEFAULTS = ["-window", 5, "-negative", 5, "-iter", 5]
_COMMON = 1000  # the number of words whose neighbours are looked at
_NEIGHBOURS = 10  # of each of those
_RARE_COUNT = 10  # A word with fewer uses is rare.


def rare_neighbours(vectors: fw2v.WordVectors, counts: dict[str, int]) -> float:
    """Return the percentage of the commonest words' nearest neighbours that are rare."""
    uses = np.array([counts[word] for word in vectors.words])
    common = np.argsort(-uses, kind="stable")[:_COMMON]
    cosines = vectors.cosines(vectors.unit_vectors(common.tolist()), 0, len(vectors))
    cosines[np.arange(len(common)), common] = -np.inf
    nearest = np.argpartition(-cosines, _NEIGHBOURS)[:, :_NEIGHBOURS]
    return 100 * float(np.mean(uses[nearest] < _RARE_COUNT))


def text_scores(output: Path, options: argparse.Namespace, counts: dict[str, int]) -> Scores:
    vectors = fw2v.load(output)
    analogies = fw2v.evaluate_analogies(vectors, options.questions)
    scores = {"analogy": 100 * analogies.accuracy}
    for pairs in options.pairs:
        scores[Path(pairs).stem] = fw2v.evaluate_similarity(vectors, pairs).spearman
    scores["crowding"] = rare_neighbours(vectors, counts)
    return scores


def scorer(options: argparse.Namespace, folder: Path) -> Callable[[], Scores]:
    """Return a function that scores the latest run in `folder`, in the way that suits the data."""
    output = folder / "vectors"
    report = folder / "report"
    if options.valid:
        return lambda: {"hits": 100 * json.loads(report.read_text())["validation"]["hit_rate"]}
    if options.generated:
        rare = range(100, zipf_corpus.BANDS)
        return lambda: {"rare": 100 * zipf_corpus.recovered(fw2v.load(output), rare, samples=1000)}
    measure([*FW2V, "train", "-train", options.corpus, "-save-vocab", folder / "counts"])
    counts = read_vocabulary(str(folder / "counts"))
    return lambda: text_scores(output, options, counts)


def measure_all(options: argparse.Namespace, folder: Path) -> None:
    score = scorer(options, folder)
    shared = ["-train", options.corpus, "-output", folder / "vectors"]
    shared += ["-size", options.size, "-threads", options.threads]

    ours = [*FW2V, "train", "-debug", 0, "-report", folder / "report"]
    if options.valid:
        ours += ["-valid", options.valid]
    for flags in options.flags:
        compile_kernels(folder, *flags.split(), "-iter", 5, "-size", options.size)
    # The rows take turns, so that a slow spell of the machine falls on all alike.
    jobs = [
        (flags or "defaults", [*ours, *flags.split(), "-seed", seed])
        for seed in range(1, options.seeds + 1)
        for flags in options.flags
    ]
    if options.gensim:
        jobs.append(("gensim", [*GENSIM, *_GENSIM_DEFAULTS]))
    rows: dict[str, list[Scores]] = {}
    for name, command in jobs:
        cost = measure([*command, *shared])
        rows.setdefault(name, []).append({"seconds": cost.seconds} | score())
    first_row = next(iter(rows.values()))
    baseline_seconds = mean(run["seconds"] for run in first_row)
    for name, runs in rows.items():
        means = mean_figures(runs)
        means["ratio"] = means["seconds"] / baseline_seconds
        save_row(options.table, f"{options.name}: {name}", **means)
        print(
            options.name, name, *(f"{key} {value:.3f}" for key, value in means.items()), flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the data, in the table")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--flags", nargs="*", default=["-preset classic", ""], help="for each row")
    parser.add_argument("--gensim", action="store_true", help="add its skip-gram, in one run")
    parser.add_argument("--questions", default=datapath("questions-words.txt"))
    parser.add_argument("--pairs", nargs="*", default=[datapath("wordsim353.tsv")])
    parser.add_argument("--valid", type=Path, help="score by the hit rate on these baskets")
    parser.add_argument("--generated", action="store_true", help="the corpus is zipf_corpus.py's")
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--table", default="choosing", help="of the results")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        measure_all(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
