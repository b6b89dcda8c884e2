"""Train with gensim's fastest path, taking the flags of `fw2v train`."""

import argparse
import json
import time
from pathlib import Path

from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

_NAMES = {"size": "vector_size", "iter": "epochs", "threads": "workers", "maxn": "max_n"}


def train_gensim(cbow: int, alpha: float | None, **flags: object) -> KeyedVectors:
    """Train gensim with fw2v's flag names, plus its own `corpus_file` or `sentences`."""
    settings = {_NAMES.get(name, name): value for name, value in flags.items()}
    default_rate = 0.05 if cbow else 0.025
    trainer = FastText if "max_n" in settings else Word2Vec
    return trainer(sg=1 - cbow, alpha=alpha or default_rate, **settings).wv


class _TrainingStart(CallbackAny2Vec):
    """A callback that notes when reading ends and training begins."""

    def on_train_begin(self, model: object) -> None:
        self.time = time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, add_help=False)
    for flag in ("-train", "-output"):
        parser.add_argument(flag, required=True)
    for flag in ("-size", "-window", "-negative", "-iter", "-threads"):
        parser.add_argument(flag, type=int, required=True)
    for flag in ("-cbow", "-hs", "-binary"):
        parser.add_argument(flag, type=int, default=0)
    parser.add_argument("-alpha", type=float)
    parser.add_argument("-sample", type=float, default=1e-3)
    parser.add_argument("-ns-exponent", type=float, default=0.75)
    parser.add_argument("-report", type=Path)
    flags = vars(parser.parse_args())
    corpus = flags.pop("train")
    output = flags.pop("output")
    binary = flags.pop("binary")
    report = flags.pop("report")
    start = _TrainingStart()
    began = time.perf_counter()
    vectors = train_gensim(corpus_file=corpus, callbacks=[start], **flags)
    trained = time.perf_counter()
    vectors.save_word2vec_format(output, binary=binary)
    seconds = {
        "reading": start.time - began,
        "training": trained - start.time,
        "writing": time.perf_counter() - trained,
    }
    if report:
        report.write_text(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
