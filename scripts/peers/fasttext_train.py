"""Train skip-gram with subwords in fastText or gensim, and write its vectors and -more's."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def _trained(peer: str, corpus: str, **flags: Any) -> tuple[list[str], Callable[[str], Any]]:
    size, threads, epochs = flags.pop("size"), flags.pop("threads"), flags.pop("iter")
    if peer == "gensim":
        from gensim.models import FastText

        known = FastText(
            corpus_file=corpus, sg=1, vector_size=size, workers=threads, epochs=epochs, **flags
        ).wv
        return known.index_to_key, known.get_vector
    import fasttext

    rates = {"lr": flags["alpha"], "t": flags["sample"]}
    model = fasttext.train_unsupervised(
        corpus, dim=size, thread=threads, epoch=epochs, verbose=0, **rates
    )
    return model.get_words(on_unicode_error="replace"), model.get_word_vector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, add_help=False)
    parser.add_argument("peer", choices=("fasttext", "gensim"))
    for flag in ("-train", "-output", "-more"):
        parser.add_argument(flag, required=True)
    for flag, kind in (
        ("size", int),
        ("threads", int),
        ("iter", int),
        ("alpha", float),
        ("sample", float),
    ):
        parser.add_argument(f"-{flag}", type=kind, required=True)
    flags = vars(parser.parse_args())
    output, more = flags.pop("output"), Path(flags.pop("more")).read_text("utf-8").split()
    words, vector_of = _trained(flags.pop("peer"), flags.pop("train"), **flags)
    np.savez(
        output,
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        vectors=list(map(vector_of, words)),
        more=list(map(vector_of, more)),
    )


if __name__ == "__main__":
    main()
