"""`embed` takes a short way for a list of a few texts, and the usual one for an iterator."""

import itertools

import numpy as np
import pytest

import fw2v as api
from fw2v.vectors import word_vectors

PARTS = "the cat", "The Cat,", "new york", "<b>cat</b>", "</s>", "__label__a", "café", "cafe\u0301"
PARTS += "zebra zebra zebra", "cat\nthe", "cat\0the", "\ufeffcat", "", "7.0", "the\u00a0cat"


@pytest.mark.parametrize(
    "flags", [{"tokenize": "none"}, {"tokenize": "words", "lowercase": True}, {"maxn": 3}]
)
def test_both_ways_give_the_same_vectors_and_messages(flags, caplog, monkeypatch):
    model = api.train(texts=["the cat café new york 7 Cat, b"] * 50, size=5, sample=0, **flags)
    short_way = word_vectors.plain_means
    taken = []
    monkeypatch.setattr(
        word_vectors, "plain_means", lambda *given: taken.append(short_way(*given)) or taken[-1]
    )
    for parts in itertools.combinations(PARTS, 2):
        texts = [" ".join(parts), "the cat"]
        outcomes = []
        for given in texts, iter(texts):
            caplog.clear()
            outcomes.append((model.embed(given), caplog.messages))
        (first, first_messages), (second, second_messages) = outcomes
        assert np.allclose(first, second, atol=1e-7) and first_messages == second_messages, parts
    assert sum(means is not None for means in taken) > 10
