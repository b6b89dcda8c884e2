"""Attributes that a program sets between calls, in callbacks, or through a subclass."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_text
from peer import gensim

from fw2v import SettingError
from fw2v.compat import CallbackAny2Vec, FastText, KeyedVectors, Word2Vec

SENTENCES = [line.split() for line in topic_text().splitlines()[:150]]
SMALL = {"vector_size": 8, "workers": 1, "min_count": 1, "epochs": 2}
CHANGES = {
    "alpha": 0.1,
    "min_alpha": 0.02,
    "window": 1,
    "negative": 2,
    "sample": 0,
    "ns_exponent": 0.1,
    "shrink_windows": False,
    "sg": 1,
    "hs": 1,
}


class AfterEpoch(CallbackAny2Vec):
    def __init__(self, act):
        self.on_epoch_end = act


def built(kind=Word2Vec, **options):
    model = kind(**SMALL | options)
    model.build_vocab(SENTENCES)
    return model


def trained(model, *callbacks, **options):
    model.train(SENTENCES, epochs=2, callbacks=callbacks, **options)
    return model.wv.vectors


@pytest.mark.parametrize(("name", "value"), CHANGES.items())
def test_a_setting_acts_when_it_is_set_between_calls_or_in_a_callback(name, value):
    usual = trained(built())
    model = built()
    setattr(model, name, value)
    assert np.array_equal(trained(model), trained(built(**{name: value})))
    midway = trained(built(), AfterEpoch(lambda model: setattr(model, name, value)))
    assert not np.allclose(midway, usual)
    assert not np.allclose(midway, model.wv.vectors)


def test_a_callback_s_change_keeps_the_place_in_the_schedule():
    # min_count has no part in training, but a change to it makes a new trainer.
    midway = trained(built(), AfterEpoch(lambda model: setattr(model, "min_count", 2)))
    assert np.array_equal(midway, trained(built()))


@pytest.mark.parametrize(
    ("kind", "locks"),
    [(Word2Vec, ["vectors_lockf"]), (FastText, ["vectors_vocab_lockf", "vectors_ngrams_lockf"])],
)
def test_a_callback_freezes_its_own_model_and_no_other(kind, locks):
    seen = []

    def freeze(model):
        seen.append(model.wv.vectors.copy())
        for name in locks:
            getattr(model.wv, name)[:] = 0

    trained(built(kind), AfterEpoch(freeze))
    assert np.allclose(*seen, atol=1e-6)
    other = built(kind)
    start = other.wv.vectors.copy()
    assert not np.allclose(trained(other), start)


def test_a_callback_may_set_the_loss_back_to_zero():
    losses = []

    def reset(model):
        losses.append(model.get_latest_training_loss())
        model.running_training_loss = 0.0

    trained(built(), AfterEpoch(reset), compute_loss=True)
    whole = built()
    trained(whole, compute_loss=True)
    assert sum(losses) == pytest.approx(whole.get_latest_training_loss())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda model: setattr(model, "epochs", 9), "epochs"),
        (lambda model: model.build_vocab([["new", "words"]], update=True), "keys"),
        (lambda model: model.wv.set_vecattr(0, "count", 0), "counts"),
    ],
)
def test_what_a_callback_cannot_change_is_refused(change, named):
    with pytest.raises(SettingError, match=named):
        trained(built(), AfterEpoch(change))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda model: setattr(model, "vector_size", 4), "vector_size"),
        (lambda model: setattr(model.wv, "vectors", model.wv.vectors[:, :1]), "vectors"),
        (lambda model: setattr(model, "syn1neg", model.syn1neg[:, :1]), "syn1neg"),
        (lambda model: model.wv.key_to_index.update(alias=0), "alias"),
        (lambda model: model.wv.expandos.update(count=model.wv.expandos["count"] / 7), "count"),
        (lambda model: setattr(model.wv, "max_n", 4), "max_n"),
        (lambda model: setattr(model.wv, "bucket", 7), "bucket"),
    ],
)
def test_attributes_at_odds_are_neither_trained_nor_saved(change, named):
    model = FastText(SENTENCES, bucket=99, **SMALL)
    change(model)
    with pytest.raises(SettingError, match=named):
        trained(model)
    with pytest.raises(SettingError, match=named):
        model.save("model")
    assert not Path("model").exists()


def test_attributes_that_cannot_act_are_refused():
    model = built()
    for owner, name in (model, "random"), (model, "cum_table"), (model.wv, "vocab"):
        with pytest.raises(AttributeError):
            setattr(owner, name, None)
    model.wv.set_vecattr(0, "sample_int", 0)
    with pytest.raises(SettingError, match="sample_int"):
        trained(model)
    model.null_word = 1
    with pytest.raises(SettingError, match="null_word"):
        model.build_vocab(SENTENCES)


def test_each_training_has_its_own_random_numbers_which_the_seed_decides():
    first = built()
    later = copy.deepcopy(first)
    later.train_count = 1
    later.save("later")
    assert not np.allclose(trained(first), trained(later))
    assert np.array_equal(later.wv.vectors, trained(Word2Vec.load("later")))


def test_training_writes_into_the_arrays_that_a_program_holds():
    model = built()
    vectors = model.wv.vectors = model.wv.vectors.copy()
    outputs = model.syn1neg
    trained(model)
    assert np.array_equal(vectors, trained(built()))
    assert outputs.any()


def test_the_constructor_calls_a_subclass_s_steps_as_gensim_s_does():
    def steps_called(base):
        called = []

        def noting(name):
            def step(self, *args, **kwargs):
                called.append(name)
                return getattr(base, name)(self, *args, **kwargs)

            return step

        names = "build_vocab", "scan_vocab", "prepare_vocab", "prepare_weights", "train"
        model = type("Own", (base,), {name: noting(name) for name in names})(SENTENCES, **SMALL)
        return called, model.wv.vectors

    called, vectors = steps_called(Word2Vec)
    assert np.array_equal(vectors, Word2Vec(SENTENCES, **SMALL).wv.vectors)
    assert called == steps_called(gensim.models.Word2Vec)[0]


def test_resetting_acts_as_gensim_s():
    for kind in Word2Vec, gensim.models.Word2Vec:
        model = kind(SENTENCES, **SMALL)
        earlier = model.wv
        vectors = earlier.vectors.copy()
        model.prepare_weights()
        assert not model.syn1neg.any()
        model.reset_from(kind([["a", "b"]], **SMALL))
        assert len(model.wv) == 2
        assert np.array_equal(earlier.vectors, vectors)


def test_without_cbow_mean_a_prediction_sums_its_context():
    model = Word2Vec(SENTENCES, sg=1, cbow_mean=0, **SMALL)
    context = SENTENCES[0][:3]
    scores = np.exp(model.syn1neg @ model.wv[context].sum(axis=0))
    ((_, probability),) = model.predict_output_word(context, topn=1)
    assert probability == pytest.approx(scores.max() / scores.sum(), rel=1e-4)


def test_keys_and_their_values_are_set_as_in_gensim():
    for kind in KeyedVectors, gensim.models.KeyedVectors:
        vectors = kind(1)
        vectors.add_vectors(["a"], [[1]])
        vectors.set_vecattr("a", "rank", 1)
        with pytest.raises(TypeError, match="rank"):
            vectors.set_vecattr("a", "rank", 0.5)
        vectors.index2word = ["a", "b"]
        vectors.set_vecattr(1, "rank", 2)
        assert vectors.expandos["rank"].tolist() == [1, 2]


def test_pickled_vectors_without_locks_get_their_own():
    vectors = KeyedVectors(1)
    del vectors.vectors_lockf  # Release 0.3.0 kept them in the class.
    assert pickle.loads(pickle.dumps(vectors)).vectors_lockf.tolist() == [1]
