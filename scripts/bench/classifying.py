"""Compare `fw2v supervised` with fastText and a linear SVM, or time prediction beside fastText's.

Times are for the whole process. Those of training are the processor's, on one thread. Those of
prediction are the clock's, so use an idle machine for them.

The peers are slow. If PEER_RESULTS names a folder, their figures are kept there, and are used again
for the same examples. Empty it when the machine or a peer changes.
"""

import argparse
import functools
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from peers.svm_classify import examples

from bench.measuring import FW2V, measure
from bench.results import mean_figures, save_row
from fw2v.classifier.model import Classifier
from fw2v.io import read_vectors
from fw2v.system import machine

PEER = Path(__file__).parents[1] / "peers" / "fasttext_classify.py"
SVM = [sys.executable, PEER.with_name("svm_classify.py")]
SEEDS = (1, 2, 3)
_CALIBRATION_BINS = 10
# Under --rare, every other label keeps so few examples, and the rest so many.
_RARE_EXAMPLES = 5
_COMMON_EXAMPLES = 100

Figures = dict[str, float]


def printed(*command: object) -> str:
    """Run `command`, and return its standard output."""
    return subprocess.check_output(list(map(str, command)), text=True)


def processor_seconds(*command: object) -> float:
    """Run `command`, and return the time that it took of the processor."""
    before = os.times()
    printed(*command)
    after = os.times()
    user_seconds = after.children_user - before.children_user
    return user_seconds + after.children_system - before.children_system


def shuffled_lines(path: Path, seed: int) -> list[bytes]:
    lines = [line + b"\n" for line in path.read_bytes().split(b"\n")[:-1]]
    random.Random(seed).shuffle(lines)
    return lines


def scores(model: Path, test: Path) -> tuple[float, float]:
    """Return the precision at 1 and the expected calibration error, in per cent."""
    labels, texts = examples(test)
    best = [ranking[0] for ranking in Classifier(*read_vectors(str(model))).classify(texts)]
    right = np.array([label in true for (label, _), true in zip(best, labels, strict=True)])
    stated = np.array([probability for _, probability in best])
    bins = (stated * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=stated - right)
    return 100 * float(right.mean()), 100 * float(np.abs(gaps).sum()) / len(right)


def share_right(predicted: list[str], test: Path) -> float:
    """Return the percentage of the examples that have their `predicted` label."""
    labels, _ = examples(test)
    return 100 * mean(label in true for label, true in zip(predicted, labels, strict=True))


def remembered(measure_peer: Callable[..., Figures]) -> Callable[..., Figures]:
    """Keep the figures of a function whose first two arguments are the training and test files."""

    @functools.wraps(measure_peer)
    def measure_once(train: Path, test: Path, *arguments: object) -> Figures:
        if "PEER_RESULTS" not in os.environ:
            return measure_peer(train, test, *arguments)
        inputs = train.read_bytes() + test.read_bytes() + repr(arguments).encode()
        name = f"{measure_peer.__name__}-{hashlib.sha256(inputs).hexdigest()}.json"
        path = Path(os.environ["PEER_RESULTS"], name)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure_peer(train, test, *arguments)))
        return dict(json.loads(path.read_text()))

    return measure_once


@remembered
def measure_svm(train: Path, test: Path, *flags: str) -> Figures:
    """Return the SVM's seconds of training, and its precision at 1."""
    seconds, *predicted = printed(*SVM, train, test, *flags).splitlines()
    return {"svm seconds": float(seconds), "svm": share_right(predicted, test)}


@remembered
def measure_fasttext(train: Path, test: Path, python: str, has_ngrams: bool) -> Figures:
    """Return the seconds and the precision at 1 of fastText, with the usual tuning."""
    tuned = {"epoch": 25, "lr": 1, "wordNgrams": 2, "thread": 1}
    if has_ngrams:
        tuned |= {"minn": 2, "maxn": 4}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.bin")
        training = "train", model, train, "--arguments", json.dumps(tuned)
        seconds = processor_seconds(python, PEER, *training)
        precision = 100 * float(printed(python, PEER, "test", model, test))
    return {"fasttext seconds": seconds, "fasttext": precision}


def measure_ours(train: Path, test: Path, model: Path, *flags: object) -> Figures:
    """Train `model`, and return the seconds and the scores."""
    command = [*FW2V, "supervised", "-train", train, "-save-model", model, "-threads", 1]
    seconds = processor_seconds(*command, "-debug", 0, *flags)
    precision, calibration_error = scores(model, test)
    return {"seconds": seconds, "precision": precision, "calibration": calibration_error}


