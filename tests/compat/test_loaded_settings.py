"""A model of `fw2v train` keeps what gensim has no attribute for."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_text

import fw2v as api
from fw2v.compat import CallbackAny2Vec, Word2Vec
from fw2v.formats.items import item_members

SENTENCES = [line.split() for line in topic_text(lines=200).splitlines()]
SMALL = {"size": 8, "iter": 1, "threads": 1, "save_model": "model"}
UNKNOWN_TO_GENSIM = [
    {"sigma2": 4, "fuzzy_update": "both", "alpha_count": 50, "score_shift": 2, "shuffle_lines": 1},
    {"lines": "baskets", "max_vocab": 100, "lowercase": 1},
    {"softmax": 1, "negative": 0},
    {"plain": 1, "min_alpha": 0.01},
    {"center": 1, "add_context": 1},
    {"maxn": 4, "bucket": 300, "hash": "floret", "sigma2": 2},
    {"repeatable": 1, "text_rules": 1},
]


def settings_of(path):
    return api.load(path).report["settings"]


def saved_settings(model):
    model.save("copy")
    return settings_of("copy")


def trained_on(model, **options):
    model.workers = 1
    model.train(SENTENCES, epochs=2, **options)
    return model


@pytest.mark.parametrize("flags", UNKNOWN_TO_GENSIM)
def test_every_setting_survives_loading_pickling_and_saving(corpus, flags):
    api.train(corpus, **SMALL, **flags)
    model = pickle.loads(pickle.dumps(Word2Vec.load("model")))
    assert saved_settings(model) == settings_of("model")
    assert saved_settings(Word2Vec.load("copy")) == settings_of("model")


@pytest.mark.parametrize("flags", UNKNOWN_TO_GENSIM)
def test_training_on_drops_only_what_described_the_earlier_run(corpus, flags):
    api.train(corpus, **SMALL, **flags)
    model = trained_on(Word2Vec.load("model"))
    changes = {"iter": 2, "plain": 0, "center": 0, "add-context": 0}
    assert saved_settings(model) == settings_of("model") | changes
    watched = trained_on(Word2Vec.load("model"), callbacks=[CallbackAny2Vec()])
    assert np.allclose(watched.wv.vectors, model.wv.vectors, atol=1e-3)


def test_a_frozen_update_is_recorded_until_the_vectors_move(corpus):
    api.train(corpus, size=8, iter=1, save_model="first")
    api.train(corpus, init="first", freeze=1, init_rate=0.5, **SMALL)
    model = Word2Vec.load("model")
    assert saved_settings(model) == settings_of("model")
    changes = {"iter": 2, "freeze": 0, "init-rate": 0.1}
    assert saved_settings(trained_on(model)) == settings_of("model") | changes


def test_training_on_uses_the_fuzzy_weight(corpus):
    api.train(corpus, sigma2=0.05, sample=0, preset="classic", **SMALL)
    model = Word2Vec.load("model")
    before = model.wv.vectors.copy()
    model.workers = 1
    model.train(SENTENCES, epochs=1)
    unweighted = Word2Vec(vector_size=8, sg=1, sample=0, workers=1)
    unweighted.reset_from(model)
    unweighted.wv.vectors = before.copy()
    unweighted.syn1neg = Word2Vec.load("model").syn1neg
    unweighted.train(SENTENCES, epochs=1)
    weighted_steps = np.linalg.norm(model.wv.vectors - before)
    assert 0 < weighted_steps < 0.9 * np.linalg.norm(unweighted.wv.vectors - before)


def test_attributes_win_and_drop_the_settings_that_no_longer_fit(corpus):
    api.train(corpus, sigma2=4, alpha_count=50, score_shift=2, **SMALL)
    model = Word2Vec.load("model")
    model.hs = 1
    model.window = 2
    model.build_vocab(SENTENCES, update=True)
    changes = {"hs": 1, "window": 2, "alpha-count": 0, "score-shift": 0, "iter": 2}
    assert saved_settings(trained_on(model)) == settings_of("model") | changes


def test_a_corpus_file_gives_the_keys_of_its_lines_whatever_the_model_s_rules(corpus):
    api.train(corpus, lowercase=1, **SMALL)
    Path("more.txt").write_text("Upper, case\n")
    model = Word2Vec.load("model")
    model.scan_vocab(corpus_file="more.txt")
    assert model.raw_vocab == {"Upper,": 1, "case": 1}


def items_record(model):
    return item_members(model.record.items, model.record.catalog).record


def test_a_recommender_keeps_its_catalog_until_its_keys_change(corpus, caplog):
    rows = [f"t{topic}w{n},a{topic},Item {topic} {n}\n" for topic in range(6) for n in range(20)]
    Path("items.csv").write_text("id,aisle,title\n" + "".join(rows))
    table = {"items": "items.csv", "item_features": "aisle", "item_name": "title"}
    api.train(corpus, lines="sessions", **table, **SMALL)
    original = api.load("model")
    model = Word2Vec.load("model")
    model.save("copy")
    again = api.load("copy")
    assert items_record(again) == items_record(original)
    assert again.predict("Item 1 7", "t1w0") == original.predict("Item 1 7", "t1w0")
    assert np.array_equal(again.record.matrices["features"], original.record.matrices["features"])

    trained_on(model).save("copy")
    assert api.load("copy").record.item_names == original.record.item_names

    grown = copy.deepcopy(model)
    grown.build_vocab([["new"] * 9], update=True)
    model.wv.sort_by_descending_frequency()
    for changed in grown, model:
        caplog.clear()
        changed.save("copy")
        record = api.load("copy").record
        assert (record.items.lines, record.catalog) == ("sessions", None)
        assert "keys have changed" in caplog.text
