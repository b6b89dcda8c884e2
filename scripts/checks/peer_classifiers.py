"""Check that fw2v gives real fastText's labels and probabilities, for every loss and quantization.

That holds for fastText's own files, and for those that fw2v quantizes.
It needs the package fasttext, which the tests do without.
"""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path
from typing import Any

import fasttext
import numpy as np

from fw2v.compat import fasttext as compat

LOSSES = ("softmax", "ova", "hs", "ns")
TOLERANCE = 1e-4
_STEP = 1 / 128  # of fastText's table of the sigmoid, at its steepest


def train(examples: str, loss: str, stem: str) -> None:
    """Train a classifier in fastText, and save it both whole and quantized."""
    flags = {"dim": 15, "wordNgrams": 3, "minn": 1, "maxn": 3, "bucket": 5000, "lr": 0.5}
    # On fewer than ten threads, fastText leaves part of its matrix unset.
    model = fasttext.train_supervised(examples, loss=loss, thread=10, verbose=0, **flags)
    model.save_model(f"{stem}.bin")
    model.quantize(cutoff=2000, qnorm=True, qout=len(model.labels) >= 256)
    model.save_model(f"{stem}.ftz")


def quantize_in_fw2v(examples: str, loss: str, stem: str) -> None:
    """Quantize fastText's classifier, and one that fw2v trains."""
    theirs = compat.load_model(f"{stem}.bin")
    theirs.quantize(cutoff=2000 if loss == "softmax" else 0, dsub=4, qout=loss == "ns")
    theirs.save_model(f"{stem}-by-us.ftz")
    ours = compat.train_supervised(examples, loss=loss, dim=15, maxn=4 if loss == "hs" else 0)
    ours.quantize()
    ours.save_model(f"{stem}-ours.ftz")


def probabilities(model: Any, text: str) -> dict[str, float]:
    # Under NumPy 2, fastText's own predict works only on a list.
    (labels,), (values,) = model.predict([text], k=-1)
    return dict(zip(labels, values, strict=True))


def best_labels(model: Any, text: str) -> list[str]:
    (labels,), _ = model.predict([text])
    return list(labels)


def check(path: Path, texts: list[str]) -> bool:
    """Print how fw2v and fastText differ on the model at `path`, and return whether they agree."""
    theirs = fasttext.load_model(str(path))
    ours = compat.load_model(path)
    gaps = []
    same = 0
    for text in texts:
        expected = probabilities(theirs, text)
        actual = probabilities(ours, text)
        for label in expected.keys() | actual.keys():
            gaps.append(abs(expected.get(label, 0) - actual.get(label, 0)))
        if best_labels(theirs, text) == best_labels(ours, text):
            same += 1
    # A score on the very edge of a step of fastText's sigmoid table may round to either side.
    beyond = float(np.mean(np.array(gaps) > TOLERANCE))
    print(
        f"{path.name:18} the same label for {same:,} of {len(texts):,} texts; the largest gap is "
        f"{max(gaps):.1e}, and {beyond:.4%} of the probabilities differ by over {TOLERANCE}"
    )
    return same >= 0.999 * len(texts) and max(gaps) <= _STEP and beyond < 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", help="in fastText's format, and about a megabyte long")
    parser.add_argument("models", nargs="*", type=Path, help="more of fastText's classifiers")
    options = parser.parse_args()
    texts = ["", *Path(options.examples).read_text("utf-8").split("\n")[:1000]]
    with tempfile.TemporaryDirectory() as folder:
        for loss in LOSSES:
            job = {"examples": options.examples, "loss": loss, "stem": f"{folder}/{loss}"}
            process = multiprocessing.Process(target=train, kwargs=job)
            process.start()
            process.join()
            quantize_in_fw2v(options.examples, loss, stem=job["stem"])
        paths = sorted(Path(folder).iterdir())
        results = [check(path, texts) for path in paths + options.models]
    all_were_saved = len(paths) == 4 * len(LOSSES)
    sys.exit(0 if all(results) and all_were_saved else 1)


if __name__ == "__main__":
    main()
