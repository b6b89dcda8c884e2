from pathlib import Path

import numpy as np
import pytest
from corpora import topic_purity, topic_text
from peer import KeyedVectors

from fw2v.runs.kinds import load_model
from fw2v.vectors.word_vectors import WordVectors

TUNE = "train -train new.txt -size 20 -sample 0 -threads 1 -binary 1 -output tuned"


@pytest.fixture
def earlier(fw2v, corpus):
    """Vectors of six topics; and a new corpus, of three of them, with a new word in each."""
    fw2v("train -train corpus.txt -size 20 -sample 0 -binary 1 -output earlier -checkpoint run")
    Path("new.txt").write_text(topic_text(lines=300, topics=3, seed=1).replace("w3", "wnew"))
    return load_model("earlier")


@pytest.mark.parametrize("source", ["earlier", "run"])
@pytest.mark.parametrize("freeze", [0, 1])
def test_old_words_come_first_and_new_ones_are_learned(fw2v, earlier, source, freeze):
    fw2v(f"{TUNE} -init {source} -freeze {freeze}")
    tuned, text = load_model("tuned"), Path("new.txt").read_text().split()
    new = sorted(("t0wnew", "t1wnew", "t2wnew"), key=lambda word: -text.count(word))
    assert tuned.words == earlier.words + new
    changed = (tuned.matrix[:121] != earlier.matrix).any(axis=1)
    assert changed.tolist() == [word in text and not freeze for word in earlier.words]
    assert topic_purity(tuned) == 1


def test_a_checkpoint_brings_its_output_matrix(fw2v, earlier):
    fw2v("train -train corpus.txt -size 20 -sample 0 -checkpoint run -resume 1 -save-context old")
    fw2v(f"{TUNE} -init run -alpha 1e-12 -save-context new")
    assert np.allclose(load_model("new").matrix[:121], load_model("old").matrix, atol=1e-6)


def test_bare_vectors_stay_fixed_until_the_output_matrix_has_caught_up(fw2v, earlier, monkeypatch):
    from fw2v.engine import resuming

    moved = []

    def compare(path, record, vocabulary, trainer):
        moved.append(not np.array_equal(trainer.matrices["inputs"][:121], earlier.matrix))

    monkeypatch.setattr(resuming, "write_checkpoint", compare)
    fw2v(f"{TUNE} -init earlier -iter 1 -checkpoint other -checkpoint-every 0")
    assert moved == [False] * (len(moved) // 2) + [True] * (len(moved) // 2) and moved


def test_glove_vectors_with_spaces_in_a_word_give_a_file_that_gensim_loads(fw2v, earlier):
    rows = [f"{word} {' '.join(['0.25'] * 20)}\n" for word in ("new york", "t0w0", "new_york")]
    Path("glove").write_text("".join(rows))
    assert "with _ for a space" in fw2v(f"{TUNE} -init glove -save-vocab vocab").err
    tuned = KeyedVectors.load_word2vec_format("tuned", binary=True)
    assert tuned.index_to_key[:4] == ["new_york_", "t0w0", "new_york", "</s>"]
    fw2v("train -train new.txt -read-vocab vocab")


@pytest.mark.parametrize("source", ["earlier", "run"])
def test_another_size_is_an_error_with_both_numbers(fw2v, earlier, source):
    outcome = fw2v(f"{TUNE} -init {source} -size 30", status=1)
    assert "size 20, but -size is 30" in outcome.err


def test_nan_is_refused_by_word_and_the_source_is_never_overwritten(fw2v, earlier):
    Path("bad").write_text("fine 1 2\nbroken nan 1\n")
    assert "The vector of broken" in fw2v(f"{TUNE} -init bad -size 2", status=1).err
    overwriting = TUNE.replace("-output tuned", "-output earlier")
    assert "also an input" in fw2v(f"{overwriting} -init earlier", status=1).err


def test_the_saved_vocabulary_has_a_line_for_every_row(fw2v, earlier):
    fw2v(f"{TUNE} -init earlier -save-vocab vocab")
    theirs = KeyedVectors.load_word2vec_format("tuned", fvocab="vocab", binary=True)
    assert [
        line.split()[0] for line in Path("vocab").read_text().splitlines()
    ] == theirs.index_to_key
    assert theirs.get_vecattr("t5w0", "count") == 0


@pytest.mark.parametrize("model", ["", "-cbow 1", "-hs 1 -negative 0"])
@pytest.mark.parametrize("lengths", [(5, 200), (0.5, 0.01)])
def test_past_the_usual_lengths_the_scale_of_the_vectors_changes_nothing(
    fw2v, earlier, model, lengths
):
    units, results = earlier.unit_vectors(range(len(earlier))), []
    for length in lengths:
        WordVectors(earlier.words, length * units).save("scaled", binary=True)
        fw2v(f"{TUNE} -init scaled -train corpus.txt -iter 1 {model}")
        results.append(load_model("tuned"))
        assert topic_purity(results[-1]) == 1
    first, second = (v.matrix[:121] / length for v, length in zip(results, lengths, strict=True))
    assert np.abs(first - second).max() < 0.02 * np.abs(first - units).max()
