import numpy as np
import pytest

import fw2v as api
from fw2v.pages import cells
from fw2v.pages.layout import laid_out
from fw2v.progress import ignore
from fw2v.vectors.cosines import units


def test_clusters_stay_together_and_a_seed_fixes_the_layout():
    rng, clusters = np.random.default_rng(0), np.arange(1200) % 40
    matrix = units(
        (rng.normal(size=(40, 30))[clusters] + 0.6 * rng.normal(size=(1200, 30))).astype("f4")
    )
    points = laid_out(matrix, 1, 1, ignore)
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(1200)
    assert np.mean(clusters[distances.argmin(axis=1)] == clusters) > 0.97
    assert points.min() >= 0 and points.max() <= 1 and np.ptp(points) > 0.99
    assert np.array_equal(points, laid_out(matrix, 1, 2, ignore))


@pytest.mark.parametrize("matrix", [[[1], [2]], [[1, 2]] * 5, [[1, 0], [0, 1], [0, 0]]])
def test_the_smallest_and_dullest_vectors_get_a_page(fw2v, matrix):
    api.WordVectors(list("abcde")[: len(matrix)], matrix).save("vectors.txt")
    outcome = fw2v("explore vectors.txt")
    assert "explore.html" in outcome.err


def test_what_cannot_be_a_page_is_refused(fw2v):
    api.WordVectors(["a"], [[1, 2]]).save("vectors.txt")
    assert "two or more words" in fw2v("explore vectors.txt", status=1).err
    assert "End its name in .html" in fw2v("explore vectors.txt -output vectors.txt", status=2).err


def test_a_search_within_clusters_finds_nearly_all_neighbours(monkeypatch):
    monkeypatch.setattr(cells, "_MOST_SEARCHED_EXACTLY", 0)
    monkeypatch.setattr(cells, "_WORDS_PER_CENTRE", 100)
    matrix = units(np.random.default_rng(0).normal(size=(3000, 6)).astype("f4"))
    cosines = matrix @ matrix.T - 9 * np.eye(3000)
    found = cells.near_rows(matrix, top=5, threads=1)
    assert np.mean(found == np.argsort(-cosines, axis=1)[:, :5]) > 0.98
