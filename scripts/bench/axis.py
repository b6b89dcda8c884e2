"""Measure how often the intervals of `fw2v axis` hold what independent samples of a corpus give.

The documents are dealt into disjoint samples, and each gets a model of its own.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import fw2v
from bench.results import save_row

POLES = {
    "he:she": "he:she man:woman his:her father:mother",
    "peace:war": "peace:war peaceful:violent friend:enemy",
    "bad:good": "bad:good worst:best failure:success",
}
_WORDS, _FEWEST_USES = 300, 30  # in a sample, on average


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, with a blank line between documents")
    parser.add_argument("--samples", type=int, default=8)
    options = parser.parse_args()
    documents = [d.strip() for d in options.corpus.read_text("utf-8").split("\n\n") if d.strip()]
    rng, count = random.Random(1), options.samples
    rng.shuffle(documents)
    texts = ["\n".join(documents[at::count]) for at in range(count)]
    counts = [Counter(text.split()) for text in texts]
    shared = [
        word
        for word in sorted(counts[0])
        if min(uses := [own[word] for own in counts]) >= 10 and np.mean(uses) >= _FEWEST_USES
    ]
    words = rng.sample(shared, _WORDS)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.txt") for at in range(count)]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, "utf-8")
        for name, poles in POLES.items():
            runs = [fw2v.axis(path, poles=poles, words=words).words for path in paths]
            figures = [[(own.score, own.low, own.high) for own in run] for run in runs]
            scores, lows, highs = np.array(figures, float).T
            others = (np.nansum(scores, axis=1, keepdims=True) - scores) / (count - 1)
            is_known = ~np.isnan(scores).any(axis=1)
            covered = 100 * float(((lows <= others) & (others <= highs))[is_known].mean())
            width = float(np.median((highs - lows)[is_known]))
            print(name, covered, width, flush=True)
            save_row("axis", name, covered=covered, width=width)


if __name__ == "__main__":
    main()
