import inspect

import numpy as np
import pytest
from corpora import topic_text
from peer import gensim, needs_gensim
from sample_data import datapath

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
