"""A loaded model is a copy of its file, unless that is very large or the user asks."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from peer import gensim, needs_gensim
from systems import not_on_windows

import fw2v as api
from fw2v import compat
from fw2v.system import pages


def zeroed(path):
    with open(path, "r+b") as stream:
        stream.write(bytes(os.path.getsize(path)))


def emptied(path):
    os.truncate(path, 0)


def assert_outlives_its_files(harm):
    """The model is first asked after the harm, so that no cache of its own can hide a change."""
    shutil.copytree("live", "kept")
    model = api.load("live/model")
    keyed = compat.KeyedVectors.load("live/model")
    for path in Path("live").iterdir():
        harm(path)
    sound = api.load("kept/model")
    assert sound.matrix.any()
    assert np.array_equal(model.matrix, sound.matrix)
    assert np.array_equal(keyed.vectors, compat.KeyedVectors.load("kept/model").vectors)
    assert np.array_equal(model.embed(["t1w1 t1w1x"]), sound.embed(["t1w1 t1w1x"]))


@pytest.mark.parametrize("harm", [zeroed, emptied])
@pytest.mark.parametrize("output_format", ["model", "fasttext", "binary", "text"])
def test_a_model_keeps_its_answers_when_its_file_changes(corpus, output_format, harm):
    os.mkdir("live")
    trained = api.train(corpus, size=8, iter=1, maxn=3, bucket=500, threads=1)
    trained.save("live/model", output_format=output_format)
    assert_outlives_its_files(harm)


@needs_gensim
@pytest.mark.parametrize("harm", [zeroed, emptied])
@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_a_model_of_gensim_outlives_its_side_files(corpus, kind, harm):
    os.mkdir("live")
    sentences = [line.split() for line in corpus.read_text().splitlines()]
    options = {"bucket": 500} if kind == "FastText" else {}
    theirs = getattr(gensim.models, kind)(sentences, vector_size=8, epochs=1, workers=1, **options)
    theirs.save("live/model", sep_limit=1)
    assert list(Path("live").glob("*.npy"))
    assert_outlives_its_files(harm)


@not_on_windows("promise that a write shows in a mapping")
@pytest.mark.parametrize("is_large", [False, True])
def test_a_file_is_mapped_if_it_is_very_large_or_on_request(monkeypatch, is_large):
    api.WordVectors(["a", "b"], np.ones((2, 3))).save("model.fw2v")
    with monkeypatch.context() as patch:
        if is_large:
            patch.setattr(pages, "_MOST_COPIED", os.path.getsize("model.fw2v") - 1)
        shared = api.load("model.fw2v", mmap=not is_large)
    copied = api.load("model.fw2v")
    zeroed("model.fw2v")
    assert not shared.matrix.any()
    assert copied.matrix.all()


def test_a_file_that_shrinks_while_it_is_read_is_refused(monkeypatch):
    Path("file").write_bytes(b"content")
    zero_pages = pages.zero_pages
    monkeypatch.setattr(pages, "zero_pages", lambda size, _: emptied("file") or zero_pages(size))
    with open("file", "rb") as stream, pytest.raises(api.Fw2vError, match="changed while"):
        pages.mapped(stream)
