from pathlib import Path

import numpy as np
import pytest
from data import zipf_corpus

import fw2v as api


def test_the_planted_groups_of_the_zipf_corpus_are_found():
    text = b"".join(zipf_corpus.pieces(400_000, seed=1, groups=20, bands=30))
    assert text == b"".join(zipf_corpus.pieces(400_000, seed=1, groups=20, bands=30))
    assert len(text.split()) == 400_000
    assert text.count(b"000w000") == pytest.approx(400_000 * np.log(2) / np.log(601), rel=0.03)
    Path("text").write_bytes(text)
    assert zipf_corpus.recovered(api.train("text", size=32), range(1, 30)) > 0.95
    assert zipf_corpus.recovered(api.train("text", size=32, alpha=1e-9), range(1, 30)) < 0.2
