import numpy as np
import pytest

from fw2v.vectors import classes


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
