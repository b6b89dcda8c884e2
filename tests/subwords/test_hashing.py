import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from peer import gensim, needs_gensim

from fw2v.subwords.hashing import Spellings, hashes_of
from fw2v.subwords.scheme import Scheme

WORDS = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))


@needs_gensim
@given(WORDS, st.integers(1, 4), st.integers(0, 4))
def test_the_hashes_are_gensim_s(words, minn, more):
    values, starts = hashes_of(Spellings.of(words), Scheme(minn, minn + more, 1, 0))
    theirs = [
        gensim.models.fasttext.ft_ngram_hashes(word, minn, minn + more, 2**32) for word in words
    ]
    assert [of_word.tolist() for of_word in np.split(values, starts[1:])[:-1]] == theirs


def test_max_starts_leaves_out_later_n_grams_and_a_sentence_end_has_none():
    _, starts = hashes_of(Spellings.of(["é" * 500, "</s>", "ab"]), Scheme(3, 6, 1, 0), 40)
    assert np.diff(starts).tolist() == [160, 0, len(reference.ngrams("ab", 3, 6))]


@pytest.mark.parametrize(
    ("word", "hashes"),
    [
        ("a", [2851496305, 347028722, 180717636, 2112338578]),
        ("fourteen_bytes", [1406546797, 336405535, 4184445326, 3058526847]),
        ("достопримечательность", [2421845937, 1039846883, 1147188814, 2095424466]),
    ],
)
def test_floret_s_hashes_are_those_that_spacy_gave(word, hashes):
    assert hashes_of(Spellings.of([word]), Scheme(1, 1, 1, 4)).values[:4].tolist() == hashes
