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


def short_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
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


def compare(corpus: Path, folder: Path, cases: dict[str, tuple[str, str]]) -> None:
    """Time the cases, each a shape and flags, in turn. The best time counts, as noise only adds."""
    write_shapes(corpus, folder)
    best = dict.fromkeys(["plain", *cases], math.inf)
    for _round in range(ROUNDS):
        for name in best:
            shape, flags = cases.get(name, ("", ""))
            cost = train(
                folder / shape if shape else corpus, folder / "out", *ONE_EPOCH, *flags.split()
            )
            best[name] = min(best[name], cost.seconds)
    for name, seconds in best.items():
        save_row("shapes", name, seconds=seconds, ratio=seconds / best["plain"])
        print(f"{name:34}{seconds:6.1f} s{seconds / best['plain']:6.2f}x", flush=True)


def shapes(corpus: Path, _: Path, folder: Path) -> None:
    cases = {
        "one line": ("one line", ""),
        "gzip": ("gzip", ""),
        "-threads 16": ("", "-threads 16"),
        "short lines": ("short lines", ""),
        "short lines, -window 1000 fixed": ("short lines", "-window 1000 -shrink-window 0"),
    }
    compare(corpus, folder, cases)


def fine_tuning(corpus: Path, questions: Path, folder: Path) -> None:
    """Train on most of the corpus with the defaults, and update on the rest, at once or in turn."""
    first, last = folder / "first", folder / "last"
    with open(corpus, "rb") as text, open(first, "wb") as head, open(last, "wb") as tail:
        cut = corpus.stat().st_size * (1 - FINE_TUNING_FRACTION)
        for line in text:
            (head if head.tell() < cut else tail).write(line)
    vectors, model, out = folder / "pre-trained.bin", folder / "model.fw2v", folder / "out.fw2v"
    defaults = "-preset", "none", "-size", 200

    def record(name: str, path: Path) -> None:
        save_row("fine-tuning", name, analogy=(score := accuracy(path, questions)))
        print(f"{name:44}{score:6.1f}%")

    train(first, vectors, *defaults, "-save-model", model)
    record("Pre-trained", vectors)
    for name, flags in (
        ("The last part alone", []),
        ("Fine-tuned from the vectors", ["-init", vectors]),
        ("Fine-tuned from the model", ["-init", model]),
        ("The same with -init-rate 1", ["-init", model, "-init-rate", 1]),
    ):
        preset = defaults if model not in flags else ()
        measure([*FW2V, "train", "-train", last, *preset, *flags, "-save-model", out, "-debug", 0])
        record(name, out)
    lines, piece = last.read_bytes().splitlines(keepends=True), folder / "piece"
    for start in range(0, len(lines), step := -(-len(lines) // 20)):
        piece.write_bytes(b"".join(lines[start : start + step]))
        measure(
            [*FW2V, "train", "-train", piece, "-init", model, "-save-model", model, "-debug", 0]
        )
    record("From the model, in 20 updates", model)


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
