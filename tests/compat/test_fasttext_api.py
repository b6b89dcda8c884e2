"""fastText's own API: `fw2v.compat.fasttext`."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled_lines
from data.sample_data import datapath
from fasttext_reference import WORDS, Reference
from peer import gensim

import fw2v as api
from fw2v.compat import fasttext
from fw2v.compat.fasttext.FastText import _FastText


def test_predictions_and_vectors_have_fasttext_s_types_and_values():
    reference = Reference(quantized=True, pruned=True)
    Path("model.ftz").write_bytes(reference.file())
    model = _FastText("model.ftz")
    wanted = reference.probabilities("the cats")
    assert model.words == WORDS and model.labels == [f"__label__{x}" for x in reference.labels]
    labels, probabilities = model.predict("the cats", k=-1)
    best = sorted(wanted, key=wanted.get, reverse=True)
    assert labels == tuple(f"__label__{label}" for label in best)
    assert np.allclose(probabilities, [wanted[label] for label in best], atol=1e-5)
    several = model.predict(["the cats", "york"], 2)
    assert several[0][0] == list(labels[:2]) and several[1][1].shape == (2,)
    assert model.predict("the cats", threshold=1)[0] == () and model.predict([]) == ([], [])
    assert np.allclose(
        model.get_sentence_vector("the cats"), reference.hidden("the cats"), atol=1e-6
    )
    for word in ("cat", "cats"):
        assert np.allclose(model[word], reference.mean([word], 1), atol=1e-6)
    for call in (
        lambda: model.predict("a\nb"),
        lambda: model.predict("a", 0),
        lambda: _FastText("no"),
    ):
        with pytest.raises(ValueError):
            call()


def test_a_classifier_is_trained_tested_and_saved_under_fasttext_s_names():
    Path("train").write_text("".join(labelled_lines()))
    Path("test").write_text("".join(labelled_lines(100, seed=1)) + "__label__new any\n")
    model = fasttext.train_supervised("train", 0.1, epoch=7, wordNgrams=3, loss="hs", bucket=999)
    assert (model.epoch, model.wordNgrams) == (7, 3)
    examples, precision, recall = model.test("test")
    assert examples == 100 and precision == recall > 0.9 and model.test("test", k=-1)[2] == 1
    assert model.test_label("test")["__label__L0"]["f1score"] > 0.9
    for name in ("model.bin", "model.fw2v"):
        model.save_model(name)
        again = fasttext.load_model(name).predict("t1w1 Anyw2!", k=3)
        assert again[0][0] == "__label__L1"
        assert np.array_equal(again[1], model.predict("t1w1 Anyw2!", k=3)[1])
    assert Path("model.bin").read_bytes().startswith(Reference().file()[:8])
    with pytest.raises(TypeError, match="epochs"):
        fasttext.train_supervised("train", epochs=3)


def test_word_vectors_are_gensim_s_reading_of_the_same_file(corpus):
    fasttext.train_unsupervised(corpus, "cbow", dim=8, bucket=500, t=0).save_model("own.bin")
    assert api.load("own.bin").report["settings"].items() >= {"cbow": 1, "maxn": 6}.items()
    for path in ("own.bin", datapath("lee_fasttext_new.bin")):
        model = fasttext.load_model(path)
        theirs = gensim.models.fasttext.load_facebook_vectors(path)
        word = model.words[5]
        assert np.allclose(model.get_word_vector(f"{word}s"), theirs[f"{word}s"], atol=1e-6)
        near = [x for x, _ in theirs.most_similar(word, topn=4) if x != "</s>"][:3]
        assert [x for _, x in model.get_nearest_neighbors(word, 3)] == near
        units = [theirs[x] / np.linalg.norm(theirs[x]) for x in (word, "unseen")]
        assert np.allclose(
            model.get_sentence_vector(f"{word} unseen"), np.mean(units, 0), atol=1e-6
        )
        with pytest.raises(ValueError, match="supervised"):
            model.predict("a")


def test_labels_of_any_prefix_are_no_words_and_noise_is_fasttext_s():
    Path("text").write_bytes(b"#up a good c# film\n#down a dull plot #last\n" * 200 + b"\xff\n")
    model = fasttext.train_unsupervised("text", label="#", dim=8, thread=1, bucket=99, t=0)
    assert set(model.words) == {"</s>", "a", "good", "c#", "film", "dull", "plot"}
    model.save_model("model.fw2v")
    assert api.load("model.fw2v").report["settings"]["ns-exponent"] == 0.5


def test_a_classifier_has_100_dimensions_and_its_lists_are_the_program_s_to_change():
    Path("train").write_text("".join(labelled_lines(200)))
    model = fasttext.train_supervised("train", thread=1, bucket=999)
    assert model.get_sentence_vector("t1w1").shape == (100,)
    before = model.predict("t1w1", k=-1)[0], model.get_nearest_neighbors("t1w1")
    for names in model.labels, model.words, model.get_labels(), model.get_words():
        names.sort(key=str.swapcase, reverse=True)
    assert (model.predict("t1w1", k=-1)[0], model.get_nearest_neighbors("t1w1")) == before


def test_quantize_shrinks_a_classifier_in_place():
    Path("train").write_text("".join(labelled_lines(200)))
    model = fasttext.train_supervised("train", thread=1, dim=10)
    assert "anyw1" in model and not model.is_quantized()
    model.quantize(input="train", retrain=True, cutoff=24, dsub=3, qout=True)
    assert model.is_quantized() and len(model.words) <= 25 and "anyw1" not in model
    assert model.test("train")[1] > 0.9
    model.save_model("model.ftz")
    again = fasttext.load_model("model.ftz")
    assert again.is_quantized()
    assert np.array_equal(again.predict("t1w1", k=3)[1], model.predict("t1w1", k=3)[1])
    with pytest.raises(ValueError, match="dsub"):
        model.quantize(dsub=0)
    with pytest.raises(ValueError, match="supervised"):
        fasttext.load_model(datapath("lee_fasttext_new.bin")).quantize()


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ({"maxn": 0}, "model.bin"),
        ({"maxn": 4}, "model.bin"),
        ({"maxn": 4, "center": True}, "model.fw2v"),
        ({"maxn": 4, "hash": "floret"}, "model.fw2v"),
    ],
)
def test_one_word_or_sentence_gets_the_vector_that_many_words_at_once_give(flags, name):
    trained = api.train(texts=labelled_lines(), size=21, iter=1, bucket=5000, **flags)
    trained.save(name, output_format="fasttext" if name == "model.bin" else "model")
    model = fasttext.load_model(name)
    loaded = api.load(name)
    unseen = ["naïve", "t0w1x" * 400, "q"]
    subwords = loaded.record.subwords
    composed = subwords.compose(unseen) if subwords else np.zeros((3, 21))
    words = [*loaded.words[:5], *unseen]
    wanted = np.vstack([loaded.matrix[:5], composed])
    units = [vector / np.linalg.norm(vector) for vector in wanted if vector.any()]
    for copy in model, None:
        copy = copy or pickle.loads(pickle.dumps(model))
        assert not copy.get_sentence_vector(" ").any()
        assert np.allclose([copy[word] for word in words], wanted, atol=1e-6)
        sentence = copy.get_sentence_vector(" \t".join(words))
        assert np.allclose(sentence, np.mean(units, axis=0), atol=1e-5)
