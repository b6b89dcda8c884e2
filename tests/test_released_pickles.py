"""Pickles that a release wrote must open in every later one. Never regenerate them.

They name the modules, classes and attributes of their release, so a renaming can break them.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).with_name("released")
TEXTS = ["FINE films", "so dull", "New York"]
QUESTIONS = {
    "subwords": lambda model: model.predict("New York", "films", top=3),
    "sessions": lambda model: model.predict("t1w0", "Item 1 7", top=3),
    "bare": lambda model: model.nearest("a"),
    "compat-word2vec": lambda model: model.wv.most_similar("fine", topn=3),
    "compat-fasttext": lambda model: model.wv.most_similar("finer", topn=3),
    "compat-loaded": lambda model: model.wv.most_similar("finer", topn=3),
}


@pytest.fixture
def models():
    return pickle.loads((RELEASED / "pickles-0.3.0").read_bytes())


@pytest.fixture
def answers():
    return json.loads((RELEASED / "pickles-0.3.0.json").read_text())


def assert_same_ranking(found, wanted):
    assert dict(found) == pytest.approx(dict(wanted), abs=1e-5)


@pytest.mark.parametrize("name", QUESTIONS)
def test_pickled_vectors_answer_as_they_did(models, answers, name):
    for model in models[name], pickle.loads(pickle.dumps(models[name])):
        assert_same_ranking(QUESTIONS[name](model), answers[name])


def test_a_pickled_classifier_answers_as_it_did(models, answers):
    for model in models["classifier"], pickle.loads(pickle.dumps(models["classifier"])):
        for found, wanted in zip(model.classify(TEXTS, top=0), answers["classifier"], strict=True):
            assert_same_ranking(found, wanted)
    labels, _ = models["compat-classifier"].predict(TEXTS)
    assert labels == [["__label__good"], ["__label__bad"], ["__label__good"]]


@pytest.mark.parametrize("name", ["compat-word2vec", "compat-fasttext", "compat-loaded"])
def test_a_pickled_model_of_compat_trains_on_and_is_saved(models, name):
    model = models[name]
    before = model.wv["fine"].copy()
    model.train([["fine", "a", "long"]] * 20, epochs=1)
    model.save("model")
    after = type(model).load("model").wv["fine"]
    assert np.allclose(after, model.wv["fine"], atol=1e-6)
    assert not np.allclose(after, before)
