import pytest
from hypothesis import given
from hypothesis import strategies as st

import fw2v as api
from fw2v.vectors.arithmetic import signed_terms


@pytest.mark.parametrize(
    "query", ["tea - old + new", "tea -old new", "Tea − Old + NEW", "-old tea +new"]
)
def test_a_minus_subtracts(fw2v, raw_model, query):
    expected = raw_model.nearest("tea", "new", minus="old", top=3)
    assert raw_model.nearest(query, top=3) == expected
    for words in ([query], query.split()):
        listed = fw2v("distance model -top 3 -format tsv --", *words).out.splitlines()
        assert [line.split("\t")[1] for line in listed] == [word for word, _ in expected]


def test_a_phrase_is_subtracted_whole_and_a_hyphen_is_no_minus(raw_model):
    assert raw_model.terms_in(["tea - New York"]) == (["tea"], ["new_york"])
    assert raw_model.terms_in(["old-tea"]) == (["old", "tea"], [])


@pytest.mark.parametrize(
    "line",
    [
        "distance model tea - good old",
        "distance model -- -tea",
        "predict model tea - old",
        "word-analogy model -- tea -old new",
    ],
)
def test_a_minus_that_cannot_be_honoured_is_refused(fw2v, raw_model, line):
    outcome = fw2v(line, status=2)
    assert "subtract" in outcome.err


def test_words_of_the_vocabulary_keep_their_dashes():
    vectors = api.WordVectors(["a", "-5", "5", "-", "a_-_b"], [[1, k] for k in range(5)])
    assert vectors.terms_in(["a -5", "-a", "-"]) == (["a", "-5", "-"], ["a"])
    assert vectors.terms_in(["a - b"]) == (["a - b"], [])
    with pytest.raises(api.SettingError, match="could also be a minus"):
        vectors.terms_in(["a", "-", "5"])
    with pytest.raises(api.UnknownWordError):
        vectors.nearest("-a")


@given(st.lists(st.tuples(st.sampled_from(["+ ", "- ", "-"]), st.sampled_from("abc"))))
def test_every_word_gets_its_sign(terms):
    added, subtracted = signed_terms([" ".join(["x", *map("".join, terms)])], str.isalpha)
    assert subtracted == [word for sign, word in terms if "-" in sign]
    positive = [word for sign, word in terms if "+" in sign]
    assert " ".join(added).replace("+", "").split() == ["x", *positive]


def test_an_en_dash_subtracts():
    assert signed_terms(["cat \N{EN DASH} dog"], str.isalpha) == (["cat"], ["dog"])


@pytest.mark.parametrize("query", ["cat+dog-cow", "cat-dog+cow", "cat- dog", "cat - (dog + cow)"])
def test_signs_that_tokenizing_would_drop_are_refused(query):
    with pytest.raises(api.SettingError, match="unclear"):
        signed_terms([query], str.isalpha)
