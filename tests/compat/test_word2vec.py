"""`Word2Vec` beside gensim's."""

import copy
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_purity, topic_text
from peer import gensim

import fw2v as api
from fw2v import compat
from fw2v.compat import Word2Vec

SENTENCES = [line.split() for line in topic_text().splitlines()]
FEW = [["human", "computer"], ["graph", "trees", "computer"], list("abcdefgh")]


def purity(model):
    return topic_purity(api.WordVectors(model.wv.index_to_key, model.wv.vectors))


def trained_by_both(sentences, **options):
    return Word2Vec(sentences, **options), gensim.models.Word2Vec(sentences, **options)


def keep_rare_and_discard_one(word, count, min_count):
    verdicts = {"rare": compat.utils.RULE_KEEP, "t0w0": compat.utils.RULE_DISCARD}
    return verdicts.get(word, compat.utils.RULE_DEFAULT)


def vocabulary(model):
    counts = [model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key]
    return model.wv.index_to_key, counts, model.corpus_count, model.corpus_total_words


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_count": 90, "sorted_vocab": 0},
        {"max_final_vocab": 30},
        {"max_vocab_size": 100, "min_count": 1},
        {"trim_rule": keep_rare_and_discard_one},
    ],
)
def test_the_vocabulary_is_gensim_s_whatever_the_keys(options):
    odd = [["whole milk", 7, "7", "</s>", "", "x" * 2000]] * 100 + [["rare"], []]
    ours, theirs = trained_by_both(SENTENCES + odd, vector_size=4, epochs=1, **options)
    assert vocabulary(ours) == vocabulary(theirs) and str(ours) == str(theirs)


@pytest.mark.parametrize("options", [{}, {"sg": 1}, {"sg": 1, "hs": 1, "negative": 0}])
def test_it_learns_as_gensim_does(options):
    ours, theirs = trained_by_both(SENTENCES, vector_size=16, sample=0, workers=1, **options)
    assert purity(ours) == 1 and ours.wv.vectors.flags.c_contiguous
    lengths = [np.linalg.norm(model.wv.vectors, axis=1).mean() for model in (ours, theirs)]
    assert lengths[0] == pytest.approx(lengths[1], rel=0.1)


def test_every_way_of_giving_a_corpus_trains_alike(corpus):
    options = {"vector_size": 8, "workers": 1, "epochs": 2}
    whole = Word2Vec(SENTENCES, **options)
    stepwise = Word2Vec(**options)
    stepwise.build_vocab(iter(SENTENCES))
    kept, raw = stepwise.train(SENTENCES, total_examples=stepwise.corpus_count, epochs=2)
    others = (
        Word2Vec(corpus_file=corpus, **options),
        Word2Vec(compat.LineSentence(corpus), **options),
    )
    assert all(np.array_equal(m.wv.vectors, whole.wv.vectors) for m in (stepwise, *others))
    theirs = gensim.models.Word2Vec(SENTENCES, **options).train(
        SENTENCES, total_examples=1500, epochs=2
    )
    assert raw == theirs[1] and kept == pytest.approx(theirs[0], rel=0.03)


def test_an_update_adds_words_and_keeps_what_was_learned():
    new = [line.split() for line in topic_text(topics=7, seed=1).splitlines()]
    ours, theirs = trained_by_both(SENTENCES, vector_size=16, sample=0)
    before = ours.wv.vectors.copy()
    for model in ours, theirs:
        model.build_vocab(new, update=True)
    assert vocabulary(ours) == vocabulary(theirs) and np.array_equal(ours.wv.vectors[:120], before)
    ours.train(new, total_examples=len(new), epochs=5)
    assert purity(ours) == 1


def test_callbacks_see_every_epoch_and_change_nothing():
    class Watcher(compat.CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model.get_latest_training_loss(), model.wv.most_similar("t0w0")))
            model.save(f"epoch{len(seen)}")

    seen = []
    options = {"vector_size": 8, "workers": 1, "sg": 1, "compute_loss": True, "sample": 0}
    watched = Word2Vec(SENTENCES, callbacks=[Watcher()], **options)
    alone = Word2Vec(SENTENCES, **options)
    assert np.array_equal(watched.wv.vectors, alone.wv.vectors) and seen[0][1] != seen[1][1]
    assert Word2Vec.load("epoch2").wv.most_similar("t0w0")[0][0] == seen[1][1][0][0]
    theirs = gensim.models.Word2Vec(SENTENCES, **options).get_latest_training_loss()
    assert seen[4][0] == alone.get_latest_training_loss() == pytest.approx(theirs, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"hs": 1, "negative": 0, "min_alpha": 0.02}])
def test_a_saved_model_trains_on_as_the_one_in_memory(options):
    model = Word2Vec([*SENTENCES, [1, 2] * 9], vector_size=8, workers=1, epochs=1, **options)
    model.save("model")
    others = Word2Vec.load("model"), Word2Vec.load("model", mmap="r"), copy.deepcopy(model)
    for each in model, *others:
        each.train(SENTENCES, total_examples=1500, epochs=1)
    assert all(np.array_equal(other.wv[[1, "t0w0"]], model.wv[[1, "t0w0"]]) for other in others)
    assert len(api.load("model")) == 122


