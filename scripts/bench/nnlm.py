"""Compare the language model's perplexity, with and without -init, with a bigram model's.

The corpus's last tokens are cut into a training text and a held-out one. The skip-gram vectors are
trained on the rest.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import fw2v
from bench.measuring import compile_kernels, train
from bench.results import save_row

HELD_OUT_TOKENS = 200_000
TRAINING_TOKENS = 200_000
_DISCOUNT = 0.75  # which Kneser-Ney takes from the count of each bigram


def take(lines: Iterator[str], tokens: float, path: Path) -> Path:
    """Write the next of `lines` to `path`, until it holds at least `tokens`, and return it."""
    with path.open("w", encoding="utf-8") as stream:
        for line in lines:
            stream.write(line)
            tokens -= len(line.split())
            if tokens <= 0:
                break
    return path


def bigrams(path: Path, words: set[str]) -> Counter[tuple[str, str]]:
    """Count the pairs of adjacent tokens, with <unk> for any that is not among `words`."""
    lines = filter(None, map(str.split, path.read_text("utf-8").splitlines()))
    known = ([word if word in words else "<unk>" for word in line] for line in lines)
    return Counter(pair for line in known for pair in pairwise(["</s>", *line, "</s>"]))


def bigram_perplexity(text: Path, held_out: Path, words: set[str]) -> float:
    """Return the perplexity of bigrams with interpolated Kneser-Ney (Chen and Goodman 1999)."""
    seen = bigrams(text, words)
    tested = bigrams(held_out, words)
    totals: Counter[str] = Counter()
    for (first, _), count in seen.items():
        totals[first] += count
    followers = Counter(first for first, _ in seen)  # how many different words follow each
    leaders = Counter(second for _, second in seen)  # how many different words precede each

    def probability(first: str, second: str) -> float:
        alone = (leaders[second] + 1) / (len(seen) + len(words))
        if not totals[first]:
            return alone
        kept = max(seen[first, second] - _DISCOUNT, 0)
        return (kept + _DISCOUNT * followers[first] * alone) / totals[first]

    log_likelihood = sum(count * math.log(probability(*pair)) for pair, count in tested.items())
    return math.exp(-log_likelihood / tested.total())


def compare(corpus: Path, folder: Path) -> None:
    backwards = reversed(corpus.read_text("utf-8").splitlines(keepends=True))
    held_out = take(backwards, HELD_OUT_TOKENS, folder / "held-out")
    text = take(backwards, TRAINING_TOKENS, folder / "text")
    rest = take(backwards, math.inf, folder / "rest")
    vectors = folder / "vectors"
    pretrained = folder / "pretrained"
    report = folder / "report"
    shared = ["-valid", held_out, "-report", report, "-save-model", folder / "model"]
    compile_kernels(folder, command="nnlm")
    train(rest, pretrained)
    cases: dict[str, list[object]] = {
        "nnlm": [],
        "nnlm -init": ["-init", pretrained],
        "nnlm -init -freeze 1": ["-init", pretrained, "-freeze", 1],
    }
    for label, flags in cases.items():
        cost = train(text, vectors, *flags, *shared, command="nnlm")
        ours = json.loads(report.read_text())["validation"]["perplexity"]
        bigram = bigram_perplexity(text, held_out, set(fw2v.load(vectors).words))
        save_row("nnlm", label, seconds=cost.seconds, perplexity=ours, bigrams=bigram)
        print(f"{label}: {ours:.1f} in {cost.seconds:.0f} s; bigrams {bigram:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.corpus, Path(folder))


if __name__ == "__main__":
    main()
