"""Compare `fw2v supervised` with fastText and a linear SVM, or time prediction beside fastText's.

Times are for the whole process, so use an idle machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np

from bench.measuring import FW2V, measure
from bench.results import mean_figures, save_row
from fw2v.classifier.model import Classifier
from fw2v.io import read_vectors
from fw2v.system import machine

PEER = Path(__file__).parents[1] / "peers" / "fasttext_classify.py"
SEEDS = (1, 2, 3)
_LABEL_PREFIX = "__label__"
_CALIBRATION_BINS = 10


def printed(*command: object) -> str:
    """Run `command`, and return its standard output."""
    return subprocess.check_output(list(map(str, command)), text=True)


def examples(path: Path) -> tuple[list[list[str]], list[str]]:
    """Return the labels and the text of each line of a file in fastText's format."""
    labels = []
    texts = []
    for line in path.read_text("utf-8").split("\n")[:-1]:
        tokens = line.split(" ")
        marked = [token for token in tokens if token.startswith(_LABEL_PREFIX)]
        labels.append([token.removeprefix(_LABEL_PREFIX) for token in marked])
        texts.append(" ".join(token for token in tokens if not token.startswith(_LABEL_PREFIX)))
    return labels, texts


def scores(model: Path, test: Path) -> tuple[float, float]:
    """Return the precision at 1 and the expected calibration error, in per cent."""
    labels, texts = examples(test)
    best = [ranking[0] for ranking in Classifier(*read_vectors(str(model))).classify(texts)]
    right = np.array([label in true for (label, _), true in zip(best, labels, strict=True)])
    stated = np.array([probability for _, probability in best])
    bins = (stated * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=stated - right)
    return 100 * float(right.mean()), 100 * float(np.abs(gaps).sum()) / len(right)


def svm_precision(options: argparse.Namespace) -> float | None:
    """Return the better precision of words alone, and of pairs too or else of character n-grams.

    It is None if any example has several labels.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    labels, texts = examples(options.train)
    test_labels, test_texts = examples(options.test)
    if max(map(len, labels)) > 1:
        return None
    words_alone = TfidfVectorizer(sublinear_tf=True)
    if options.ngrams:
        ngrams = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 4))
    else:
        ngrams = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    precisions = []
    for vectorizer in (words_alone, ngrams):
        model = make_pipeline(vectorizer, LinearSVC()).fit(texts, np.ravel(labels))
        precisions.append(model.score(test_texts, np.ravel(test_labels)))
    return 100 * max(precisions)


def measure_ours(options: argparse.Namespace, model: Path) -> dict[str, float]:
    """Train `model` with each seed, and return the mean cost and scores."""
    command = [*FW2V, "supervised", "-train", options.train, "-save-model", model, "-debug", 0]
    command += ["-threads", options.threads]
    measure([*command, "-iter", 1])  # This compiles the kernels.
    runs = []
    for seed in SEEDS:
        cost = measure([*command, "-seed", seed])
        precision, calibration_error = scores(model, options.test)
        runs.append(cost._asdict() | {"precision": precision, "calibration": calibration_error})
    return mean_figures(runs)


def compare_training(options: argparse.Namespace, folder: Path) -> None:
    model = folder / "model"
    fasttext_file = folder / "model.bin"
    peer = [options.fasttext, PEER]

    def precision_in_fasttext() -> float:
        return 100 * float(printed(*peer, "test", fasttext_file, options.test))

    ours = measure_ours(options, model)
    measure([*FW2V, "convert", model, fasttext_file, "-debug", 0])
    exported_precision = precision_in_fasttext()

    tuned = {"epoch": 25, "lr": 1, "wordNgrams": 2, "thread": options.threads}
    if options.ngrams:
        tuned |= {"minn": 2, "maxn": 4}
    peer_cost = measure(
        [*peer, "train", fasttext_file, options.train, "--arguments", json.dumps(tuned)]
    )
    figures = {
        "seconds": ours["seconds"],
        "peer": peer_cost.seconds,
        "speed": peer_cost.seconds / ours["seconds"],
        "megabytes": ours["megabytes"],
        "file": model.stat().st_size / 1e6,
        "precision": ours["precision"],
        "fasttext": precision_in_fasttext(),
        "svm": svm_precision(options),
        "exported": exported_precision,
        "calibration": ours["calibration"],
    }
    save_row("classifying", options.name, **figures)
    print(options.name, figures, flush=True)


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
    parser.add_argument("--fasttext", required=True, metavar="PYTHON", help="which has the package")
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--train", type=Path, help="in fastText's format")
    parser.add_argument("--test", type=Path)
    parser.add_argument("--ngrams", action="store_true", help="give the peers character n-grams")
    parser.add_argument("--model", type=Path, help="a file of fastText's, to time on --texts")
    parser.add_argument("--texts", type=Path)
    options = parser.parse_args()
    if options.model and options.texts:
        return compare_prediction(options)
    if not (options.train and options.test):
        parser.error("Give --train and --test, or --model and --texts.")
    with tempfile.TemporaryDirectory() as folder:
        compare_training(options, Path(folder))


if __name__ == "__main__":
    main()
