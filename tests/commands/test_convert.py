from pathlib import Path

import numpy as np
import pytest
from corpora import run_process
from data.sample_data import datapath
from peer import KeyedVectors

from fw2v import WordVectors

MODEL = datapath("euclidean_vectors.bin")


@pytest.mark.parametrize(
    ("flags", "options"),
    [("out -binary 1", {"binary": True}), ("out.gz", {}), ("out -header 0", {"no_header": True})],
)
def test_convert_writes_what_gensim_loads(fw2v, flags, options):
    theirs = KeyedVectors.load_word2vec_format(MODEL, binary=True)
    fw2v("convert", MODEL, *flags.split())
    converted = KeyedVectors.load_word2vec_format(flags.split()[0], **options)
    assert converted.index_to_key == theirs.index_to_key
    assert np.allclose(converted.vectors, theirs.vectors, rtol=0, atol=1e-6)
    nearest = fw2v(f"distance {flags.split()[0]} war -top 1").out.split()[-2]
    assert nearest == theirs.most_similar("war")[0][0]


def test_convert_refuses_what_would_lose_data(fw2v):
    Path("in").write_text("a 1 2\n")
    fw2v("convert in out -binary 1 -header 0", status=2)
    assert "also an input" in fw2v("convert in in", status=1).err
    assert run_process("convert - -", input=b"a b 1 2\n").stdout == b"1 2\na_b 1.000000 2.000000 \n"


def test_numpy_and_the_projector_get_a_line_for_every_row(fw2v):
    words, matrix = ["a b", "\xa0", "é", "cut"], np.float32([[1, -2], [0.5, 0], [3, 4], [5, 6]])
    WordVectors(words, matrix).save("model", output_format="model")
    for line in ("out.npy -output-format npy", "folder -output-format projector"):
        fw2v(f"convert model {line} -restrict 3")
    assert np.array_equal(np.load("out.npy"), matrix[:3])
    assert Path("out.npy.words.txt").read_text("utf-8") == "a b\n\xa0\né\n"
    assert np.array_equal(np.loadtxt("folder/vectors.tsv", delimiter="\t"), matrix[:3])
    assert Path("folder/metadata.tsv").read_text("utf-8") == "a b\n'\\xa0'\né\n"
    for line in ("- -output-format npy", "out -output-format npy -binary 1"):
        fw2v(f"convert model {line}", status=2)
    fw2v("convert out.npy.words.txt out.npy -output-format npy", status=1)
    fw2v("convert model out.npy -output-format projector", status=1)