def compare_training(options: argparse.Namespace, folder: Path, count: int) -> None:
    """Compare on `count` examples, drawn anew for each seed, or on all of them if it is 0."""
    model = folder / "model"
    train = folder / "train"
    ours = []
    svm = []
    fasttext: Figures = {}
    for seed in SEEDS:
        train.write_bytes(b"".join(shuffled_lines(options.train, seed)[: count or None]))
        ours.append(measure_ours(train, options.test, model, "-seed", seed))
        if count or seed == SEEDS[0]:  # All the examples are the same ones for every seed.
            svm.append(measure_svm(train, options.test))
        if options.fasttext and seed == SEEDS[0]:
            fasttext = measure_fasttext(train, options.test, options.fasttext, options.ngrams)
    figures = mean_figures(ours) | mean_figures(svm) | fasttext
    name = f"{options.name}, {f'{count:,}' if count else 'all'}"
    save_row("classifying", name, **figures)
    print(name, figures, flush=True)


def compare_rare_labels(options: argparse.Namespace, folder: Path) -> None:
    """Cut every other label to a few examples, and compare the recall of those labels."""
    train = folder / "train"
    test = folder / "test"
    model = folder / "model"

    def label_of(line: bytes) -> bytes:
        return line.split()[0]

    runs = []
    for seed in SEEDS:
        lines = shuffled_lines(options.train, seed)
        rare = set(sorted(set(map(label_of, lines)))[seed % 2 :: 2])
        counts = Counter[bytes]()
        kept = []
        for line in lines:
            label = label_of(line)
            counts[label] += 1
            if counts[label] <= (_RARE_EXAMPLES if label in rare else _COMMON_EXAMPLES):
                kept.append(line)
        train.write_bytes(b"".join(kept))
        tests = shuffled_lines(options.test, seed)
        test.write_bytes(b"".join(line for line in tests if label_of(line) in rare))
        flags = "-seed", seed
        recalls = {
            "recall": measure_ours(train, test, model, *flags)["precision"],
            "svm": measure_svm(train, test)["svm"],
            "balanced": measure_ours(train, test, model, *flags, "-balance", 1)["precision"],
            "balanced svm": measure_svm(train, test, "--balanced")["svm"],
        }
        runs.append(recalls)
    save_row("rare-labels", options.name, **mean_figures(runs))
    print(options.name, mean_figures(runs), flush=True)


def compare_prediction(options: argparse.Namespace) -> None:
    """Time the prediction of a whole file, and of one text in a call from Python."""

    def record(name: str, ours: float, theirs: float) -> None:
        save_row(
            "predicting", f"{options.name}: {name}", ours=ours, theirs=theirs, speed=theirs / ours
        )

    def call_microseconds(python: str, *flags: str) -> float:
        return 1e6 * float(printed(python, PEER, "calls", options.model, options.texts, *flags))

    command = [*FW2V, "predict", options.model, "-threads", options.threads, "-input"]
    measure([*command, __file__])  # Any short text serves to compile the kernels.
    our_seconds = mean(measure([*command, options.texts]).seconds for _ in range(3))
    their_seconds = measure(
        [options.fasttext, PEER, "predict", options.model, options.texts]
    ).seconds
    record("the file, seconds", our_seconds, their_seconds)

    our_call = call_microseconds(sys.executable, "--module", "fw2v.compat.fasttext")
    their_call = call_microseconds(options.fasttext)
    record("a call, µs", our_call, their_call)
    print(
        f"{options.name}: {our_seconds:.1f} s against {their_seconds:.1f}; "
        f"{our_call:.0f} µs against {their_call:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the data or the model, in the table")
    parser.add_argument("--fasttext", metavar="PYTHON", help="which has the package")
    parser.add_argument("--threads", type=int, default=machine.usable_cores(), help="to predict")
    parser.add_argument("--train", type=Path, help="in fastText's format")
    parser.add_argument("--test", type=Path)
    parser.add_argument(
        "--examples", type=int, nargs="+", default=[100, 1000, 0], help="to train on; 0 is all"
    )
    parser.add_argument("--rare", action="store_true", help="compare the recall of rare labels")
    parser.add_argument("--ngrams", action="store_true", help="give fastText character n-grams")
    parser.add_argument("--model", type=Path, help="a file of fastText's, to time on --texts")
    parser.add_argument("--texts", type=Path)
    options = parser.parse_args()
    if options.model and options.texts and options.fasttext:
        return compare_prediction(options)
    if not (options.train and options.test):
        parser.error("Give --train and --test, or --model, --texts and --fasttext.")
    with tempfile.TemporaryDirectory() as folder:
        warm_up = Path(folder, "warm-up")
        warm_up.write_bytes(b"".join(shuffled_lines(options.train, seed=0)[:20]))
        measure_ours(warm_up, warm_up, Path(folder, "model"))  # This compiles the kernels.
        if options.rare:
            return compare_rare_labels(options, Path(folder))
        for count in options.examples:
            compare_training(options, Path(folder), count)


if __name__ == "__main__":
    main()
