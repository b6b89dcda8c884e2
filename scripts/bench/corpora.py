"""Measure how a corpus's shape changes the cost of training, and score fine-tuning."""

import argparse
import gzip
import math
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measuring import FW2V, MAIN_JOB, accuracy, compile_kernels, measure, train
from bench.results import save_row

ONE_EPOCH = [*MAIN_JOB, "-sigma2", "100", "-iter", "1"]
ROUNDS = 4
FINE_TUNING_FRACTION = 1 / 17
UPDATES = 20  # into which the last part is cut, to fine-tune in turn


def short_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Cut `lines` into lines of three to eight words."""
    rng = random.Random(1)
    for line in lines:
        words = line.split()
        while words:
            length = rng.randint(3, 8)
            yield b" ".join(words[:length]) + b"\n"
            words = words[length:]


def write_shapes(corpus: Path, folder: Path) -> None:
    text = corpus.read_bytes()
    (folder / "one line").write_bytes(text.replace(b"\n", b" "))
    (folder / "gzip").write_bytes(gzip.compress(text, 6))
    (folder / "short lines").write_bytes(b"".join(short_lines(text.splitlines())))


def shapes(corpus: Path, _questions: Path, folder: Path) -> None:
    """Time each shape of the corpus in turn. The best time counts, as noise only adds."""
    write_shapes(corpus, folder)
    cases = {
        "plain": (corpus, ""),
        "one line": (folder / "one line", ""),
        "gzip": (folder / "gzip", ""),
        "-threads 16": (corpus, "-threads 16"),
        "short lines": (folder / "short lines", ""),
        "short lines, -window 1000 fixed": (
            folder / "short lines",
            "-window 1000 -shrink-window 0",
        ),
    }
    best = dict.fromkeys(cases, math.inf)
    for _round in range(ROUNDS):
        for name, (text, flags) in cases.items():
            cost = train(text, folder / "out", *ONE_EPOCH, *flags.split())
            best[name] = min(best[name], cost.seconds)
    for name, seconds in best.items():
        ratio = seconds / best["plain"]
        save_row("shapes", name, seconds=seconds, ratio=ratio)
        print(f"{name:34}{seconds:6.1f} s{ratio:6.2f}x", flush=True)


def split_corpus(corpus: Path, first: Path, last: Path) -> None:
    """Write the lines for pre-training to `first`, and those for fine-tuning to `last`."""
    cut = corpus.stat().st_size * (1 - FINE_TUNING_FRACTION)
    with open(corpus, "rb") as text, open(first, "wb") as head, open(last, "wb") as tail:
        for line in text:
            target = head if head.tell() < cut else tail
            target.write(line)


def fine_tuning(corpus: Path, questions: Path, folder: Path) -> None:
    """Train on most of the corpus with the defaults, and update on the rest, at once or in turn."""
    first = folder / "first"
    last = folder / "last"
    vectors = folder / "pre-trained.bin"
    model = folder / "model.fw2v"
    tuned = folder / "out.fw2v"
    defaults = ["-preset", "none", "-size", 200]
    quiet_train = [*FW2V, "train", "-debug", 0]

    def record(name: str, path: Path) -> None:
        score = accuracy(path, questions)
        save_row("fine-tuning", name, analogy=score)
        print(f"{name:44}{score:6.1f}%")

    split_corpus(corpus, first, last)
    train(first, vectors, *defaults, "-save-model", model)
    record("Pre-trained", vectors)
    # A model brings its settings with it, so the runs that start from one give none.
    cases: dict[str, list[object]] = {
        "The last part alone": defaults,
        "Fine-tuned from the vectors": [*defaults, "-init", vectors],
        "Fine-tuned from the model": ["-init", model],
        "The same with -init-rate 1": ["-init", model, "-init-rate", 1],
    }
    for name, flags in cases.items():
        measure([*quiet_train, "-train", last, *flags, "-save-model", tuned])
        record(name, tuned)

    lines = last.read_bytes().splitlines(keepends=True)
    lines_per_update = math.ceil(len(lines) / UPDATES)
    piece = folder / "piece"
    for start in range(0, len(lines), lines_per_update):
        piece.write_bytes(b"".join(lines[start : start + lines_per_update]))
        measure([*quiet_train, "-train", piece, "-init", model, "-save-model", model])
    record(f"From the model, in {UPDATES} updates", model)


PARTS: dict[str, Callable[[Path, Path, Path], None]] = {
    "shapes": shapes,
    "fine-tuning": fine_tuning,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            compile_kernels(Path(folder))
            PARTS[part](options.corpus, options.questions, Path(folder))


if __name__ == "__main__":
    main()
