import json
import os
from collections import Counter
from pathlib import Path

import numba
import numpy as np
import pytest
from corpora import run_process
from peer import KeyedVectors


def test_a_seed_gives_the_same_bytes_and_another_seed_others(trained, corpus):
    first = trained("-train corpus.txt -sigma2 10")
    run_process("train -train corpus.txt -sigma2 10 -size 16 -iter 2 -threads 1")
    assert Path("vectors.txt").read_bytes() == first
    assert trained("-train corpus.txt -sigma2 10 -seed 2") != first


@pytest.mark.parametrize("size", [1, 50, 301])
def test_gensim_loads_both_formats_with_equal_values(fw2v, corpus, size):
    for binary in (0, 1):
        flags = f"-size {size} -binary {binary} -save-context context{binary}"
        fw2v(f"train -train corpus.txt -threads 1 {flags}")
    for text_file, binary_file in (("vectors.txt", "vectors.bin"), ("context0", "context1")):
        text = KeyedVectors.load_word2vec_format(text_file)
        binary = KeyedVectors.load_word2vec_format(binary_file, binary=True)
        assert text.index_to_key == binary.index_to_key and text.index_to_key[0] == "</s>"
        assert text.vectors.shape == (121, size) and text.vectors[1:].any()
        assert np.allclose(text.vectors, binary.vectors, rtol=0, atol=6e-7)
    assert Path("context0").read_bytes() != Path("vectors.txt").read_bytes()


def test_the_vocabulary_alone_is_counted_and_ordered(fw2v, corpus):
    fw2v("train -train corpus.txt -save-vocab vocab.txt -min-count 60")
    counts = Counter(corpus.read_text().split())
    ranked = sorted((-count, word) for word, count in counts.items() if count >= 60)
    expected = ["</s> 1500", *(f"{word} {-negated}" for negated, word in ranked)]
    assert Path("vocab.txt").read_text().splitlines() == expected
    assert sorted(os.listdir()) == ["corpus.txt", "vocab.txt"]


def test_a_saved_vocabulary_trains_the_same_vectors(trained, corpus):
    first = trained("-train corpus.txt -save-vocab vocab.txt")
    assert trained("-train corpus.txt -read-vocab vocab.txt") == first


def test_the_report(trained, corpus):
    trained("-train corpus.txt -sigma2 10 -alpha 1e-9 -score-shift 0 -report report.json")
    report = json.loads(Path("report.json").read_text())
    assert report["settings"].items() >= {"sigma2": 10, "size": 16, "share-negatives": 1}.items()
    assert report["corpus"].items() >= {"tokens": 18_000, "vocabulary_words": 120}.items()
    assert set(report["seconds"]) == {"reading", "training", "writing", "total"}
    assert report["versions"]["numba"] == numba.__version__
    # An untrained model gives even odds to the centre and to each of five noise words.
    assert report["loss_per_epoch"] == pytest.approx([6 * np.log(2)] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        (" \n\n</s>\n", "is empty"),
        ("a b c\n", "Lower -min-count"),
        ("a\nb\n" * 9, "No line holds more than one word"),
        ("a a a\n" * 9, "only one distinct word"),
    ],
)
def test_a_useless_corpus_is_named_for_what_it_is(fw2v, text, message):
    if text is not None:
        Path("corpus.txt").write_text(text)
    outcome = fw2v("train -train corpus.txt", status=1)
    assert message in outcome.err
    assert set(os.listdir()) <= {"corpus.txt"}
