from pathlib import Path

import numpy as np
import pytest
from corpora import run_process
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

MODEL = datapath("euclidean_vectors.bin")


@pytest.mark.parametrize(
    ("flags", "options"),
    [("out -binary 1", {"binary": True}), ("out.gz", {}), ("out -header 0", {"no_header": True})],
)
def test_convert_writes_what_gensim_loads(fw2v, flags, options):
    theirs = KeyedVectors.load_word2vec_format(MODEL, binary=True)
    assert fw2v("convert", MODEL, *flags.split()).status == 0
    converted = KeyedVectors.load_word2vec_format(flags.split()[0], **options)
    assert converted.index_to_key == theirs.index_to_key
    assert np.allclose(converted.vectors, theirs.vectors, rtol=0, atol=1e-6)
    nearest = fw2v(f"distance {flags.split()[0]} war -top 1").out.split()[-2]
    assert nearest == theirs.most_similar("war")[0][0]


def test_convert_refuses_what_would_lose_data(fw2v):
    Path("in").write_text("a 1 2\n")
    assert fw2v("convert in out -binary 1 -header 0").status == 2
    assert "also an input" in fw2v("convert in in").err
    assert run_process("convert - -", input=b"a b 1 2\n").stdout == b"1 2\na_b 1.000000 2.000000 \n"
