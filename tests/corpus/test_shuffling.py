from collections import Counter

import numpy as np
import pytest
from corpora import spooled, topic_purity, topic_text
from hypothesis import given
from hypothesis import strategies as st

from fw2v.corpus import shuffling
from fw2v.runs.kinds import load_model
from fw2v.types import LINE_END


def shuffled_lines(lines, buffer=shuffling._BUFFER, piece=shuffling._PIECE):
    with pytest.MonkeyPatch.context() as patch, spooled(lines) as source:
        patch.setattr(shuffling, "_BUFFER", buffer)
        patch.setattr(shuffling, "_PIECE", piece)
        with shuffling.with_shuffled_lines(source, 1) as spool:
            ids = spool.read(0, spool.length)
    parts = np.split(ids, 1 + np.flatnonzero(ids == LINE_END))
    return [part[:-1].tolist() for part in parts[:-1]]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=20), st.integers(8, 100))
def test_shuffling_loses_no_token_and_cuts_only_long_lines(lengths, buffer):
    lines = [list(range(100 * k, 100 * k + length)) for k, length in enumerate(lengths)]
    pieces = shuffled_lines(lines, buffer, piece=8)
    assert Counter(np.concatenate(pieces)) == Counter(np.concatenate(lines))
    assert all(len(piece) < 16 and (np.diff(piece) == 1).all() for piece in pieces)
    assert all(line in pieces for line in lines if len(line) < 8)


def test_shuffling_parts_neighbours():
    order = np.array(shuffled_lines([[k] for k in range(1000)])).ravel()
    assert np.median(abs(np.diff(order))) > 200


def test_shuffled_lines_learn_and_resume(trained, stopped, corpus):
    corpus.write_text("".join(sorted(topic_text().splitlines(keepends=True))))
    flags = "-train corpus.txt -sample 0 -iter 4 -shuffle-lines 1"
    unbroken = trained(flags)
    assert topic_purity(load_model("result.txt")) == 1
    assert trained(f"{flags} -shuffle-lines 0") != unbroken
    stopped(f"train -size 16 -threads 1 -checkpoint run {flags}", 70)
    assert trained(f"{flags} -checkpoint run -resume 1") == unbroken
