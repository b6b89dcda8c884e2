import inspect

import numpy as np
import pytest
from corpora import topic_text
from data.sample_data import datapath
from peer import gensim, needs_gensim

from fw2v import Fw2vError
from fw2v.compat import FastText, KeyedVectors, Word2Vec
from fw2v.compat.models import fasttext

SENTENCES = [line.split() for line in topic_text().splitlines()]


@needs_gensim
def test_the_arguments_and_their_defaults_are_gensim_s():
    assert str(inspect.signature(gensim.models.FastText)) == str(
        inspect.Signature(
            [p.replace(annotation=p.empty) for p in inspect.signature(FastText).parameters.values()]
        )
    )


def test_facebook_s_vectors_answer_as_in_gensim():
    path = datapath("crime-and-punishment.bin")
    ours, theirs = (
        module.load_facebook_vectors(path) for module in (fasttext, gensim.models.fasttext)
    )
    assert "landlord" in ours and not ours.has_index_for("landlord")
    assert np.array_equal(ours.vectors_ngrams, theirs.vectors_ngrams)
    for call in (
        lambda v: v["landlord"],
        lambda v: v.similarity("landlord", "landlady"),
        lambda v: v.get_sentence_vector(["landlord", "the"]),
        lambda v: [cosine for _, cosine in v.most_similar("landlord", topn=3)],
    ):
        assert np.allclose(call(ours), call(theirs), atol=1e-5)
    assert not ours["qqq"].any()


def test_it_trains_saves_and_carries_on():
    model = FastText(SENTENCES, vector_size=12, sample=0, workers=1, bucket=9000, max_n=4)
    assert model.wv.most_similar("t3w77")[0][0].startswith("t3")
    model.save("model")
    fasttext.save_facebook_model(model, "model.bin")
    others = FastText.load("model"), fasttext.load_facebook_model("model.bin")
    for vectors in (
        *(m.wv for m in others),
        KeyedVectors.load("model"),
        gensim.models.fasttext.load_facebook_vectors("model.bin"),
    ):
        assert np.allclose(vectors[["t3w77", "t1w1"]], model.wv[["t3w77", "t1w1"]], atol=1e-5)
    new = [line.split() for line in topic_text(topics=7, seed=1).splitlines()]
    for each in model, *others:
        each.build_vocab(new, update=True)
        each.train(new, total_examples=len(new), epochs=3)
        assert each.wv.most_similar("t6w77")[0][0].startswith("t6")
    assert np.array_equal(others[0].wv.vectors, model.wv.vectors)
    with pytest.raises(Exception, match=r"FastText\.load"):
        Word2Vec.load("model")


def test_without_n_grams_it_is_word2vec():
    plain = FastText(SENTENCES, vector_size=8, workers=1, max_n=0)
    assert np.array_equal(
        plain.wv.vectors, Word2Vec(SENTENCES, vector_size=8, workers=1).wv.vectors
    )
    with pytest.raises(KeyError):
        plain.wv["t0w99"]


def test_facebook_s_file_keeps_the_tree():
    model = FastText(SENTENCES, vector_size=4, hs=1, negative=0, bucket=50, epochs=1, workers=1)
    fasttext.save_facebook_model(model, "model.bin")
    for module in (fasttext, gensim.models.fasttext):
        again = module.load_facebook_model("model.bin")
        assert (again.hs, again.negative) == (1, 0)
        assert model.syn1.any() and np.array_equal(again.syn1, model.syn1)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_key_that_was_added_is_saved_and_trains_on(kind):
    model = kind(SENTENCES, vector_size=4, hs=1, epochs=1, workers=1)
    model.wv.add_vector("<UNK>", np.ones(4))
    model.save("model")
    again = kind.load("model")
    assert again.wv.index_to_key == model.wv.index_to_key
    assert np.array_equal(again.wv.vectors, model.wv.vectors)
    model.train(SENTENCES, epochs=1)
    assert np.allclose(model.wv["<UNK>"], 1, atol=0.5)
    model.syn1neg = np.zeros((999, 4), np.float32)
    with pytest.raises(Fw2vError, match="not saved"):
        model.save("model")
    assert len(kind.load("model").wv) == 121
