"""`FastText` and its vectors beside gensim's."""

import inspect

import numpy as np
import pytest
from corpora import topic_text
from data.sample_data import datapath
from hypothesis import given
from hypothesis import strategies as st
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
    ours = fasttext.load_facebook_vectors(path)
    theirs = gensim.models.fasttext.load_facebook_vectors(path)
    assert "landlord" in ours and not ours.has_index_for("landlord")
    assert np.array_equal(ours.vectors_ngrams, theirs.vectors_ngrams)
    for call in (
        lambda v: v[["landlord", "qqq", "</s>", "", "x" * 3000, "a b"]],
        lambda v: v.vectors_vocab,
        lambda v: np.concatenate(v.buckets_word),
        lambda v: v.similarity("landlord", "landlady"),
        lambda v: v.get_sentence_vector(["landlord", "the"]),
        lambda v: [cosine for _, cosine in v.most_similar("landlord", topn=3)],
    ):
        assert np.allclose(call(ours), call(theirs), atol=1e-5)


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
    assert (
        isinstance(Word2Vec.load("model"), FastText)
        and KeyedVectors.load("model").wv["t3w77"].any()
    )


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
    with pytest.raises(Fw2vError, match="syn1neg has the shape"):
        model.save("model")
    assert len(kind.load("model").wv) == 121


@needs_gensim
@given(st.text(max_size=12), st.integers(1, 4), st.integers(1, 6))
def test_the_n_gram_functions_are_gensim_s(word, low, high):
    for name, arguments in {
        "compute_ngrams": (word, low, high),
        "compute_ngrams_bytes": (word, low, high),
        "ft_hash_bytes": (word.encode(),),
        "ft_ngram_hashes": (word.replace("\0", ""), low, high, 999),
    }.items():
        inner = gensim.models.fasttext_inner
        theirs = getattr(inner, name, None) or getattr(gensim.models.fasttext, name)
        assert getattr(fasttext, name)(*arguments) == theirs(*arguments), name


def test_a_file_in_another_encoding_has_gensim_s_words_and_vectors():
    path = datapath("cp852_fasttext.bin")
    ours = fasttext.load_facebook_vectors(path, encoding="cp852")
    theirs = gensim.models.fasttext.load_facebook_vectors(path, encoding="cp852")
    assert "který" in ours.key_to_index and ours.index_to_key == theirs.index_to_key
    assert np.allclose(ours.vectors, theirs.vectors, atol=1e-5)


def test_the_parts_of_the_vectors_can_be_set():
    model = FastText(vector_size=4, bucket=70, workers=1, max_n=3)
    model.build_vocab(SENTENCES)
    model.wv.vectors_ngrams[:] = 1
    model.wv.vectors_vocab[0] = 6
    model.wv.adjust_vectors()
    assert model.wv.index_to_key[0][2:] == "w0"  # with four n-grams
    assert model.wv.vectors[0].tolist() == [2] * 4 and model.wv["unseen"].tolist() == [1] * 4
    model.wv.vectors_vocab[0] = 96
    model.train(SENTENCES, epochs=1, start_alpha=1e-6, end_alpha=1e-6)
    assert np.allclose(model.wv.vectors[0], 20, atol=0.01)
    assert np.allclose(model.wv.vectors_ngrams, 1, atol=0.01)


@pytest.mark.parametrize("locked", [["vocab"], ["ngrams"], ["vocab", "ngrams"]])
def test_word_rows_and_n_grams_are_locked_apart(locked):
    model = FastText(SENTENCES, vector_size=4, bucket=500, workers=1, sample=0, epochs=1)
    before = {name: getattr(model.wv, f"vectors_{name}").copy() for name in ("vocab", "ngrams")}
    for name in locked:
        setattr(model.wv, f"vectors_{name}_lockf", np.zeros(len(before[name]), np.float32))
    model.save("model")
    model = FastText.load("model")
    model.train(SENTENCES, epochs=1)
    for name, rows in before.items():
        is_unchanged = np.allclose(getattr(model.wv, f"vectors_{name}"), rows, atol=1e-4)
        assert is_unchanged == (name in locked)
