"""Measure node vectors: time and F1 beside PecanPy, link prediction, and cost on a large graph.

The folder holds NAME.edg, with a tab between cells, and NAME.tsv, with a node and a label a line.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

import fw2v
from bench.measuring import FW2V, Cost, measure
from bench.results import mean_figures, save_row

NAMES = ("BlogCatalog", "PPI", "Wikipedia", "Cora")
SEEDS = (1, 2, 3)
SPLITS = 5  # of the nodes, into labelled and hidden halves
SIZE = 128
HELD_OUT_SHARE = 0.15
OUR_FLAGS = {"fw2v -propagate 0": ["-propagate", 0], "fw2v": []}  # by the name of the row
_EDGES_AT_ONCE = 1_000_000


def f1_scores(vectors: fw2v.WordVectors, labels: Path) -> tuple[float, float]:
    """Return micro- and macro-F1 as DeepWalk's authors do, with half the nodes labelled.

    One logistic regression is fitted to each label, and a node gets as many labels as it has.
    """
    pairs = [line.split() for line in labels.read_text().splitlines()]
    node_cells, label_cells = np.transpose(pairs)
    nodes, rows = np.unique(node_cells, return_inverse=True)
    kinds, columns = np.unique(label_cells, return_inverse=True)
    truth = np.zeros((len(nodes), len(kinds)), np.bool_)
    truth[rows, columns] = True
    features = vectors[nodes.tolist()].astype(float)
    scores = []
    for split in range(SPLITS):
        known, hidden = np.array_split(np.random.default_rng(split).permutation(len(nodes)), 2)
        odds = np.full((len(hidden), len(kinds)), -np.inf)
        for kind in np.flatnonzero(truth[known].any(axis=0)):
            with threadpool_limits(1):
                fitted = LogisticRegression(max_iter=500).fit(features[known], truth[known, kind])
            odds[:, kind] = fitted.decision_function(features[hidden])
        ranks = np.argsort(np.argsort(-odds))
        guessed = ranks < truth[hidden].sum(axis=1, keepdims=True)
        micro = f1_score(truth[hidden], guessed, average="micro", zero_division=0)
        macro = f1_score(truth[hidden], guessed, average="macro", zero_division=0)
        scores.append((micro, macro))
    micro, macro = 100 * np.mean(scores, axis=0)
    return micro, macro


def run(command: str, edges: Path, output: Path, *flags: object) -> Cost:
    """Run a `command` of fw2v quietly on a graph, and return its cost."""
    return measure(
        [*FW2V, command, "-train", edges, "-graph", 1, "-output", output, "-debug", 0, *flags]
    )


def pecanpy_commands(program: Path, edges: Path, output: Path) -> dict[str, list[object]]:
    """Return PecanPy's command in its default mode and in its quickest, by the name of its row."""
    command: list[object] = ["env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE", program]
    command += ["--input", edges, "--output", output, "--dimensions", SIZE, "--workers", 2]
    first_edge = edges.read_text().split("\n", 1)[0]
    is_weighted = len(first_edge.split()) == 3
    if is_weighted:
        command.append("--weighted")
    quickest = "PreCompFirstOrder" if is_weighted else "FirstOrderUnweighted"
    return {"PecanPy": command, "PecanPy, first-order mode": [*command, "--mode", quickest]}


def beside_pecanpy(name: str, folder: Path, program: Path, work: Path) -> None:
    """Time and score fw2v and PecanPy on the labelled graph `name` of `folder`."""
    edges = folder / f"{name}.edg"
    labels = folder / f"{name}.tsv"
    output = work / "vectors.txt"
    peers = pecanpy_commands(program, edges, output)
    runs = defaultdict(list)

    def record(tool: str, cost: Cost) -> None:
        micro, macro = f1_scores(fw2v.load(output), labels)
        runs[tool].append(cost._asdict() | {"micro": micro, "macro": macro})

    run("train", edges, output, "-size", SIZE)  # This compiles the kernels.
    # The tools take turns, as the machine's speed drifts.
    for seed, peer in zip_longest(SEEDS, peers):
        for tool, flags in OUR_FLAGS.items():
            common = ["-size", SIZE, "-threads", 2, "-seed", seed]
            record(tool, run("train", edges, output, *common, *flags))
        if peer:
            record(peer, measure(peers[peer]))
    for tool in (*peers, *OUR_FLAGS):
        figures = mean_figures(runs[tool])
        speed = runs["PecanPy"][0]["seconds"] / figures["seconds"]
        save_row("graphs", f"{name}: {tool}", **figures, speed=speed)


