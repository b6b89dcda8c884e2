import json

import numpy as np
import pytest

from fw2v import WordVectors
from fw2v.formats.model import MODEL, Model
from fw2v.queries import neighbors


@pytest.mark.lanes
@pytest.mark.parametrize(
    ("rows", "top", "side", "entries"),
    [(300, 5, 70, 1 << 20), (300, 3, 4, 400), (9, 99, 4, 1 << 20), (150, 1, 1024, 1 << 20)],
)
def test_every_row_gets_its_nearest_and_ties_go_to_the_earlier(
    monkeypatch, rows, top, side, entries
):
    monkeypatch.setattr(neighbors, "_SIDE", side)
    monkeypatch.setattr(neighbors, "_HEAP_ENTRIES", entries)
    # Sixteen signs, so that every cosine is exact and many are equal.
    matrix = np.random.default_rng(rows).choice(np.float32([-1, 1]), (rows, 16))
    matrix[2], cosines = 0, matrix @ matrix.T / 16
    cosines[2] = cosines[:, 2] = 0
    matrix[2, 0] = np.nan
    np.fill_diagonal(cosines, -2)
    expected = np.argsort(-cosines, axis=1, kind="stable")[:, : min(top, rows - 1)]
    found = list(neighbors.nearest_to_each(matrix, top, 3))
    assert np.array_equal(np.concatenate([heaps.rows for heaps in found]), expected)
    listed = np.concatenate([heaps.cosines for heaps in found])
    assert np.array_equal(listed, np.take_along_axis(cosines, expected, 1))


def test_the_formats_and_the_limits(fw2v):
    words = ["</s>", "#a,b", "x=>y", "c\\", "far"]
    WordVectors(words, [[1, 0], [1, 0], [3, 4], [0, 1], [-1, 0]]).save("v")
    assert fw2v("neighbors v -top 1 -restrict 3").out == (
        "</s>\t#a,b\t1.000000\n#a,b\t</s>\t1.000000\nx=>y\t</s>\t0.600000\n"
    )
    lines = list(
        map(json.loads, fw2v("neighbors v -format jsonl -min-similarity 0.7").out.splitlines())
    )
    assert lines[3:] == [
        {"word": "c\\", "neighbors": [{"word": "x=>y", "cosine": 0.8}]},
        {"word": "far", "neighbors": []},
    ]
    assert fw2v("neighbors v -format solr -min-similarity 0.5").out.splitlines() == [
        r"\#a\,b => \#a\,b, x\=>y",
        r"x\=>y => x\=>y, c\\, \#a\,b",
        r"c\\ => c\\, x\=>y",
    ]
    assert "No word has a neighbour" in fw2v("neighbors v -restrict 1").err
    asked = fw2v("distance v far -restrict 3 -top 1 -format tsv").out
    assert asked == "far\tx=>y\t-0.600000\n"
    asked = json.loads(fw2v("word-analogy v far far x=>y -top 1 -format json").out)
    assert asked == {"word": "far far x=>y", "neighbors": [{"word": "c\\", "cosine": 0.8}]}


def test_a_search_engine_gets_phrases_with_their_spaces(fw2v, raw_model):
    assert "\nnew york => new york, " in "\n" + fw2v("neighbors model -format solr").out


def test_a_discount_weighs_each_neighbour_by_its_count(fw2v, monkeypatch):
    monkeypatch.setattr(neighbors, "_SIDE", 16)
    rng, words = np.random.default_rng(1), [f"w{k}" for k in range(50)]
    matrix, counts = rng.normal(size=(50, 6)).astype(np.float32), rng.integers(1, 40, 50)
    vectors = WordVectors(words, matrix, Model(MODEL, counts=counts))
    vectors.save("model", output_format="model")
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    scores = units @ units.T * counts / (counts + 5) - 9 * np.eye(50)
    listed = [row.split() for row in fw2v("neighbors model -top 1 -discount 5").out.splitlines()]
    assert [near for _, near, _ in listed] == [words[k] for k in scores.argmax(axis=1)]
    assert [float(score) for *_, score in listed] == pytest.approx(scores.max(axis=1), abs=1e-5)
    for line in ("distance model w7", "word-analogy model w7 w7 w7"):
        assert fw2v(f"{line} -top 1 -discount 5 -format tsv").out.split()[-2] == listed[7][1]
    assert vectors.nearest("w7", top=1, discount=5)[0][1] == pytest.approx(scores[7].max(), 1e-5)
    vectors.save("bare")
    assert "use -restrict" in fw2v("distance bare w7 -discount 5").err
