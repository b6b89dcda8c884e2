"""Each method beside gensim's, on the same vectors."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from peer import KeyedVectors as Theirs

from fw2v import Fw2vError
from fw2v.compat import KeyedVectors

MODEL = datapath("euclidean_vectors.bin")
VECTOR = np.arange(10, dtype=np.float32) - 4
WORDS = ["war", "government", "peace", "river"]


def both(**options):
    return [
        kind.load_word2vec_format(MODEL, binary=True, **options) for kind in (KeyedVectors, Theirs)
    ]


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert_alike(sorted(ours.items()), sorted(theirs.items()))
    elif isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple)
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_alike(our_item, their_item)
    elif isinstance(theirs, str | bool | None):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, 1e-4, 1e-5)


@pytest.mark.parametrize(
    "call",
    [
        "len(v), v.vector_size, v.index_to_key, v.key_to_index, v.vectors, str(v)",
        "'war' in v, 'wart' in v, 5 in v, v.get_index('war'), v.get_index('wart', -5)",
        "v['war'], v[3], v[WORDS], v.get_vector('war', norm=True), v.get_normed_vectors()",
        "v.get_vecattr('war', 'count'), v.set_vecattr('war', 'x', 2.5), v.get_vecattr('war', 'x')",
        "v.most_similar('war'), v.most_similar(['war', 'peace'], ['river'], topn=3)",
        "v.most_similar([('war', 2), (VECTOR, -0.1)]), v.most_similar(negative='war')",
        "v.most_similar(VECTOR), v.most_similar('war', topn=None), v.most_similar('war', topn=0)",
        "v.most_similar('war', restrict_vocab=50)",
        "v.most_similar('war', clip_start=9, clip_end=900)",
        "v.most_similar_cosmul(['war', 'peace'], ['river']), v.most_similar_cosmul('war')",
        "v.similar_by_word('war'), v.similar_by_key('war', 2), v.similar_by_vector(VECTOR)",
        "v.similarity('war', 'peace'), v.distance('war', 'peace'), v.n_similarity(WORDS, ['the'])",
        "v.distances('war'), v.distances(VECTOR, WORDS), v.cosine_similarities(VECTOR, v[WORDS])",
        "v.closer_than('war', 'peace'), v.rank('war', 'peace')",
        "v.most_similar_to_given('the', WORDS), v.relative_cosine_similarity('war', 'peace')",
        "v.doesnt_match([*WORDS, 'wart']), v.rank_by_centrality(WORDS)",
        "v.get_mean_vector([*WORDS, 'wart']), v.get_mean_vector(WORDS, [1, -2, 3, 4], False, True)",
        "v.add_vectors(['war', 'wart'], [VECTOR] * 2), v['war'], v.most_similar('wart')",
        "v.__setitem__('war', VECTOR), v.most_similar('war'), v.unit_normalize_all(), v.vectors",
        "v.vectors_for_all(['peace', 'wart', 'war', 'peace']).vectors",
        "v.evaluate_word_analogies(datapath('questions-words.txt'), restrict_vocab=900)",
        "v.evaluate_word_pairs(datapath('wordsim353.tsv'))",
    ],
)
def test_a_method_answers_as_gensim_s(call):
    assert_alike(*(eval(call, globals(), {"v": vectors}) for vectors in both()))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("v['wart']", KeyError),
        ("v.most_similar('wart')", KeyError),
        ("v.most_similar()", ValueError),
        ("v.n_similarity([], WORDS)", ZeroDivisionError),
        ("v.doesnt_match(['wart'])", ValueError),
    ],
)
def test_a_method_fails_as_gensim_s(call, error):
    for vectors in both(limit=2000):
        with pytest.raises(error):
            eval(call, globals(), {"v": vectors})


def test_the_mover_s_distance_is_that_of_the_best_matching():
    vectors = KeyedVectors(1, count=4)
    for key, place in zip("abcd", (0, 10, 1, 14), strict=True):
        vectors.add_vector(key, [place])
    assert vectors.wmdistance("aabx", "cdd", norm=False) == pytest.approx((1 + 14 + 4) / 3)
    assert vectors.wmdistance("x", "a") == np.inf


def test_files_go_both_ways():
    ours, _ = both(limit=50)
    ours.save_word2vec_format("v", "vocab", binary=True, prefix="x")
    theirs = Theirs.load_word2vec_format("v", "vocab", binary=True)
    assert (
        np.array_equal(theirs.vectors, ours.vectors) and theirs.get_vecattr("xthe", "count") == 50
    )
    ours.add_vectors([7, "7 up"], ours.vectors[:2], {"tag": ["p", "q"]})
    ours.save("model")
    for mmap in (None, "r"):
        loaded = KeyedVectors.load("model", mmap=mmap)
        assert loaded.index_to_key == ours.index_to_key and loaded.get_vecattr(7, "tag") == "p"
        assert loaded.vectors.flags.writeable != bool(mmap)


def test_text_is_written_as_gensim_writes_it():
    matrix = np.array([[3e-7, -4e12], [1 / 3, 2]], np.float32)
    for kind, name in (KeyedVectors, "ours"), (Theirs, "theirs"):
        vectors = kind(2)
        vectors.add_vectors(["oak", "elm"], matrix)
        vectors.save_word2vec_format(name)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert np.array_equal(KeyedVectors.load_word2vec_format("ours").vectors, matrix)


@pytest.mark.parametrize(
    ("flags", "key"),
    [
        ({"unicode_errors": "ignore"}, "caf"),
        ({"unicode_errors": "replace"}, "caf\ufffd"),
        ({"encoding": "latin-1"}, "café"),
    ],
)
def test_words_are_decoded_as_asked_in_both_files(flags, key):
    Path("vectors").write_bytes(b"2 2\ncaf\xe9 1 2\ntea 3 4\n")
    Path("vocab").write_bytes(b"caf\xe9 70\ntea 30\n")
    assert (
        KeyedVectors.load_word2vec_format("vectors", "vocab", **flags).get_vecattr(key, "count")
        == 70
    )


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (None, FileNotFoundError),
        (b"3 1\na 1\nb 2\n", EOFError),
        (b"1 1\n\xe9 1\n", UnicodeDecodeError),
    ],
)
def test_a_bad_file_raises_gensim_s_exception_and_ours(content, error):
    if content:
        Path("vectors").write_bytes(content)
    with pytest.raises(error, match="vectors") as caught:
        KeyedVectors.load_word2vec_format("vectors", binary=False)
    assert isinstance(caught.value, Fw2vError)


def test_adding_one_at_a_time_seldom_copies_and_never_touches_a_copy():
    vectors = KeyedVectors(2)
    moves = 0
    for key in range(3000):
        before = vectors.vectors
        vectors.add_vector(f"w{key}", [key, 1])
        vectors.set_vecattr(f"w{key}", "count", key)
        if not np.shares_memory(before, vectors.vectors):
            moves += 1
    assert moves < 50 and vectors.vectors[:, 0].tolist() == list(range(3000))
    assert vectors.expandos["count"].tolist() == list(range(3000))
    twin = copy.deepcopy(vectors)
    vectors.add_vector("new", [7, 7])
    twin.add_vector("new", [8, 8])
    assert (vectors["new"][0], twin["new"][0]) == (7, 8)


def test_gensim_is_never_imported():
    program = "import sys, fw2v.compat; sys.exit('gensim' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
