"""Queries keep the lengths of the rows, and must notice when a program edits those in place."""

import subprocess
import sys

import numpy as np
import pytest

from fw2v.compat import KeyedVectors
from fw2v.compat.lengths import CheckedLengths


def queried(rows=1300, size=30):
    wv = KeyedVectors(size)
    wv.add_vectors(list(range(rows)), np.random.default_rng(0).normal(size=(rows, size)))
    wv.vectors[700] = 0
    wv.most_similar(0)
    return wv


def true_cosines(wv, row):
    vectors = wv.vectors.astype(float)
    vectors[~np.isfinite(vectors).all(axis=1)] = 0
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
    return units @ units[row]


@pytest.mark.parametrize(
    "edit",
    [
        "v[1299] = v[0] / 1000",
        "v[600] *= 1.1",
        "v[700] = v[0]",
        "v[[513, 514]] = v[[514, 513]]",
        "v[5] = 0",
        "v[5, 3] = np.nan",
        "v[5, 3] = np.inf; wv.most_similar(0); v[5] = v[0] * 3",
        "v -= v.mean(axis=0)",
        "wv.vectors = v[::-1] * 2",
        "wv.vectors = v.astype(np.float16)",
        "wv.norms = np.ones(len(v))",
    ],
)
def test_every_query_sees_an_edit(edit):
    wv = queried()
    exec(edit, {"wv": wv, "v": wv.vectors, "np": np})
    wanted = true_cosines(wv, 0)
    tolerance = 2e-3 if "float16" in edit else 1e-5
    clipped = wv.most_similar(0, topn=None, clip_start=510, clip_end=710)
    assert np.allclose(clipped, wanted[510:710], atol=tolerance)
    assert np.allclose(wv.most_similar(0, topn=None), wanted, atol=tolerance)
    assert np.allclose(wv.distances(0), 1 - wanted, atol=tolerance)
    assert np.allclose(wv.most_similar_cosmul(0, topn=None), (1 + wanted) / 2, atol=tolerance)


def test_rows_that_are_as_they_were_are_not_measured_again(monkeypatch):
    wv = queried(size=300)
    monkeypatch.delattr(CheckedLengths, "_measure")
    for row in range(100):
        assert wv.most_similar(row, topn=1)[0][0] == np.argsort(true_cosines(wv, row))[-2]


def test_a_loaded_model_is_edited_without_touching_its_file_or_another_copy():
    queried().save("model")
    first, second = KeyedVectors.load("model"), KeyedVectors.load("model")
    first.vectors[:] = 1
    assert np.array_equal(second.vectors, queried().vectors)
    assert np.array_equal(KeyedVectors.load("model").vectors, second.vectors)


def test_loading_and_querying_need_no_compiler():
    queried().save("model")
    script = """
import sys
from fw2v.compat.models import KeyedVectors
KeyedVectors.load("model").most_similar(0)
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
