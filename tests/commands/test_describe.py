import json
from pathlib import Path

import pytest
from corpora import run_process
from data.sample_data import datapath

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def described(fw2v):
    def run(path):
        assert fw2v("info", path).out.startswith("kind ")
        return json.loads(fw2v("info -format json", path).out)

    return run


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        (datapath("euclidean_vectors.bin"), {"format": "binary", "words": 2747, "size": 10}),
        (datapath("lee_fasttext.vec"), {"format": "text", "words": 1762}),
        (datapath("test_glove.txt"), {"format": "glove", "size": 50}),
        (datapath("questions-words.txt"), {"questions": 19_544}),
        (datapath("wordsim353.tsv"), {"pairs": 353}),
        (datapath("lee_background.cor"), {"kind": "text", "lines": 300}),
        (RELEASED / "checkpoint-1-glove", {"kind": "checkpoint", "finished": False, "size": 5}),
        (RELEASED / "language-model-1", {"kind": "language model", "verified": True}),
        (RELEASED / "sweep-folder-1", {"kind": "sweep"}),
    ],
)
def test_files_from_elsewhere(described, path, facts):
    assert described(path).items() >= facts.items()


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        ("\ufeffa 5\r\nb 3\r\n", {"kind": "vocabulary", "words": 2}),
        ("2 1\na 5.0\nb 3.0\n", {"kind": "vectors", "size": 1}),
        ("12 15 99\n7 8 9\n", {"kind": "text", "tokens": 6}),
        ("# fw2v phrases, version 1\nnew york\n", {"phrases": 1}),
        ('{"id": 1, "text": "a b"}\n', {"columns": ["id", "text"]}),
    ],
)
def test_files_that_look_alike(described, content, facts):
    Path("file").write_bytes(content.encode())
    assert described("file").items() >= facts.items()


def test_what_a_run_writes(fw2v, described, raw_model):
    facts = described("model")
    assert (facts["kind"], facts["words"], facts["settings"]["tokenize"]) == ("model", 10, "words")
    fw2v("train -train raw.txt -report report")
    assert described("report")["corpus"]["lines"] == 180
    assert b"model" in run_process("info -", input=Path("model").read_bytes()).stdout


def test_a_faulty_file_is_an_error_and_not_a_corpus(fw2v):
    Path("cut").write_text("3 2\na 1.0 2.0\n")
    assert "promises 3 rows" in fw2v("info cut", status=1).err
    assert "gensim model" in fw2v("info", datapath("word2vec_3.3")).out


def test_only_a_number_loses_its_point_and_zero(fw2v):
    Path("table.csv").write_text("v1.0\n" + "a b c\n" * 20)
    fw2v("train -train table.csv -field v1.0 -sigma2 4.0 -size 4 -iter 1 -save-model model")
    printed = fw2v("info model").out.split()
    assert printed[printed.index("-field") + 1] == "v1.0"
    assert printed[printed.index("-sigma2") + 1] == "4"
