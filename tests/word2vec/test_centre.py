"""`-center 1` moves every vector alike, and changes nothing that rests on the trained ones."""

from pathlib import Path

import numpy as np
import pytest
from data import sample_data
from peer import gensim

import fw2v as api
from fw2v.compat import Word2Vec

KINDS = [{}, {"add_context": 1}, {"maxn": 5, "bucket": 500}]
FLORET = {"maxn": 5, "bucket": 500, "hash": "floret"}


def pair(corpus, **flags):
    flags |= {"size": 8, "iter": 2, "threads": 1}
    centred = api.train(corpus, center=1, save_model="model", checkpoint="run", **flags)
    return api.train(corpus, **flags), centred


@pytest.mark.parametrize("flags", [*KINDS, FLORET])
def test_the_mean_is_taken_from_every_word_in_a_result_a_model_and_a_checkpoint(corpus, flags):
    plain, centred = pair(corpus, **flags)
    mean = np.average(plain.matrix, axis=0, weights=np.sqrt(plain.counts))
    words = plain.words[1:] + [plain.words[1] + "s"] * ("maxn" in flags)
    for vectors in (centred, api.load("model"), api.load("run")):
        assert vectors[words] == pytest.approx(plain[words] - mean, abs=1e-5)
        assert vectors["</s>"] == pytest.approx(plain["</s>"], abs=1e-5)
        expected = dict(plain.predict(words[-1]))
        assert dict(vectors.predict(words[-1])) == pytest.approx(expected, abs=1e-5)


def test_a_fasttext_file_composes_the_centred_vectors(corpus):
    _, centred = pair(corpus, **KINDS[2])
    centred.save("model.bin", output_format="fasttext")
    theirs = gensim.models.fasttext.load_facebook_vectors("model.bin")
    for word in (centred.words[1], centred.words[1] + "s"):
        assert theirs[word] == pytest.approx(centred[word], abs=1e-5)


@pytest.mark.parametrize("flags", [KINDS[0], KINDS[2]])
@pytest.mark.parametrize("preset", [None, "auto"])
def test_frozen_vectors_stay_where_they_were(corpus, flags, preset):
    _, centred = pair(corpus, **flags)
    Path("more").write_text(f"{centred.words[1]} novel {centred.words[2]}\n" * 50)
    tuned = api.train("more", init="model", freeze=1, threads=1, preset=preset)
    assert tuned[centred.words] == pytest.approx(centred.matrix, abs=1e-4)


def test_it_neither_hides_undertraining_nor_leaves_rare_words_crowding():
    sample_data.main(Path("real"))
    flags = {"size": 32, "threads": 1, "center": 1, "preset": "classic"}
    assert "undertrained" in api.train("real", iter=1, **flags).report["health"]["warnings"]
    centred = api.train("real", iter=10, **flags)

    def rare_neighbours(matrix):
        vectors = api.WordVectors(centred.words, matrix)
        near = [word for common in centred.words[1:300] for word, _ in vectors.nearest(common)]
        return np.mean([centred.counts[centred.row(word)] < 10 for word in near])

    assert rare_neighbours(centred.matrix) < 0.8 * rare_neighbours(centred.inputs)


@pytest.mark.parametrize("flags", [{"center": 1}, {"add_context": 1}, {}])
def test_gensim_s_api_predicts_as_ours_before_and_after_saving(corpus, flags):
    ours = api.train(corpus, size=8, threads=1, save_model="model", **flags)
    Word2Vec.load("model").save("again")
    word, expected = ours.words[1], dict(ours.predict(ours.words[1], top=5))
    assert dict(api.load("again").predict(word, top=5)) == pytest.approx(expected, abs=1e-6)
    for name in "model", "again":
        model = Word2Vec.load(name)
        found = dict(model.predict_output_word([word], topn=6))
        assert {other: found[other] for other in expected} == pytest.approx(expected, abs=1e-6)
        assert np.array_equal(model.wv.vectors, ours.matrix)
    model.train([[word, ours.words[2]]], epochs=1, start_alpha=1e-9, end_alpha=1e-9)
    assert np.allclose(model.wv.vectors, ours.record.matrices.get("inputs", ours.matrix), atol=1e-6)
