"""Compare fw2v's quality with gensim's on unusual corpora and settings, on 1 to 16 threads."""

import argparse
import logging
import multiprocessing
import sys
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from data.planted import Shape

import fw2v
from bench.results import save_row
from fw2v.errors import DivergedError

MODELS: dict[str, dict[str, Any]] = {
    "skip-gram": {"cbow": 0, "hs": 0, "negative": 5, "alpha": 0.025},
    "cbow": {"cbow": 1, "hs": 0, "negative": 5, "alpha": 0.05},
    "tree": {"cbow": 0, "hs": 1, "negative": 0, "alpha": 0.025},
}
# This model has a table of its own, beside gensim's plain CBOW.
_POSITIONAL = "positional"
THREADS = {1: 1, 2: 1, 16: 16}  # from fw2v's threads to those of the gensim run it is compared with
_ROUNDS = range(1, 5), range(5, 11)  # of seeds; the second is for doubtful cases
_ERRORS = 3  # standard errors of the difference, within which it is noise
_LEAST_NOISE = 1.0  # points, as a few seeds may agree by chance


class Cell(NamedTuple):
    """A case of the grid: a corpus, and the settings with which to train on it."""

    shape: Shape
    window: int = 5
    rate: float = 1  # times the model's usual one
    sample: float = 1e-3
    subwords: bool = False

    def flags(self, model: str) -> dict[str, Any]:
        flags = {"window": self.window, "sample": self.sample, "size": 32, "iter": 3}
        if self.subwords:
            flags |= {"maxn": 6, "bucket": 200_000}
        of_model = MODELS["cbow" if model == _POSITIONAL else model]
        return of_model | flags | {"alpha": self.rate * of_model["alpha"]}


CELLS = {
    "30 words": Cell(Shape(words=30, from_group=0.2)),
    "64 words": Cell(Shape(words=64, from_group=0.2)),
    "1,000 words": Cell(Shape()),
    "10,000 words": Cell(Shape(words=10_000, tokens=1_000_000, from_group=0.4)),
    "100,000 words": Cell(Shape(words=100_000, tokens=2_000_000, from_group=0.8, skew=0.5)),
    "lines of 3": Cell(Shape(line=3, from_group=0.5)),
    "lines of 2,000": Cell(Shape(line=2000)),
    "no skew": Cell(Shape(skew=0, from_group=0.2)),
    "skew 1.5": Cell(Shape(skew=1.5, from_group=0.5)),
    "30% in runs": Cell(Shape(repeats=0.3)),
    "80% one token, -sample 0": Cell(
        Shape(words=100, from_group=0.35, dominant=0.8), window=10, sample=0
    ),
    "window 1": Cell(Shape(), window=1),
    "window 20": Cell(Shape(from_group=0.2), window=20),
    "half the rate": Cell(Shape(), rate=0.5),
    "4 times the rate": Cell(Shape(), rate=4),
    "window 20, 4 times the rate": Cell(Shape(from_group=0.2), window=20, rate=4),
    "runs, window 20, twice the rate": Cell(Shape(words=200, repeats=0.3), window=20, rate=2),
    "20,000 words, window 20, twice the rate": Cell(
        Shape(words=20_000, tokens=1_000_000), window=20, rate=2
    ),
}


def score_of_gensim(cell: Cell, model: str, seed: int, threads: int) -> float:
    """Return the percentage of right neighbours that gensim reaches in `cell`."""
    from peers.gensim_train import train_gensim  # so that the rest needs no gensim

    # With `corpus_file` in place of lists, gensim does far worse on many threads.
    sentences = [line.split() for line in cell.shape.text(seed).splitlines()]
    trained = train_gensim(sentences=sentences, **cell.flags(model), threads=threads, seed=seed)
    return cell.shape.right_neighbours(fw2v.WordVectors(trained.index_to_key, trained.vectors))


def score_of_ours(cell: Cell, model: str, seed: int, threads: int) -> float:
    """Return the percentage of right neighbours that fw2v reaches, or 0 if it diverges."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text(cell.shape.text(seed))
        try:
            flags = cell.flags(model)
            flags["positional"] = model == _POSITIONAL
            vectors = fw2v.train(corpus, preset="classic", **flags, threads=threads, seed=seed)
        except DivergedError:
            return 0.0
    return cell.shape.right_neighbours(vectors)


def falls_behind(ours: list[float], peer: list[float]) -> bool:
    """Return whether our scores are below the peer's by more than noise.

    Each seed has its own corpus, so the scores are compared seed by seed.
    """
    gaps = [theirs - score for score, theirs in zip(ours, peer, strict=True)]
    return mean(gaps) > max(_ERRORS * stdev(gaps) / len(gaps) ** 0.5, _LEAST_NOISE)


def bench(cell: Cell, model: str, pool: Executor) -> tuple[str, str]:
    """Return the mean scores of gensim and of fw2v, with a ! where fw2v is behind."""
    thread_counts = [16] if cell.subwords else list(THREADS)
    ours: dict[int, list[float]] = {threads: [] for threads in thread_counts}
    peer: dict[int, list[float]] = {THREADS[threads]: [] for threads in ours}
    for seeds in _ROUNDS:
        for threads, scores in peer.items():
            scores += pool.map(partial(score_of_gensim, cell, model, threads=threads), seeds)
        for threads, scores in ours.items():
            scores += [score_of_ours(cell, model, seed, threads) for seed in seeds]
        gaps = [mean(peer[THREADS[threads]]) - mean(scores) for threads, scores in ours.items()]
        if max(gaps) <= _LEAST_NOISE:
            break
    peer_means = [f"{mean(scores):.1f}" for scores in peer.values()]
    our_means = []
    for threads, scores in ours.items():
        mark = "!" if falls_behind(scores, peer[THREADS[threads]]) else ""
        our_means.append(f"{mean(scores):.1f}{mark}")
    return ", ".join(peer_means), ", ".join(our_means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cells", nargs="*", metavar="CELL", help="; ".join(CELLS).replace("%", "%%")
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--subwords", action="store_true", help="beside FastText, on 16 threads")
    kind.add_argument("--positional", action="store_true", help="beside gensim's CBOW")
    options = parser.parse_args()
    models = list(MODELS)
    table = "subword-grid" if options.subwords else "grid"
    if options.positional:
        models = [_POSITIONAL]
        table = "positional-grid"
    names = options.cells or CELLS
    if unknown := set(names) - CELLS.keys():
        parser.error(f"there is no cell {min(unknown)}")
    logging.disable(logging.WARNING)
    print(f"% right for {', '.join(models)}: gensim | fw2v, on each number of threads")
    behind = 0
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name in names:
            cell = CELLS[name]._replace(subwords=options.subwords)
            figures = {}
            for model in models:
                figures[f"{model} of gensim"], figures[model] = bench(cell, model, pool)
                behind += figures[model].count("!")
            save_row(table, name, **figures)
            print(f"{name:32}", " | ".join(figures.values()), flush=True)
    if behind:
        sys.exit(f"fw2v is behind by more than noise in the {behind} place(s) marked with !")


if __name__ == "__main__":
    main()
