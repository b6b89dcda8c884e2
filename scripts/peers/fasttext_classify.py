"""Train, test or apply a classifier with fastText's Python API, or with fw2v's copy of it."""

import argparse
import importlib
import json
import time
from pathlib import Path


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
        return model.save_model(options.model)
    model = fasttext.load_model(options.model)
    if options.job == "predict":
        with open(options.input, encoding="utf-8", newline="\n") as lines:
            while batch := [line[:-1] for line in lines.readlines(1 << 20)]:
                answers = zip(*model.predict(batch), strict=True)
                print("\n".join(f"{labels[0]}\t{found[0]:.6f}" for labels, found in answers))
    elif options.job == "test":
        # Its own test would leave out the examples whose labels the model lacks.
        examples = Path(options.input).read_text("utf-8").split("\n")[:-1]
        answers = zip(model.predict(examples)[0], examples, strict=True)
        print(sum(labels[0] in line.split() for labels, line in answers) / len(examples))
    else:
        text = Path(options.input).read_bytes()[:10_000_000].replace(b"\n", b" ")
        texts = [text[at : at + 1000].decode(errors="ignore") for at in range(0, len(text), 1000)]
        model.predict("a first call")
        began = time.perf_counter()
        for one in texts:
            model.predict(one)
        print((time.perf_counter() - began) / len(texts))


if __name__ == "__main__":
    main()
