"""Flags of the models that change what is written or shuffled."""

import numpy as np
import pytest

from fw2v.runs.kinds import load_model


def test_add_context_writes_the_sum_of_both_matrices(trained, corpus):
    trained("-train corpus.txt -binary 1 -save-context outputs")
    expected = load_model("result.txt").matrix + load_model("outputs").matrix
    trained("-train corpus.txt -binary 1 -add-context 1")
    assert np.array_equal(load_model("result.txt").matrix, expected)


@pytest.mark.parametrize("flags", ["-hs 1 -negative 0", "-freeze 1 -init corpus.txt"])
def test_add_context_is_refused_where_it_cannot_work(fw2v, corpus, flags):
    outcome = fw2v(f"train -train corpus.txt -add-context 1 {flags}", status=2)
    assert "-add-context 0" in outcome.err
