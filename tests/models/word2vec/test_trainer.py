"""Every architecture with every loss, end to end; and word classes."""

from pathlib import Path

import numpy as np
import pytest
from corpora import topic_purity, topic_text

from fw2v.analysis import classes
from fw2v.settings.models import TrainSettings
from fw2v.vectors import load_vectors

LOSSES = ["-negative 5", "-hs 1 -negative 0", "-hs 1", "-softmax 1"]
MODELS = [f"-cbow {cbow} {loss}" for cbow in (0, 1) for loss in LOSSES]


@pytest.mark.parametrize("model", MODELS)
def test_it_learns_resumes_and_fine_tunes(fw2v, trained, stopped, corpus, model):
    flags = f"-train corpus.txt -sample 0 -sigma2 10 -iter 4 {model}"
    unbroken = trained(flags)
    assert topic_purity(load_vectors("result.txt")) == 1
    assert trained(f"{flags} -sigma2 off") != unbroken
    stopped(f"train -size 16 -threads 1 -checkpoint run {flags}", 70)
    assert trained(f"{flags} -checkpoint run -resume 1") == unbroken

    Path("earlier").write_bytes(unbroken)
    Path("new.txt").write_text(topic_text(lines=400, topics=3, seed=1).replace("w3", "wnew"))
    for source in ("earlier", "run"):
        tuned = trained(f"-train new.txt -sample 0 -iter 5 {model} -init {source} -freeze 1")
        assert tuned.splitlines()[1:122] == unbroken.splitlines()[1:]
        vectors = load_vectors("result.txt")
        assert (abs(vectors.matrix[121:]).max(axis=1) > 0.5 / 16).all()  # past their start
        if "-cbow 0" in model:  # in CBOW, the other words of a window already tell the topic
            assert all(vectors.nearest(new)[0][0][:2] == new[:2] for new in vectors.words[121:])


@pytest.mark.parametrize("model", MODELS)
def test_it_notices_divergence(fw2v, corpus, model):
    assert "lower -alpha" in fw2v(f"train -train corpus.txt -alpha 50 -sample 0 {model}").err


def test_cbow_has_c_s_learning_rate():
    assert [TrainSettings(cbow=cbow).alpha for cbow in (0, 1)] == [0.025, 0.05]


@pytest.mark.parametrize("flags", ["-softmax 1 -hs 1", "-hs 1 -negative 0 -save-context context"])
def test_combinations_that_mean_nothing(fw2v, corpus, flags):
    assert fw2v(f"train -train corpus.txt {flags}").status == 2


def test_the_full_softmax_refuses_a_large_vocabulary(fw2v):
    Path("text").write_text(" ".join(map(str, range(30_001))))
    line = "train -train text -min-count 1 -softmax 1 -size 4"
    outcome = fw2v(line)
    assert outcome.status == 1 and "30,000" in outcome.err and "-max-vocab" in outcome.err
    assert fw2v(f"{line} -max-vocab 100").status == 0


def test_classes_are_written_as_c_writes_them(trained, corpus):
    lines = [
        line.split(" ")
        for line in trained("-train corpus.txt -sample 0 -classes 12").decode().splitlines()
    ]
    assert len(lines) == 121 and lines[0][0] == "</s>"
    members = {(int(label), word[:2]) for word, label in lines[1:]}
    assert {label for label, _ in members} <= set(range(12)) and len(members) <= 14


@pytest.mark.parametrize("count", [1, 7, 90, 500])
def test_k_means_follows_its_definition(monkeypatch, count):
    monkeypatch.setattr(classes, "_SCORES_AT_ONCE", 200)
    matrix = np.random.default_rng(1).normal(size=(100, 5)).astype(np.float32)
    labels = np.arange(100) % count
    for _ in range(10):
        sums = {label: matrix[labels == label].sum(axis=0) for label in sorted(set(labels))}
        centres = {label: total / np.linalg.norm(total) for label, total in sums.items()}
        labels = np.array([max(centres, key=lambda label: centres[label] @ row) for row in matrix])
    assert np.array_equal(classes.word_classes(matrix, count), labels)
