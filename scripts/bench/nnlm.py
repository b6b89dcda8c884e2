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

HELD_OUT, TRAINING = 200_000, 200_000
_DISCOUNT = 0.75


def take(lines: Iterator[str], tokens: float, path: Path) -> Path:
    with path.open("w", encoding="utf-8") as stream:
        while tokens > 0 and (line := next(lines, "")):
            stream.write(line)
            tokens -= len(line.split())
    return path


def bigrams(path: Path, words: set[str]) -> Counter[tuple[str, str]]:
    lines = filter(None, map(str.split, path.read_text("utf-8").splitlines()))
    known = ([word if word in words else "<unk>" for word in line] for line in lines)
    return Counter(pair for line in known for pair in pairwise(["</s>", *line, "</s>"]))


def bigram_perplexity(text: Path, held_out: Path, words: set[str]) -> float:
    """Return the perplexity of bigrams with interpolated Kneser-Ney (Chen and Goodman 1999)."""
    seen, tested = bigrams(text, words), bigrams(held_out, words)
    totals: Counter[str] = Counter()
    for (first, _), count in seen.items():
        totals[first] += count
    followers, leaders = (Counter(side) for side in zip(*seen, strict=True))

    def probability(first: str, second: str) -> float:
        alone = (leaders[second] + 1) / (len(seen) + len(words))
        if not totals[first]:
            return alone
        kept = max(seen[first, second] - _DISCOUNT, 0)
        return (kept + _DISCOUNT * followers[first] * alone) / totals[first]

    return math.exp(
        -sum(n * math.log(probability(*pair)) for pair, n in tested.items()) / tested.total()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    lines = parser.parse_args().corpus.read_text("utf-8").splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as name:
        folder, backwards = Path(name), reversed(lines)
        held_out, text, rest = (
            take(backwards, tokens, folder / part)
            for part, tokens in (("held-out", HELD_OUT), ("text", TRAINING), ("rest", math.inf))
        )
        vectors, given, report, model = (
            folder / n for n in ("vectors", "given", "report", "model")
        )
        compile_kernels(folder, command="nnlm")
        train(rest, given)
        for label, flags in (
            ("nnlm", []),
            ("nnlm -init", ["-init", given]),
            ("nnlm -init -freeze 1", ["-init", given, "-freeze", 1]),
        ):
            flags = [*flags, "-valid", held_out, "-report", report, "-save-model", model]
            cost = train(text, vectors, *flags, command="nnlm")
            ours = json.loads(report.read_text())["validation"]["perplexity"]
            bigram = bigram_perplexity(text, held_out, set(fw2v.load(vectors).words))
            save_row("nnlm", label, seconds=cost.seconds, perplexity=ours, bigrams=bigram)
            print(f"{label}: {ours:.1f} in {cost.seconds:.0f} s; bigrams {bigram:.1f}", flush=True)


if __name__ == "__main__":
    main()
