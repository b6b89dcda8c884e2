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
_SAMPLED_WORDS = 2000
OTHER_SCRIPTS = (
    "Straßenbahnhaltestelle достопримечательность 図書館で働く คอมพิวเตอร์ किताबें كتاب 🙂🙃🙂"
)


def check(name: str, ours: fw2v.WordVectors, vector_of: Any) -> bool:
    """Print how far a peer's `vector_of` a word is from ours, and return whether they agree."""

    def largest_gap(words: list[str]) -> float:
        return float(max(np.abs(ours[word] - vector_of(word)).max() for word in words))

    sampled = ours.words[:: 1 + len(ours) // _SAMPLED_WORDS]
    known = [word for word in sampled + OTHER_SCRIPTS.split() if word != "</s>"]
    unknown = [f"{word}ы" for word in known if ours.is_composed(f"{word}ы")]
    known_gap = largest_gap(known)
    unknown_gap = largest_gap(unknown)
    print(
        f"{name:44}{len(known):5} known: {known_gap:.1e}{len(unknown):6} unknown: {unknown_gap:.1e}"
    )
    return max(known_gap, unknown_gap) < TOLERANCE


def peers_read_our_fasttext_file(corpus: str, file: str, minn: int) -> bool:
    ours = fw2v.train(corpus, size=20, iter=2, minn=minn, maxn=6)
    ours.save(file, output_format="fasttext")
    in_fasttext = check(f"fastText, minn {minn}", ours, fasttext.load_model(file).__getitem__)
    in_gensim = check(f"gensim, minn {minn}", ours, load_facebook_vectors(file).get_vector)
    return in_fasttext and in_gensim


def spacy_reads_our_floret_file(corpus: str, file: str, minn: int) -> bool:
    ours = fw2v.train(
        corpus, size=20, iter=2, minn=minn, maxn=5, hash="floret", hash_count=minn + 1
    )
    ours.save(file, output_format="floret")
    pipeline = f"{file}-pipeline"
    command = [sys.executable, "-m", "spacy", "init", "vectors", "xx", file, pipeline]
    subprocess.run([*command, "--mode", "floret"], check=True, capture_output=True)
    return check(f"spaCy, minn {minn}", ours, spacy.load(pipeline).vocab.get_vector)


def we_read_fasttexts_file(corpus: str, file: str) -> bool:
    theirs = fasttext.train_unsupervised(corpus, dim=20, epoch=1, verbose=0)
    theirs.save_model(file)
    return check("fw2v, from fastText's file", fw2v.load(file), theirs.__getitem__)


def we_refuse_florets_binary_file(corpus: str, file: str) -> bool:
    theirs = floret.train_unsupervised(corpus, dim=4, epoch=1, mode="floret", bucket=99, verbose=0)
    theirs.save_model(file)
    try:
        fw2v.load(file)
    except fw2v.Fw2vError as refusal:
        print(refusal)
        return "floret" in str(refusal)
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenized, and a few megabytes long")
    text = parser.parse_args().corpus.read_text("utf-8")
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        corpus = f"{folder}/corpus"
        file = f"{folder}/file"
        Path(corpus).write_text(text + f"\n{OTHER_SCRIPTS}" * 20, "utf-8")
        for minn in (3, 1):
            passed.append(peers_read_our_fasttext_file(corpus, file, minn))
            passed.append(spacy_reads_our_floret_file(corpus, file, minn))
        passed.append(we_read_fasttexts_file(corpus, file))
        passed.append(we_refuse_florets_binary_file(corpus, file))
    sys.exit(0 if all(passed) else "A peer disagrees.")


if __name__ == "__main__":
    main()