def hold_out(edges: Path, kept: Path, held_out: Path) -> None:
    """Split a list of edges at random. An edge that is listed both ways stays together."""
    rng = np.random.default_rng(0)
    is_held_out: dict[frozenset[str], bool] = defaultdict(lambda: rng.random() < HELD_OUT_SHARE)
    lines: dict[Path, list[str]] = {kept: [], held_out: []}
    for line in edges.read_text().splitlines(keepends=True):
        ends = frozenset(line.split()[:2])
        lines[held_out if is_held_out[ends] else kept].append(line)
    for path, its_lines in lines.items():
        path.write_text("".join(its_lines))


def predict_links(name: str, folder: Path, work: Path) -> None:
    """Score held-out edges of the graph `name` of `folder`, with and without propagation."""
    kept = work / "kept.txt"
    held_out = work / "held-out.txt"
    hold_out(folder / f"{name}.edg", kept, held_out)
    runs = []
    for seed in SEEDS:
        scores = {}
        for propagate in False, True:
            model = fw2v.train(
                kept, graph=True, size=SIZE, valid=held_out, seed=seed, propagate=propagate
            )
            scores[propagate] = model.record.report["validation"]
        shares = {
            "auc": scores[True]["auc"],
            "cosine auc": scores[True]["cosine_auc"],
            "trained cosine auc": scores[False]["cosine_auc"],
            "common neighbours auc": scores[True]["common_neighbors_auc"],
        }
        runs.append({key: 100 * share for key, share in shares.items()})
    save_row("links", name, **mean_figures(runs))


def generate(path: Path, edges: int, nodes: int) -> None:
    """Write a graph whose degrees follow a power law, and whose node 0 links to every other."""
    rng = np.random.default_rng(0)
    with open(path, "w", encoding="utf-8") as stream:
        for start in range(0, edges, _EDGES_AT_ONCE):
            numbers = np.arange(start, min(start + _EDGES_AT_ONCE, edges))
            is_from_hub = numbers < nodes
            skewed_nodes = (nodes * rng.random(len(numbers)) ** 3).astype(int)
            sources = np.where(is_from_hub, 0, skewed_nodes)
            targets = np.where(is_from_hub, numbers, rng.integers(nodes, size=len(numbers)))
            stream.writelines(map("{} {}\n".format, sources.tolist(), targets.tolist()))


def at_scale(work: Path, edges: int, nodes: int) -> None:
    """Take one walk from each node, with and without a bias, and train on such walks."""
    path = work / "edges.txt"
    walks = ["-walks", 1, "-walk-length", 20]
    generate(path, edges, nodes)
    for bias in "", "-p 0.25 -q 4":
        cost = run("tokenize", path, Path("/dev/null"), *walks, *bias.split())
        save_row("walks", f"tokenize {bias}".strip(), **cost._asdict())
    report = work / "report.json"
    for size in 16, 100:
        flags = ["-iter", 1, "-size", size, "-report", report]
        cost = run("train", path, work / "vectors.npy", *walks, *flags)
        propagating = json.loads(report.read_text())["seconds"]["propagating"]
        save_row("walks", f"train -size {size}", **cost._asdict(), propagating=propagating)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="of the labelled graphs")
    parser.add_argument("--pecanpy", type=Path, help="its program, to compare with it")
    parser.add_argument("--links", action="store_true", help="predict held-out edges")
    parser.add_argument("--edges", type=int, default=0, help="of a graph to generate")
    options = parser.parse_args()
    if (options.pecanpy or options.links) and not options.folder:
        parser.error("--pecanpy and --links need --folder")
    with tempfile.TemporaryDirectory() as name:
        for graph in NAMES:
            if options.pecanpy:
                beside_pecanpy(graph, options.folder, options.pecanpy, work=Path(name))
            if options.links:
                predict_links(graph, options.folder, work=Path(name))
        if options.edges:
            at_scale(Path(name), edges=options.edges, nodes=options.edges // 20)


if __name__ == "__main__":
    main()
