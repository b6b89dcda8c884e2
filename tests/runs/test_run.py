import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process, topic_purity, topic_text
from gensim.models import KeyedVectors

from fw2v.vectors import load_vectors


def losses():
    return json.loads(Path("report.json").read_text())["loss_per_epoch"]


@pytest.mark.parametrize(
    "flags",
    [
        "-size 200 -window 5 -sigma2 100",
        "-share-negatives 0",
        "-threads 7 -negative 13 -size 50",
        "-sigma2 4 -fuzzy-update both -shrink-window 0 -ns-exponent 0",
    ],
)
def test_topics_are_learned(fw2v, corpus, flags):
    assert fw2v(f"train -train corpus.txt -sample 0 -report report.json {flags}").status == 0
    assert topic_purity(load_vectors("vectors.txt")) == 1
    assert losses()[-1] < losses()[0]


def test_a_seed_gives_the_same_bytes_and_another_seed_others(trained, corpus):
    first = trained("-train corpus.txt -sigma2 10")
    run_process("train -train corpus.txt -sigma2 10 -size 16 -iter 2 -threads 1")
    assert Path("vectors.txt").read_bytes() == first
    assert trained("-train corpus.txt -sigma2 10 -seed 2") != first


@pytest.mark.parametrize("order", ["-share-negatives 1", "-share-negatives 0"])
def test_a_huge_sigma2_is_plain_word2vec(trained, corpus, order):
    plain = trained(f"-train corpus.txt {order}")
    assert trained(f"-train corpus.txt {order} -sigma2 1e30 -fuzzy-update both") == plain
    assert trained(f"-train corpus.txt {order} -sigma2 100") != plain


def test_a_window_of_200_is_as_stable_as_pair_by_pair(trained):
    Path("long.txt").write_text(topic_text(lines=40, length=400))
    results = []
    for share in (0, 1):
        flags = "-window 200 -shrink-window 0 -sample 0 -save-context context.txt"
        trained(f"-train long.txt {flags} -share-negatives {share}")
        inputs, outputs = load_vectors("result.txt"), load_vectors("context.txt")
        assert topic_purity(inputs) == 1
        # The loss while training flatters pair by pair, so score the finished models.
        lines = Path("long.txt").read_text().splitlines()
        counts = np.array([[line.split().count(word) for word in inputs.words] for line in lines])
        pairs, noise = counts.T @ counts, counts.sum(axis=0) ** 0.75
        scores = inputs.matrix @ outputs.matrix.T
        noise_pairs = 5 * np.outer(pairs.sum(axis=1), noise / noise.sum())
        loss = pairs * np.logaddexp(0, -scores) + noise_pairs * np.logaddexp(0, scores)
        results.append((loss.sum() / pairs.sum(), abs(inputs.matrix).max()))
    (exact_loss, exact_peak), (shared_loss, shared_peak) = results
    assert shared_loss < 1.02 * exact_loss and shared_peak < 1.5 * exact_peak


@pytest.mark.parametrize("size", [1, 50, 301])
def test_gensim_loads_both_formats_with_equal_values(fw2v, corpus, size):
    for binary in (0, 1):
        flags = f"-size {size} -binary {binary} -save-context context{binary}"
        assert fw2v(f"train -train corpus.txt -threads 1 {flags}").status == 0
    for text_file, binary_file in (("vectors.txt", "vectors.bin"), ("context0", "context1")):
        text = KeyedVectors.load_word2vec_format(text_file)
        binary = KeyedVectors.load_word2vec_format(binary_file, binary=True)
        assert text.index_to_key == binary.index_to_key and text.index_to_key[0] == "</s>"
        assert text.vectors.shape == (121, size) and text.vectors[1:].any()
        assert np.allclose(text.vectors, binary.vectors, rtol=0, atol=6e-7)
    assert Path("context0").read_bytes() != Path("vectors.txt").read_bytes()


def test_the_vocabulary_alone_is_counted_and_ordered(fw2v, corpus):
    assert fw2v("train -train corpus.txt -save-vocab vocab.txt -min-count 60").status == 0
    counts = Counter(corpus.read_text().split())
    ranked = sorted((-count, word) for word, count in counts.items() if count >= 60)
    expected = ["</s> 1500", *(f"{word} {-negated}" for negated, word in ranked)]
    assert Path("vocab.txt").read_text().splitlines() == expected
    assert sorted(os.listdir()) == ["corpus.txt", "vocab.txt"]


def test_a_saved_vocabulary_trains_the_same_vectors(trained, corpus):
    first = trained("-train corpus.txt -save-vocab vocab.txt")
    assert trained("-train corpus.txt -read-vocab vocab.txt") == first


def test_the_report(trained, corpus):
    trained("-train corpus.txt -sigma2 10 -alpha 1e-9 -report report.json")
    report = json.loads(Path("report.json").read_text())
    assert report["settings"].items() >= {"sigma2": 10, "size": 16, "share-negatives": 1}.items()
    assert report["corpus"].items() >= {"tokens": 18_000, "vocabulary_words": 120}.items()
    assert set(report["seconds"]) == {"reading", "training", "writing", "total"}
    assert report["machine"]["lanes"] in (4, 8, 16) and "numba" in report["versions"]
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
    outcome = fw2v("train -train corpus.txt")
    assert outcome.status == 1 and message in outcome.err
    assert set(os.listdir()) <= {"corpus.txt"}


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(corpus, tmp_path):
    line, env = (
        "train -train corpus.txt -save-vocab v",
        {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
    )
    assert b"Compiling" in run_process(line, env).stderr
    again = run_process(line, env)
    assert again.returncode == 0 and b"Compiling" not in again.stderr
