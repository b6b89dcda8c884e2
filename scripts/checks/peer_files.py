"""Check that real fastText, gensim and spaCy read our files correctly, and fw2v fastText's.

It needs the packages fasttext, floret, gensim and spacy, which the tests do without.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import fasttext
import floret
import numpy as np
import spacy
from gensim.models.fasttext import load_facebook_vectors

import fw2v

TOLERANCE = 1e-5
OTHER_SCRIPTS = (
    "Straßenbahnhaltestelle достопримечательность 図書館で働く คอมพิวเตอร์ किताबें كتاب 🙂🙃🙂"
)


def check(name: str, ours: fw2v.WordVectors, vector_of: Any) -> bool:
    known = [w for w in ours.words[:: 1 + len(ours) // 2000] + OTHER_SCRIPTS.split() if w != "</s>"]
    unknown = [f"{word}ы" for word in known if ours.is_composed(f"{word}ы")]
    gaps = [
        max(np.abs(ours[word] - vector_of(word)).max() for word in words)
        for words in (known, unknown)
    ]
    print(f"{name:44}{len(known):5} known: {gaps[0]:.1e}{len(unknown):6} unknown: {gaps[1]:.1e}")
    return bool(max(gaps) < TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, and a few megabytes long")
    text, passed = parser.parse_args().corpus.read_text("utf-8"), []
    with tempfile.TemporaryDirectory() as folder:
        corpus, file, pipeline = (f"{folder}/{name}" for name in ("corpus", "file", "pipeline"))
        Path(corpus).write_text(text + f"\n{OTHER_SCRIPTS}" * 20, "utf-8")
        for minn in (3, 1):
            ours = fw2v.train(corpus, size=20, iter=2, minn=minn, maxn=6)
            ours.save(file, output_format="fasttext")
            passed.append(
                check(f"fastText, minn {minn}", ours, fasttext.load_model(file).__getitem__)
            )
            passed.append(
                check(f"gensim, minn {minn}", ours, load_facebook_vectors(file).get_vector)
            )
            ours = fw2v.train(
                corpus, size=20, iter=2, minn=minn, maxn=5, hash="floret", hash_count=minn + 1
            )
            ours.save(file, output_format="floret")
            init = "-m", "spacy", "init", "vectors", "xx", file, pipeline, "--mode", "floret"
            subprocess.run([sys.executable, *init], check=True, capture_output=True)
            passed.append(check(f"spaCy, minn {minn}", ours, spacy.load(pipeline).vocab.get_vector))
        theirs = fasttext.train_unsupervised(corpus, dim=20, epoch=1, verbose=0)
        theirs.save_model(file)
        passed.append(check("fw2v, from fastText's file", fw2v.load(file), theirs.__getitem__))
        table = floret.train_unsupervised(
            corpus, dim=4, epoch=1, mode="floret", bucket=99, verbose=0
        )
        table.save_model(file)
        try:
            fw2v.load(file)
            passed.append(False)
        except fw2v.Fw2vError as refusal:
            print(refusal)
            passed.append("floret" in str(refusal))
    sys.exit(0 if all(passed) else "A peer disagrees.")


if __name__ == "__main__":
    main()
