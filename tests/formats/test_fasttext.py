import gzip
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath
from peer import gensim
from systems import limiting

import fw2v as api

SAMPLES = ["crime-and-punishment", "toy-model", "lee_fasttext_new", "lee_fasttext"]
TOY = Path(datapath("toy-model.bin")).read_bytes()


@pytest.mark.parametrize("name", [*SAMPLES, "non_ascii_fasttext"])
def test_every_version_gives_gensim_s_vectors(name):
    ours, theirs = (
        load(datapath(f"{name}.bin"))
        for load in (api.load, gensim.models.fasttext.load_facebook_vectors)
    )
    known = [word for word in theirs.index_to_key if word != "</s>"]
    asked = known + [f"é{word}s" for word in known if len(word) > 6]
    assert ours.words == theirs.index_to_key
    assert np.allclose(ours[asked], theirs[asked], atol=1e-6)
    assert np.array_equal(ours[known], ours.matrix[list(map(ours.row, known))])


@pytest.mark.parametrize(
    "name", ["crime-and-punishment", "lee_fasttext", "pang_lee_polarity_fasttext"]
)
def test_and_those_that_fasttext_wrote_as_text(name):
    ours, theirs = (api.load(datapath(f"{name}.{ending}")) for ending in ("bin", "vec"))
    assert ours.words[:50] == theirs.words[:50] and len(ours) == len(theirs)
    assert np.allclose(ours.matrix, theirs.matrix, atol=1e-4)


def test_words_in_another_encoding_are_said(fw2v):
    assert "not valid UTF-8" in fw2v("info", datapath("cp852_fasttext.bin")).err


def test_it_serves_queries_and_further_training(fw2v):
    Path("model.gz").write_bytes(gzip.compress(Path(datapath("lee_fasttext_new.bin")).read_bytes()))
    theirs = api.load("model.gz")
    assert "composed from its n-grams" in fw2v("distance model.gz goverment").out
    assert np.allclose(
        theirs.embed(["goverment the"])[0], theirs[["goverment", "the"]].mean(axis=0)
    )
    fw2v("predict model.gz the")
    Path("new.txt").write_text("the goverments of the nights\n" * 200)
    frozen = api.train("new.txt", init="model.gz", freeze=True, sample=0)
    assert np.allclose(frozen.matrix[: len(theirs)], theirs.matrix, atol=1e-5)
    assert "goverments" in frozen and np.allclose(frozen["nigt"], theirs["nigt"], atol=1e-6)


@pytest.mark.parametrize("flags", [{"maxn": 5, "minn": 1}, {"maxn": 6, "add_context": True}, {}])
def test_gensim_finds_our_vectors_in_what_we_write(flags):
    words = ["walking", "walked", "ходить", "歩いて", "😀😀", "x" * 100, "a"]
    lines = np.random.default_rng(0).choice(words, (300, 6))
    ours = api.train(
        lines, size=9, sample=0, threads=1, **flags, **({"bucket": 5000} if flags else {})
    )
    ours.save("model.bin", output_format="fasttext")
    asked = words + ["walks", "ходил", "歩いた", "😀😀😀"] * bool(flags)
    for theirs in gensim.models.fasttext.load_facebook_model("model.bin").wv, api.load("model.bin"):
        assert np.allclose(theirs[asked], ours[asked], rtol=0, atol=1e-5)


def _changed(at, form, *values):
    return TOY[:at] + struct.pack(form, *values) + TOY[at + struct.calcsize(form) :]


def _input_matrix():
    return TOY.index(struct.pack("<2q", 22 + 100, 5))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: TOY[:-1], "cut short"),
        (lambda: TOY[:200], "cut short"),
        (lambda: _changed(4, "<i", 13), "version 13"),
        (lambda: _changed(64, "<2i", 2**31 - 1, 2**31 - 1), "promises too much"),
        (lambda: _changed(_input_matrix(), "<q", 2**60), "promises too much"),
        (lambda: _changed(_input_matrix() - 1, "?", True), "does not fit"),
        (lambda: TOY[:52] + struct.pack("<2i", 2, 2) + TOY[52:], "floret's .bin"),
        (lambda: b"5 2 3 6 2 2166136261 < >\n0 0.5 0.5\n", "a floret table"),
    ],
)
def test_what_cannot_be_read_is_named(fw2v, content, message):
    Path("file").write_bytes(content())
    outcome = fw2v("distance file the", status=1)
    assert message in outcome.err


DAMAGING = """
import sys, numpy as np, fw2v
rng, content, opened = np.random.default_rng(0), open(sys.argv[1], "rb").read(), 0
for number in range(1500):
    changed = np.frombuffer(content, np.uint8).copy()
    at = rng.integers(92 if number % 3 else 600)
    changed[at : at + 4] = rng.choice([0, 1, 127, 255, rng.integers(256)], 4)
    changed.tofile(str(number))
    try:
        vectors = fw2v.load(str(number))
        vectors.nearest(vectors.words[0]), vectors.has_vector("thee") and vectors["thee"]
        opened += 1
    except fw2v.Fw2vError:
        pass
assert 100 < opened < 1400
"""


def test_a_damaged_header_is_refused_or_harmless_in_little_memory():
    cap = limiting("AS", 3 << 30) if sys.platform == "linux" else None
    command = [sys.executable, "-c", DAMAGING, datapath("toy-model.bin")]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("flags", ["", "-center 1", "-add-context 1"])
def test_the_file_predicts_as_its_model_does_or_not_at_all(fw2v, corpus, flags):
    fw2v(f"train -train corpus.txt -size 8 -maxn 4 -bucket 500 -save-model model {flags}")
    fw2v("convert model model.bin -output-format fasttext")
    model, exported = api.load("model"), api.load("model.bin")
    assert np.allclose(exported.matrix, model.matrix, atol=1e-5)
    assert "</s>" not in dict(exported.nearest("t1w1", top=999))
    if flags:
        assert "without output vectors" in fw2v("predict model.bin t1w1", status=1).err
    else:
        assert dict(exported.predict("t1w1")) == pytest.approx(dict(model.predict("t1w1")), 1e-3)
