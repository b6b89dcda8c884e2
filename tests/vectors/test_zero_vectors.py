import json
from pathlib import Path

import numpy as np
import pytest

from fw2v import WordVectors

# Every cosine between the three real words is negative, so a cosine of 0 would rank first.
ROWS = {
    "first": [0, 0],
    "east": [1, 0],
    "laptop": [0, 0],
    "north": [-1, 2],
    "south": [-1, -3],
    "last": [0, 0],
}
NEAREST = {"east": ["south", "north"], "north": ["east", "south"], "south": ["east", "north"]}


@pytest.fixture
def vectors():
    vectors = WordVectors(list(ROWS), list(ROWS.values()))
    vectors.save("v.txt")
    return vectors


def test_a_zero_vector_is_nobody_s_neighbour(vectors):
    for word, expected in NEAREST.items():
        assert [other for other, _ in vectors.nearest(word)] == expected
    assert [other for other, _ in vectors.nearest("east", restrict=4)] == ["north"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda vectors: vectors.nearest("laptop"),
        lambda vectors: vectors.nearest("east", "laptop"),
        lambda vectors: vectors.analogy("east", "north", "laptop"),
        lambda vectors: vectors.nearest(vectors.embed(["no known word"])[0]),
        lambda vectors: vectors.nearest("east - east"),
        # These cancel only to within rounding.
        lambda vectors: vectors.nearest("south", minus=np.array([-0.7, -2.1])),
    ],
)
def test_a_zero_query_has_no_neighbours_and_says_so(vectors, caplog, ask):
    assert ask(vectors) == []
    assert "is zero, so it has no neighbours" in caplog.text


@pytest.mark.parametrize("line", ["distance v.txt laptop", "word-analogy v.txt east north laptop"])
def test_the_commands_list_nothing(fw2v, vectors, line):
    outcome = fw2v(f"{line} -format tsv")
    assert not outcome.out and "The vector of laptop is zero" in outcome.err


def test_neighbors_keeps_a_line_for_each_word(fw2v, vectors):
    outcome = fw2v("neighbors v.txt -format jsonl")
    listings = [json.loads(line) for line in outcome.out.splitlines()]
    listed = [(line["word"], [near["word"] for near in line["neighbors"]]) for line in listings]
    assert listed == [(word, NEAREST.get(word, [])) for word in ROWS]
    assert "3 word(s) have a vector that is zero" in outcome.err


def test_synonyms_and_maps_leave_them_out(fw2v, vectors):
    for line in ("neighbors v.txt -format solr -min-similarity -1", "plot v.txt -output map.svg"):
        outcome = fw2v(line)
        written = outcome.out or Path("map.svg").read_text()
        assert "north" in written and "laptop" not in written
        assert "'laptop'" in outcome.err