def test_a_model_of_the_command_loads_and_predicts_as_gensim_would(fw2v, corpus):
    fw2v("train -train corpus.txt -size 8 -window 3 -save-model model")
    ours = Word2Vec.load("model")
    theirs = gensim.models.Word2Vec(vector_size=8)
    theirs.wv.add_vectors(ours.wv.index_to_key[1:], ours.wv.vectors[1:])
    theirs.syn1neg = ours.syn1neg[1:]
    predicted = [dict(m.predict_output_word(["t0w0", "x", "t0w1"])) for m in (ours, theirs)]
    assert predicted[0] == pytest.approx(predicted[1], rel=1e-4)
    assert (ours.sg, ours.window) == (1, 3)
    assert ours.predict_output_word(["x"]) is None


def test_locked_vectors_stay_and_the_last_rate_counts():
    Path("given").write_text("1 2\nt3w3 0.5 0.25\n")
    model = Word2Vec(vector_size=2, workers=1)
    model.build_vocab(SENTENCES)
    model.wv.intersect_word2vec_format("given")
    steady = copy.deepcopy(model)
    model.train(SENTENCES, total_examples=1500, epochs=1)
    steady.train(SENTENCES, total_examples=1500, epochs=1, end_alpha=0.025)
    assert model.wv["t3w3"].tolist() == [0.5, 0.25] and model.min_alpha_yet_reached < 0.00011
    assert abs(steady.syn1neg).mean() > 1.2 * abs(model.syn1neg).mean()


def test_the_tiny_examples_of_gensim_s_manual_run():
    model = Word2Vec(FEW, vector_size=10, min_count=1, workers=4, seed=None)
    assert model.train([["hello", "world"]], total_examples=1, epochs=1) == (0, 2)
    assert len(model.wv.most_similar("computer")) == 10
    with pytest.raises(RuntimeError, match="min_count"):
        Word2Vec(FEW)


@pytest.mark.parametrize("name", ["cbow_mean", "null_word", "size"])
def test_what_cannot_be_honoured_is_named(name):
    with pytest.raises((ValueError, TypeError), match=name):
        Word2Vec(SENTENCES, **{name: name != "cbow_mean"})


@pytest.mark.parametrize("sg", [0, 1])
def test_sentences_score_as_in_gensim(sg):
    theirs = gensim.models.Word2Vec(SENTENCES, vector_size=8, hs=1, negative=0, sg=sg, epochs=1)
    theirs.save("model")
    sentences = [SENTENCES[0], ["t0w1", "unknown", "t3w2", "t5w9"], []]
    ours = Word2Vec.load("model")
    # gensim's table of logarithms is coarse.
    assert np.allclose(ours.score(sentences), theirs.score(sentences, 3), rtol=0.04)
    ours.train(SENTENCES, epochs=1, start_alpha=1e-3)
    ours.save("again")
    assert Word2Vec.load("again").score(SENTENCES).mean() > theirs.score(SENTENCES).mean()
    assert ours.estimate_memory() == theirs.estimate_memory()
    theirs.make_cum_table()
    assert np.allclose(ours.cum_table, theirs.cum_table, atol=1)


def test_a_borrowed_vocabulary_trains_as_its_own_would():
    first = Word2Vec(SENTENCES, vector_size=8, workers=1)
    second = Word2Vec(vector_size=8, workers=1)
    second.reset_from(first)
    second.train(SENTENCES, total_examples=second.corpus_count, epochs=5)
    assert np.array_equal(first.wv.vectors, second.wv.vectors)


def test_a_window_past_any_sentence_means_all_of_it():
    flags = {"vector_size": 4, "sg": 1, "workers": 1, "epochs": 1}
    wide = Word2Vec(SENTENCES, window=9_999_999, **flags)
    assert wide.window == 9_999_999
    assert np.array_equal(
        wide.wv.vectors,
        Word2Vec(SENTENCES, window=10_000, shrink_windows=False, **flags).wv.vectors,
    )


def test_a_subclass_that_counts_on_gensim_s_private_steps_is_refused():
    class Walker(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits): ...

    with pytest.raises(api.Fw2vError, match="Walker replaces _do_train_job"):
        Walker(SENTENCES)


def test_a_vocabulary_that_was_cut_down_by_hand_is_saved_with_its_own_counts():
    model = Word2Vec(SENTENCES, vector_size=4, epochs=1)
    rows = [50, 3, 9]
    counts = model.wv.expandos["count"]
    outputs = model.syn1neg
    model.wv.vectors = model.wv.vectors[rows]
    model.wv.index_to_key = [model.wv.index_to_key[row] for row in rows]
    model.wv.key_to_index = {key: row for row, key in enumerate(model.wv.index_to_key)}
    model.save("model")
    again = Word2Vec.load("model")
    assert np.array_equal(again.wv.expandos["count"], counts[rows])
    assert np.array_equal(again.syn1neg, outputs[rows])
