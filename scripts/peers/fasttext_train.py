"""Train skip-gram with subwords in fastText or gensim, and write its vectors and -more's."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Trained = tuple[list[str], Callable[[str], Any]]  # the vocabulary, and the vector of any word


def _train_gensim(options: argparse.Namespace) -> Trained:
    from gensim.models import FastText

    model = FastText(
        corpus_file=options.train,
        sg=1,
        vector_size=options.size,
        workers=options.threads,
        epochs=options.iter,
        alpha=options.alpha,
        sample=options.sample,
    )
    return model.wv.index_to_key, model.wv.get_vector


def _train_fasttext(options: argparse.Namespace) -> Trained:
    import fasttext

    model = fasttext.train_unsupervised(
        options.train,
        dim=options.size,
        thread=options.threads,
        epoch=options.iter,
        lr=options.alpha,
        t=options.sample,
        verbose=0,
    )
    return model.get_words(on_unicode_error="replace"), model.get_word_vector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, add_help=False)
    parser.add_argument("peer", choices=("fasttext", "gensim"))
    for flag in ("-train", "-output", "-more"):
        parser.add_argument(flag, required=True)
    for flag in ("-size", "-threads", "-iter"):
        parser.add_argument(flag, type=int, required=True)
    for flag in ("-alpha", "-sample"):
        parser.add_argument(flag, type=float, required=True)
    options = parser.parse_args()
    more_words = Path(options.more).read_text("utf-8").split()
    train = _train_gensim if options.peer == "gensim" else _train_fasttext
    words, vector_of = train(options)
    np.savez(
        options.output,
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        vectors=list(map(vector_of, words)),
        more=list(map(vector_of, more_words)),
    )


if __name__ == "__main__":
    main()
