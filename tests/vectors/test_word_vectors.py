import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fw2v as api
from fw2v import WordVectors

ROWS = np.array([[1, 0], [2, 1], [0, 3], [-1, 0]], np.float32)
VECTORS = WordVectors(["east", "near", "north", "west"], ROWS)


@pytest.mark.parametrize(
    ("words", "matrix", "message"),
    [
        ("abc", ROWS[:3], "list of strings"),
        (["a", "b", "c"], ROWS[:2], r"3 word.*\(2, 2\)"),
        (["a", "b"], ROWS[0], r"shape \(2,\)"),
        (["a", "b\nc"], ROWS[:2], "line break"),
        (["a", "a"], ROWS[:2], "'a' is repeated"),
        (["a", 7], ROWS[:2], "Word 1 is 7"),
        (["a", "b"], [[1, 2], [3]], "rows of numbers"),
    ],
)
def test_what_could_not_be_saved_or_asked_is_refused(words, matrix, message):
    with pytest.raises(api.SettingError, match=message):
        WordVectors(words, matrix)


@pytest.mark.parametrize("binary", [False, True])
def test_whatever_is_accepted_is_saved_so_that_it_loads(binary):
    given = WordVectors(np.array(["a\tb", "", "a_b", "\xa0"]), np.asfortranarray(ROWS, float))
    given.save("file", binary)
    assert api.load("file").words == ["a_b_", "_", "a_b", "\xa0"]
    assert np.array_equal(api.load("file").matrix, ROWS)


def test_it_behaves_as_a_collection():
    assert list(VECTORS) == VECTORS.words and 3 not in VECTORS
    assert np.array_equal(VECTORS[["west", "east"]], ROWS[[3, 0]]) and VECTORS[[]].shape == (0, 2)
    assert repr(VECTORS) == "<WordVectors: 4 words of size 2: 'east', 'near', 'north', 'west'>"
    with pytest.raises(KeyError) as unknown:
        VECTORS[["east", "nort"]]
    assert pickle.loads(pickle.dumps(unknown.value)).suggestions[0] == "north"
    assert str(unknown.value).startswith("nort is not in the vocabulary.")


def test_a_query_is_a_word_a_vector_or_a_list_of_them():
    assert VECTORS.nearest([0, 9], top=2) == [("north", 1), ("near", pytest.approx(5**-0.5))]
    assert VECTORS.nearest(ROWS[0], minus=ROWS[2], top=1)[0][0] == "east"
    assert VECTORS.nearest(["east", "north"]) == VECTORS.nearest("east", "north")
    assert VECTORS.nearest("west", restrict=2, top=1)[0][0] == "near"
    assert VECTORS.similarity("east", [1, 1]) == pytest.approx(2**-0.5)
    with pytest.raises(api.SettingError, match="vector of 2 numbers"):
        VECTORS.nearest([1, 2, 3])


def test_the_report_is_the_file_s_and_a_model_keeps_its_losses(corpus):
    vectors = api.train(corpus, size=8, report="report", save_model="model")
    assert vectors.report == json.loads(Path("report").read_text())
    assert api.load("model").report["loss_per_epoch"] == vectors.report["loss_per_epoch"]


@pytest.mark.parametrize(
    ("theirs", "ours"), [("vector_size", "size"), ("epochs", "iter"), ("workers", "threads")]
)
def test_gensim_s_names_get_ours(corpus, theirs, ours):
    with pytest.raises(api.SettingError, match=f"{theirs}. Use {ours},"):
        api.train(corpus, **{theirs: 2})
