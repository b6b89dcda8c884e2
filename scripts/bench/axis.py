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

from data.planted_drift import read_documents

import fw2v
from bench.results import save_row

POLES = {
    "he:she": "he:she man:woman his:her father:mother",
    "peace:war": "peace:war peaceful:violent friend:enemy",
    "bad:good": "bad:good worst:best failure:success",
}
_SCORED_WORDS = 300
_FEWEST_USES = 10  # of a scored word, in every sample
_FEWEST_MEAN_USES = 30  # of a scored word, in a sample on average


def common_words(samples: list[str]) -> list[str]:
    """Return the words that are used often enough in all the samples to be scored."""
    counts = [Counter(sample.split()) for sample in samples]
    words = []
    for word in sorted(counts[0]):
        uses = [sample_counts[word] for sample_counts in counts]
        if min(uses) >= _FEWEST_USES and np.mean(uses) >= _FEWEST_MEAN_USES:
            words.append(word)
    return words


def coverage(paths: list[Path], poles: str, words: list[str]) -> tuple[float, float]:
    """Return the percentage of intervals that hold the others' mean, and their median width."""
    runs = [fw2v.axis(path, poles=poles, words=words).words for path in paths]
    figures = [[(word.score, word.low, word.high) for word in run] for run in runs]
    scores, lows, highs = np.array(figures, float).T
    others_mean = (np.nansum(scores, axis=1, keepdims=True) - scores) / (len(paths) - 1)
    is_known = ~np.isnan(scores).any(axis=1)
    is_covered = (lows <= others_mean) & (others_mean <= highs)
    covered = 100 * float(is_covered[is_known].mean())
    width = float(np.median((highs - lows)[is_known]))
    return covered, width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, with a blank line between documents")
    parser.add_argument("--samples", type=int, default=8)
    options = parser.parse_args()
    documents = read_documents(options.corpus)
    rng = random.Random(1)
    rng.shuffle(documents)
    samples = ["\n".join(documents[first :: options.samples]) for first in range(options.samples)]
    words = rng.sample(common_words(samples), _SCORED_WORDS)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.txt") for number in range(options.samples)]
        for path, sample in zip(paths, samples, strict=True):
            path.write_text(sample, "utf-8")
        for name, poles in POLES.items():
            covered, width = coverage(paths, poles, words)
            print(name, covered, width, flush=True)
            save_row("axis", name, covered=covered, width=width)


if __name__ == "__main__":
    main()
