"""`save` keeps all that a program has put into an object, or refuses it by name."""

import io
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

import fw2v as api
from fw2v.compat import FastText, KeyedVectors, LineSentence, Word2Vec, utils
from fw2v.compat.files import save_model
from fw2v.compat.models import Phrases
from fw2v.compat.models.fasttext import load_facebook_model, save_facebook_model

SENTENCES = [["red", "green", "blue"], ["cat", "dog"]] * 9 + [["rare"]]
SMALL = {"vector_size": 4, "workers": 1, "epochs": 1}
PLAIN = {
    "text": ["é", b"\xff", None, True, 2**70, -0.0, float("nan"), float("-inf")],
    "$type": "tuple",
    "nested": {1: (2, [3]), (4, "5"): {6}, "counts": Counter("aab"), None: frozenset("x")},
    "arrays": [np.eye(2, dtype=">f2"), np.array(["ab"]), np.array([(1, 2), None], object)],
    "scalars": [np.float64(0.1), np.int8(3), np.str_("x"), np.datetime64("2020-01-02")],
}


def keyed(dtype=np.float32):
    vectors = KeyedVectors(2, dtype=dtype)
    vectors.add_vectors(["a", "b"], [[1 / 3, 2], [3, 4]])
    return vectors


def again(owner, **options):
    owner.save("saved", **options)
    return type(owner).load("saved")


MAKERS = {
    "Word2Vec": lambda: Word2Vec(SENTENCES, **SMALL),
    "FastText": lambda: FastText(SENTENCES, bucket=50, **SMALL),
    "FastTextKeyedVectors": lambda: FastText(SENTENCES, bucket=50, **SMALL).wv,
    "KeyedVectors": keyed,
    "Phrases": lambda: Phrases(SENTENCES),
    "FrozenPhrases": lambda: Phrases(SENTENCES).freeze(),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_added_attributes_come_back_or_are_refused_by_name(make):
    owner = make()
    owner.titles = PLAIN
    assert repr(again(again(owner)).titles) == repr(PLAIN)
    saved = Path("saved").read_bytes()
    endless = []
    endless.append(endless)
    for value in print, [object()], defaultdict(int), endless, np.zeros(1, "i4,i4"):
        owner.tool = value
        with pytest.raises(api.SettingError, match=r"ignore=\['tool'\]"):
            owner.save("saved")
    assert Path("saved").read_bytes() == saved
    assert again(owner, ignore=["tool"]).tool is None
    stream = io.BytesIO()
    owner.save(stream, None, 1, ["tool"])
    assert stream.getvalue() == Path("saved").read_bytes()
    with pytest.raises(TypeError, match="compress"):
        owner.save("saved", compress=True)
    with pytest.raises(api.SettingError, match="ignore"):
        owner.save("saved", ignore=["tool", "vectors", "threshold"])


def test_a_model_keeps_its_raw_counts_only_when_asked():
    model = Word2Vec(comment=("a", 1), **SMALL)
    model.scan_vocab(SENTENCES)
    model = again(model)
    model.prepare_vocab(keep_raw_vocab=True)
    model.wv.origin = "here"
    loaded = again(model)
    assert (loaded.comment, loaded.wv.origin, loaded.raw_vocab["rare"]) == (("a", 1), "here", 1)
    lean = again(model, ignore=["raw_vocab", "syn1neg", "origin", "cum_table"])
    assert lean.raw_vocab is lean.syn1neg is lean.wv.origin is None
    Word2Vec(SENTENCES, **SMALL).save("usual")
    assert b'"rare"' not in Path("usual").read_bytes()


@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.int64])
def test_vectors_and_the_values_of_keys_keep_their_types(dtype):
    vectors = keyed(dtype)
    vectors.set_vecattr("a", "weight", dtype(3))
    vectors.set_vecattr("b", "span", (1, 2))
    loaded = again(vectors)
    assert repr(loaded.vectors) == repr(vectors.vectors)
    assert np.array_equal(loaded.vectors, vectors.vectors)
    assert repr(loaded.expandos) == repr(vectors.expandos)
    assert np.array_equal(api.load("saved").matrix, vectors.vectors.astype(np.float32))


def test_float64_is_written_whole_as_text_and_does_not_undo_a_rotation():
    vectors = keyed(np.float64)
    vectors.save_word2vec_format("text")
    assert float(Path("text").read_text().split()[3]) == 1 / 3
    vectors.save("saved")
    api.load("saved").rotated(-np.eye(2, dtype=np.float32)).save("turned", output_format="model")
    assert np.allclose(KeyedVectors.load("turned").vectors, -vectors.vectors)


def test_changes_to_the_parts_of_fasttext_s_vectors_are_saved():
    model = MAKERS["FastText"]()
    model.wv.vectors_vocab[0] = 5
    assert np.allclose(again(model).wv.vectors_vocab[0], 5, atol=1e-4)
    model.wv["cat"] = np.ones(4)
    assert np.array_equal(again(model).wv["cat"], np.ones(4))
    save_facebook_model(model, "model.bin")
    model = load_facebook_model("model.bin")
    model.wv.vectors[0] = 7
    assert (again(model).wv.vectors[0] == 7).all()


def test_a_file_s_attributes_hide_nothing_of_the_class(caplog):
    names = "vectors", "most_similar", "__class__", "_held", "index2word"
    save_model("saved", keyed().stored(), {"wv_attributes": dict.fromkeys(names, 1)})
    assert KeyedVectors.load("saved").most_similar("a")[0][0] == "b"
    assert all(name in caplog.text for name in names)


@pytest.mark.parametrize(
    "notes",
    [
        {"wv_attributes": {"a": {"$type": "eval", "$value": "1"}}},
        {"wv_attributes": {"a": {"$type": "array", "$value": {"dtype": "O,O"}}}},
        {"numbers": [9]},
        {"dtype": "S999999999"},
        {"extras": {"a": [1, 2]}, "extra_types": {"a": "S999999999"}},
    ],
)
def test_damaged_notes_are_refused(notes):
    save_model("saved", keyed().stored(), notes)
    with pytest.raises(api.Fw2vError, match="damaged"):
        KeyedVectors.load("saved")


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    utils.save_as_line_sentence(SENTENCES, "~/text")
    with utils.open("~/text", "rb", -1, "utf-8") as text:
        assert text.readline() == "red green blue\n"
    model = FastText(LineSentence("~/text"), bucket=50, **SMALL)
    model.save("~/model")
    save_facebook_model(FastText.load("~/model"), "~/model.bin")
    load_facebook_model("~/model.bin").wv.save_word2vec_format("~/vectors", fvocab="~/counts")
    assert len(KeyedVectors.load_word2vec_format("~/vectors", fvocab="~/counts")) >= 5
    Phrases(SENTENCES).save("~/phrases")
    assert Phrases.load(tmp_path / "phrases").vocab["cat"] == 9
