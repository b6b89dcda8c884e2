"""Measure node vectors: time and F1 beside PecanPy, and time and memory on generated graphs.

The folder holds NAME.edg, with a tab between cells, and NAME.tsv, with a node and a label a line.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

import fw2v
from bench.measuring import FW2V, Cost, measure
from bench.results import save_row

NAMES, SEEDS, SPLITS, SIZE = ("BlogCatalog", "PPI", "Wikipedia"), (1, 2, 3), 5, 128


def f1_scores(vectors: fw2v.WordVectors, labels: Path) -> tuple[float, float]:
    """Return micro- and macro-F1 as DeepWalk's authors do, with half the nodes labelled.

    One logistic regression is fitted to each label, and a node gets as many labels as it has.
    """
    pairs = [line.split() for line in labels.read_text().splitlines()]
    (nodes, rows), (kinds, columns) = (
        np.unique(x, return_inverse=True) for x in np.transpose(pairs)
    )
    truth = np.zeros((len(nodes), len(kinds)), np.bool_)
    truth[rows, columns] = True
    features, scores = vectors[nodes.tolist()].astype(float), []
    for split in range(SPLITS):
        known, hidden = np.array_split(np.random.default_rng(split).permutation(len(nodes)), 2)
        odds = np.full((len(hidden), len(kinds)), -np.inf)
        for kind in np.flatnonzero(truth[known].any(axis=0)):
            with threadpool_limits(1):
                fitted = LogisticRegression(max_iter=500).fit(features[known], truth[known, kind])
            odds[:, kind] = fitted.decision_function(features[hidden])
        guessed = np.argsort(np.argsort(-odds)) < truth[hidden].sum(axis=1, keepdims=True)
        averages = "micro", "macro"
        scores.append(
            [f1_score(truth[hidden], guessed, average=x, zero_division=0) for x in averages]
        )
    micro, macro = 100 * np.mean(scores, axis=0)
    return micro, macro


def run(command: str, edges: Path, output: Path, *flags: object) -> Cost:
    return measure(
        [*FW2V, command, "-train", edges, "-graph", 1, "-output", output, "-debug", 0, *flags]
    )


def beside_pecanpy(folder: Path, program: Path, work: Path) -> None:
    output = work / "vectors.txt"
    unset = "env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE"
    for name in NAMES:
        edges, labels = folder / f"{name}.edg", folder / f"{name}.tsv"
        weighted = ["--weighted"] * (len(edges.read_text().split("\n", 1)[0].split()) == 3)
        flags = "--input", edges, "--output", output, "--dimensions", SIZE, "--workers", 2
        quickest = ["--mode", "PreCompFirstOrder" if weighted else "FirstOrderUnweighted"]
        run("train", edges, output, "-size", SIZE)  # which compiles
        figures = defaultdict(list)
        # The tools take turns, as the machine's speed drifts.
        for seed, peer in zip(SEEDS, ("PecanPy", "PecanPy, first-order mode", None), strict=True):
            cost = run("train", edges, output, "-size", SIZE, "-threads", 2, "-seed", seed)
            figures["fw2v"].append((*cost, *f1_scores(fw2v.load(output), labels)))
            if peer:
                cost = measure(
                    [*unset, program, *flags, *weighted, *quickest * (peer != "PecanPy")]
                )
                figures[peer].append((*cost, *f1_scores(fw2v.load(output), labels)))
        for tool in ("PecanPy", "PecanPy, first-order mode", "fw2v"):
            keys = "seconds", "megabytes", "micro", "macro"
            row = dict(zip(keys, np.mean(figures[tool], 0), strict=True))
            speed = figures["PecanPy"][0][0] / row["seconds"]
            save_row("graphs", f"{name}: {tool}", **row, speed=speed)


def generate(path: Path, edges: int, nodes: int) -> None:
    """Write a graph whose degrees follow a power law, and whose node 0 links to every other."""
    rng, step = np.random.default_rng(0), 1_000_000
    with open(path, "w", encoding="utf-8") as stream:
        for start in range(0, edges, step):
            numbers = np.arange(start, min(start + step, edges))
            sources = np.where(
                numbers < nodes, 0, (nodes * rng.random(len(numbers)) ** 3).astype(int)
            )
            targets = np.where(numbers < nodes, numbers, rng.integers(nodes, size=len(numbers)))
            stream.writelines(map("{} {}\n".format, sources.tolist(), targets.tolist()))


def at_scale(work: Path, edges: int, nodes: int) -> None:
    """Take one walk from each node, with and without a bias, and train on such walks."""
    path, walks = work / "edges.txt", ("-walks", 1, "-walk-length", 20)
    generate(path, edges, nodes)
    for bias in "", "-p 0.25 -q 4":
        cost = run("tokenize", path, Path("/dev/null"), *walks, *bias.split())
        save_row("walks", f"tokenize {bias}".strip(), **cost._asdict())
    cost = run("train", path, work / "vectors.npy", *walks, "-iter", 1, "-size", 16)
    save_row("walks", "train -size 16", **cost._asdict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="of the labelled graphs")
    parser.add_argument("--pecanpy", type=Path, default="pecanpy", help="its program")
    parser.add_argument("--edges", type=int, default=0, help="of a graph to generate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.folder:
            beside_pecanpy(options.folder, options.pecanpy, Path(name))
        if options.edges:
            at_scale(Path(name), options.edges, options.edges // 20)


if __name__ == "__main__":
    main()
