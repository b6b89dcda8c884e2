"""Time and score subword vectors beside fastText's and gensim's. Use an idle machine."""

import argparse
import logging
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

import fw2v
from bench.measuring import Cost, compile_kernels, measure, overall_cost, train
from bench.results import mean_figures, save_row
from fw2v.types import Floats
from fw2v.vectors.cosines import units

PEER = Path(__file__).parents[1] / "peers" / "fasttext_train.py"
RATES = "-alpha 0.05 -sample 1e-4"
_MISSPELT = 1000  # words
_COMMONEST = 20_000  # words, from which those are drawn
_SHORTEST = 6  # letters of a misspelt word
_FEWEST_USES = 5  # The trainers leave a rarer word out of their vocabularies.

Scores = dict[str, float]


def misspellings(corpus: Path) -> dict[str, str]:
    """Map misspellings to their words. Each has a letter dropped, doubled or swapped."""
    with open(corpus, encoding="utf-8") as lines:
        counts = Counter(word for line in lines for word in line.split())
    words = [
        word
        for word, count in counts.most_common(_COMMONEST)
        if count >= _FEWEST_USES and len(word) >= _SHORTEST and word.isalpha()
    ]
    rng = random.Random(0)
    corrections = {}
    for word in rng.sample(words, min(_MISSPELT, len(words))):
        place = rng.randrange(1, len(word) - 1)
        letter = word[place]
        following = word[place + 1]
        dropped = following
        doubled = letter + letter + following
        swapped = following + letter
        typo = word[:place] + rng.choice([dropped, doubled, swapped]) + word[place + 2 :]
        if typo not in counts:
            corrections[typo] = word
    return corrections


class Comparison:
    """The trainers' runs on one corpus, all scored on the same misspellings and questions."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options = options
        self._folder = folder
        self._corrections = misspellings(options.corpus)
        self._shared_flags = f"{options.flags} {RATES}".split()
        self.baseline_seconds: float | None = None  # Speeds are relative to this, once it is set.

    def run_peer(self, name: str, peer: str, python: str) -> Cost:
        """Train `peer` once under the interpreter `python`, and record it as the row `name`."""
        typos = self._folder / "typos"
        typos.write_text("\n".join(self._corrections), "utf-8")
        output = self._folder / "out.npz"
        files = ["-train", self._options.corpus, "-output", output, "-more", typos]
        cost = measure([python, PEER, peer, *files, *self._shared_flags])
        with np.load(output) as saved:
            words = saved["words"].tobytes().decode().split("\n")
            scores = self._scores(fw2v.WordVectors(words, saved["vectors"]), saved["more"])
        self._record(name, [cost], [scores])
        return cost

    def run_ours(self, flags: str) -> None:
        """Train fw2v with `flags` once for each seed, and record its row."""
        options = self._options
        model = self._folder / "model"
        compile_kernels(self._folder, *f"{options.flags} {flags} -alpha 0.05".split())
        costs = []
        runs = []
        for seed in range(1, options.seeds + 1):
            run_flags = [*self._shared_flags, *flags.split(), "-seed", seed, "-save-model", model]
            costs.append(train(options.corpus, self._folder / "vectors.txt", *run_flags))
            vectors = fw2v.load(model)
            scores = self._scores(vectors, vectors.embed(list(self._corrections)))
            runs.append(scores | {"file": model.stat().st_size / 1e6})
        self._record(f"fw2v {flags}", costs, runs)

    def _scores(self, vectors: fw2v.WordVectors, typo_vectors: Floats) -> Scores:
        intended = list(self._corrections.values())
        typo_units = units(typo_vectors)
        cosines = (typo_units * units(vectors[intended])).sum(axis=1)
        nearest = vectors.cosines(typo_units, 0, len(vectors)).argmax(axis=1)
        scores = {
            "misspelt": float(cosines.mean()),
            "corrected": 100 * float(np.mean(nearest == list(map(vectors.row, intended)))),
        }
        if self._options.questions:
            totals = fw2v.evaluate_analogies(vectors, self._options.questions).summary()
            for name, total in zip(("semantic", "syntactic", "analogy"), totals, strict=True):
                scores[name] = 100 * total.correct / total.answered
        for pairs in self._options.pairs:
            scores[pairs.stem] = fw2v.evaluate_similarity(vectors, pairs).spearman
        return scores

    def _record(self, name: str, costs: list[Cost], runs: list[Scores]) -> None:
        cost = overall_cost(costs)
        figures = cost._asdict() | mean_figures(runs)
        speed = self.baseline_seconds / cost.seconds if self.baseline_seconds else None
        save_row(self._options.table, self._options.label + name, speed=speed, **figures)
        print(name, *(f"{key} {value:.3f}" for key, value in figures.items()), flush=True)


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
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(options, Path(folder))
        if options.fasttext:
            cost = comparison.run_peer("fastText", peer="fasttext", python=options.fasttext)
            comparison.baseline_seconds = cost.seconds
        for flags in options.ours:
            comparison.run_ours(flags)
        if options.gensim:
            comparison.run_peer("gensim's FastText", peer="gensim", python=sys.executable)


if __name__ == "__main__":
    main()
