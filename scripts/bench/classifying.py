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
from bench.results import save_row
from fw2v.classifier.model import Classifier
from fw2v.io import read_vectors
from fw2v.system import machine

PEER = Path(__file__).parents[1] / "peers" / "fasttext_classify.py"
_PREFIX, _BINS = "__label__", 10


def printed(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def examples(path: Path) -> tuple[list[list[str]], list[str]]:
    lines = [line.split(" ") for line in path.read_text("utf-8").split("\n")[:-1]]
    labels = [[x.removeprefix(_PREFIX) for x in line if x.startswith(_PREFIX)] for line in lines]
    return labels, [" ".join(x for x in line if not x.startswith(_PREFIX)) for line in lines]


def scores(model: Path, test: Path) -> tuple[float, float]:
    """Return the precision at 1 and the expected calibration error, in per cent."""
    labels, texts = examples(test)
    best = [ranking[0] for ranking in Classifier(*read_vectors(str(model))).classify(texts)]
    right = np.array([label in true for (label, _), true in zip(best, labels, strict=True)])
    stated = np.array([probability for _, probability in best])
    gaps = np.bincount((stated * _BINS).astype(int).clip(max=_BINS - 1), stated - right)
    return 100 * float(right.mean()), 100 * float(np.abs(gaps).sum()) / len(right)


def svm_precision(options: argparse.Namespace) -> float | None:
    """Return the better precision of words alone, and of pairs too or else of character n-grams."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    (labels, texts), (test_labels, test_texts) = map(examples, (options.train, options.test))
    if max(map(len, labels)) > 1:
        return None
    more = (
        {"analyzer": "char_wb", "ngram_range": (2, 4)}
        if options.ngrams
        else {"ngram_range": (1, 2)}
    )
    models = (
        make_pipeline(TfidfVectorizer(sublinear_tf=True, **x), LinearSVC()) for x in ({}, more)
    )
    fitted = (model.fit(texts, np.ravel(labels)) for model in models)
    return 100 * max(model.score(test_texts, np.ravel(test_labels)) for model in fitted)


def compare_training(options: argparse.Namespace, folder: Path) -> None:
    model, exported, peer = folder / "model", folder / "model.bin", [options.fasttext, PEER]
    ours = [*FW2V, "supervised", "-train", options.train, "-save-model", model, "-debug", 0]
    ours += ["-threads", options.threads]
    measure([*ours, "-iter", 1])  # so that the code is compiled
    runs = [(*measure([*ours, "-seed", seed]), *scores(model, options.test)) for seed in (1, 2, 3)]
    seconds, megabytes, precision, error = map(mean, zip(*runs, strict=True))
    measure([*FW2V, "convert", model, exported, "-debug", 0])
    in_fasttext = 100 * float(printed(*peer, "test", exported, options.test))

    tuned = {"epoch": 25, "lr": 1, "wordNgrams": 2, "thread": options.threads}
    tuned |= {"minn": 2, "maxn": 4} if options.ngrams else {}
    cost = measure([*peer, "train", exported, options.train, "--arguments", json.dumps(tuned)])
    figures = {
        "seconds": seconds,
        "peer": cost.seconds,
        "speed": cost.seconds / seconds,
        "megabytes": megabytes,
        "file": model.stat().st_size / 1e6,
        "precision": precision,
        "fasttext": 100 * float(printed(*peer, "test", exported, options.test)),
        "svm": svm_precision(options),
        "exported": in_fasttext,
        "calibration": error,
    }
    save_row("classifying", options.name, **figures)
    print(options.name, figures, flush=True)


def compare_prediction(options: argparse.Namespace) -> None:
    model, texts = options.model, options.texts
    line = [*FW2V, "predict", model, "-threads", options.threads, "-input"]
    measure([*line, __file__])
    whole = mean(measure([*line, texts]).seconds for _ in range(3))
    peer = measure([options.fasttext, PEER, "predict", model, texts]).seconds
    save_row(
        "predicting",
        f"{options.name}: the file, seconds",
        ours=whole,
        theirs=peer,
        speed=peer / whole,
    )
    call = printed(sys.executable, PEER, "calls", model, texts, "--module", "fw2v.compat.fasttext")
    ours, theirs = (
        1e6 * float(call),
        1e6 * float(printed(options.fasttext, PEER, "calls", model, texts)),
    )
    save_row(
        "predicting", f"{options.name}: a call, µs", ours=ours, theirs=theirs, speed=theirs / ours
    )
    print(f"{options.name}: {whole:.1f} s against {peer:.1f}; {ours:.0f} µs against {theirs:.0f}")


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
