"""Time and score subword vectors beside fastText's and gensim's. Use an idle machine."""

import argparse
import logging
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

import fw2v
from bench.measuring import Cost, compile_kernels, measure, train
from bench.results import save_row
from fw2v.types import Floats
from fw2v.vectors.cosines import units

PEER = Path(__file__).parents[1] / "peers" / "fasttext_train.py"
RATES = "-alpha 0.05 -sample 1e-4"
_MISSPELT, _SHORTEST = 1000, 6


def misspellings(corpus: Path) -> dict[str, str]:
    """Map misspellings to their words. Each has a letter dropped, doubled or swapped."""
    with open(corpus, encoding="utf-8") as lines:
        counts = Counter(word for line in lines for word in line.split())
    rng, wrong = random.Random(0), dict[str, str]()
    words = [
        w for w, n in counts.most_common(20_000) if n >= 5 and len(w) >= _SHORTEST and w.isalpha()
    ]
    for word in rng.sample(words, min(_MISSPELT, len(words))):
        at = rng.randrange(1, len(word) - 1)
        head, this, that, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
        typo = head + rng.choice([that, this + this + that, that + this]) + tail
        wrong |= {} if typo in counts else {typo: word}
    return wrong


def scores(
    vectors: fw2v.WordVectors, of_wrong: Floats, right: list[str], options: argparse.Namespace
) -> dict[str, float]:
    found = {"misspelt": float((units(of_wrong) * units(vectors[right])).sum(axis=1).mean())}
    nearest = vectors.cosines(units(of_wrong), 0, len(vectors)).argmax(axis=1)
    found["corrected"] = 100 * float(np.mean(nearest == list(map(vectors.row, right))))
    if options.questions:
        parts = fw2v.evaluate_analogies(vectors, options.questions).summary()
        names = "semantic", "syntactic", "analogy"
        found |= {n: 100 * p.correct / p.answered for n, p in zip(names, parts, strict=True)}
    return found | {p.stem: fw2v.evaluate_similarity(vectors, p).spearman for p in options.pairs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--pairs", type=Path, nargs="*", default=[])
    parser.add_argument("--fasttext", metavar="PYTHON", help="one that can import fasttext")
    parser.add_argument("--gensim", action="store_true")
    parser.add_argument("--flags", default="-size 200 -iter 5 -threads 2", help="for all")
    parser.add_argument("--ours", nargs="+", default=["-maxn 6"], help="more flags for each row")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--table", default="subwords", help="of the results")
    parser.add_argument("--label", default="", help="put before each row's name")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    wrong, shared = misspellings(options.corpus), f"{options.flags} {RATES}".split()
    right, baseline = list(wrong.values()), None

    def record(name: str, costs: list[Cost], found: list[dict[str, float]]) -> None:
        seconds = mean(cost.seconds for cost in costs)
        figures = {"seconds": seconds, "megabytes": max(cost.megabytes for cost in costs)}
        figures |= {key: mean(row[key] for row in found) for key in found[0]}
        speed = baseline and baseline / seconds
        save_row(options.table, options.label + name, speed=speed, **figures)
        print(name, *(f"{key} {value:.3f}" for key, value in figures.items()), flush=True)

    with tempfile.TemporaryDirectory() as name:
        more, output, model = (Path(name, file) for file in ("more", "out.npz", "model"))
        more.write_text("\n".join(wrong), "utf-8")

        def run_peer(peer: str, python: str) -> tuple[list[Cost], list[dict[str, float]]]:
            files = "-train", options.corpus, "-output", output, "-more", more
            cost = measure([python, PEER, peer, *files, *shared])
            with np.load(output) as saved:
                vectors = fw2v.WordVectors(
                    saved["words"].tobytes().decode().split("\n"), saved["vectors"]
                )
                return [cost], [scores(vectors, saved["more"], right, options)]

        if options.fasttext:
            costs, found = run_peer("fasttext", options.fasttext)
            record("fastText", costs, found)
            baseline = costs[0].seconds
        for flags in options.ours:
            compile_kernels(Path(name), *f"{options.flags} {flags} -alpha 0.05".split())
            costs, found = [], []
            for seed in range(1, options.seeds + 1):
                line = *shared, *flags.split(), "-seed", seed, "-save-model", model
                costs.append(train(options.corpus, Path(name, "vectors.txt"), *line))
                vectors = fw2v.load(model)
                found.append(scores(vectors, vectors.embed(list(wrong)), right, options))
                found[-1]["file"] = model.stat().st_size / 1e6
            record(f"fw2v {flags}", costs, found)
        if options.gensim:
            record("gensim's FastText", *run_peer("gensim", sys.executable))


if __name__ == "__main__":
    main()
