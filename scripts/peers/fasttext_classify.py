"""Train, test or apply a classifier with fastText's Python API, or with fw2v's copy of it."""

import argparse
import importlib
import json
import time
from pathlib import Path
from typing import Any

_BATCH_CHARACTERS = 1 << 20
_TIMED_BYTES = 10_000_000
_BYTES_PER_CALL = 1000


def print_predictions(model: Any, path: Path) -> None:
    """Print the best label of each line, and its probability."""
    with open(path, encoding="utf-8", newline="\n") as lines:
        while batch := lines.readlines(_BATCH_CHARACTERS):
            texts = [line[:-1] for line in batch]
            answers = zip(*model.predict(texts), strict=True)
            print("\n".join(f"{labels[0]}\t{chances[0]:.6f}" for labels, chances in answers))


def precision(model: Any, path: Path) -> float:
    """Return the precision at 1. fastText's test would skip examples whose labels it lacks."""
    examples = path.read_text("utf-8").split("\n")[:-1]
    predicted, _ = model.predict(examples)
    answers = zip(predicted, examples, strict=True)
    return sum(labels[0] in line.split() for labels, line in answers) / len(examples)


def seconds_per_call(model: Any, path: Path) -> float:
    """Return the mean time of predicting one short piece of the file."""
    content = path.read_bytes()[:_TIMED_BYTES].replace(b"\n", b" ")
    starts = range(0, len(content), _BYTES_PER_CALL)
    texts = [content[start : start + _BYTES_PER_CALL].decode(errors="ignore") for start in starts]
    model.predict("a first call")
    began = time.perf_counter()
    for text in texts:
        model.predict(text)
    return (time.perf_counter() - began) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("train", "test", "predict", "calls"))
    parser.add_argument("model")
    parser.add_argument("input")
    parser.add_argument("--arguments", type=json.loads, default={}, help="of training, as JSON")
    parser.add_argument("--module", default="fasttext")
    options = parser.parse_args()
    fasttext = importlib.import_module(options.module)
    if options.job == "train":
        model = fasttext.train_supervised(options.input, verbose=0, **options.arguments)
        model.save_model(options.model)
        return
    model = fasttext.load_model(options.model)
    if options.job == "predict":
        print_predictions(model, Path(options.input))
    elif options.job == "test":
        print(precision(model, Path(options.input)))
    else:
        print(seconds_per_call(model, Path(options.input)))


if __name__ == "__main__":
    main()
