"""Compare hit rates on held-out baskets: fw2v, popularity and co-occurrence counts.

Both files have a basket on each line. Every method is tested on the same hidden items.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from scipy import sparse

import fw2v
from bench.measuring import train
from bench.results import save_row
from fw2v.evaluation.hits import GUESSES, Trial, draw_trials, hit_rates
from fw2v.formats.model import Model
from fw2v.progress import ignore
from fw2v.settings.models import TrainSettings
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import count_held_out, encode_held_out

WINDOW = 1000
WHOLE_BASKETS = f"-window {WINDOW} -shrink-window 0"
RECIPE = "-cbow 1 -sample 0 -ns-exponent 0.3 -negative 59 -iter 10 -size 200"


def trials_of(held_out: Path, words: list[str]) -> list[Trial]:
    with Spool() as spool:
        counted = count_held_out(Source([str(held_out)]), spool, TrainSettings(), ignore)
        encode_held_out(counted, spool, spool, words, TrainSettings())
        return draw_trials(spool, len(words), WINDOW)


def counting_hit_rate(baskets: Path, words: list[str], trials: list[Trial], power: float) -> float:
    """Return the hit rate of ranking items by their co-occurrence with the basket's items.

    Each count is divided by the basket item's own count, raised to `power`.
    """
    rows = {word: row for row, word in enumerate(words)}
    lines = baskets.read_text("utf-8").splitlines()
    cells = [(at, rows[w]) for at, line in enumerate(lines) for w in {*line.split()} if w in rows]
    bought = sparse.csr_array((np.ones(len(cells)), np.transpose(cells)), (len(lines), len(words)))
    together = (bought.T @ bought).tocsr()
    weights, hits = np.maximum(together.diagonal(), 1) ** -power, 0
    for hidden, context in trials:
        if context and hidden < len(words):
            scores = weights[context] @ together[context]
            scores[context] = -1
            hits += int(np.count_nonzero(scores >= scores[hidden]) <= GUESSES)
    return hits / len(trials)


def record(name: str, rate: float, seconds: float | None = None) -> None:
    save_row("baskets", name, seconds=seconds, hits=100 * rate)
    print(f"{name:80}{100 * rate:6.2f}%", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", type=Path)
    parser.add_argument("held_out", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for flags in ("", RECIPE):
            by_cosine, by_product, seconds = [], [], []
            for seed in (1, 2, 3):
                files = "-valid", options.held_out, "-save-model", folder / "model"
                line = f"{WHOLE_BASKETS} {flags} -seed {seed}".split()
                seconds.append(train(options.baskets, folder / "out", *line, *files).seconds)
                model = fw2v.load(folder / "model")
                found = model.model.report["validation"]
                trials = trials_of(options.held_out, model.words)
                bare = fw2v.WordVectors(model.words, model.matrix, Model(counts=model.counts))
                by_cosine.append(hit_rates(bare, trials)["hit_rate"])
                by_product.append(found["hit_rate"])
            if not flags:
                record("The commonest items", found["commonest_hit_rate"])
                for power, kind in ((0, "Counts of co-occurrence"), (1, "The same as shares")):
                    record(kind, counting_hit_rate(options.baskets, model.words, trials, power))
            subject = "The recipe" if flags else "Classic skip-gram"
            record(f"{subject}, by cosine", mean(by_cosine))
            record(f"{subject}, by predict", mean(by_product), mean(seconds))


if __name__ == "__main__":
    main()
