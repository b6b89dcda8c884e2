import doctest
import inspect
import json
import os
import pydoc
import shutil
from pathlib import Path

import numpy as np
import pytest
from data.sample_data import datapath

import fw2v as api


def test_training_gives_the_command_s_vectors_and_writes_nothing(trained, corpus):
    seen = []
    vectors = api.train(
        corpus, size=16, iter=2, threads=1, cbow=True, sigma2=10, progress=seen.append
    )
    assert os.listdir() == ["corpus.txt"] and seen[-1].words == seen[-1].total == 36_000
    vectors.save(Path("saved"))
    assert Path("saved").read_bytes() == trained("-train corpus.txt -cbow 1 -sigma2 10")
    assert np.allclose(api.load("saved")["t0w0"], vectors["t0w0"], atol=1e-6)
    assert "t0w0" in vectors and "nothing" not in vectors and len(api.load("saved", limit=7)) == 7


def test_scores_are_the_commands(fw2v):
    model, questions, pairs = map(
        datapath, ["euclidean_vectors.bin", "questions-words.txt", "simlex999.txt"]
    )
    vectors = api.load(model)
    printed = json.loads(
        fw2v("eval-analogy -format json -method mul", model, "-questions", questions).out
    )
    result = api.evaluate_analogies(vectors, questions, method="mul")
    assert [result.correct, result.accuracy] == [printed["correct"], printed["accuracy"]]
    printed = json.loads(
        fw2v("eval-similarity -format json -restrict 900", model, "-pairs", pairs).out
    )
    assert api.evaluate_similarity(vectors, pairs, restrict=900).spearman == printed["spearman"]


def test_faults_raise_the_public_errors(corpus):
    for flags in ({"size": 0}, {"windw": 5}, {"sigma2": "wide"}):
        with pytest.raises(api.SettingError):
            api.train(corpus, **flags)
    with pytest.raises(api.Fw2vError, match="missing"):
        api.load("missing")
    with pytest.raises(api.UnknownWordError) as unknown:
        api.load(datapath("euclidean_vectors.bin")).nearest("goverment")
    assert unknown.value.suggestions[0] == "government"


def test_the_manual_s_example_runs_and_names_the_whole_api():
    manual = Path(__file__).parents[1] / "docs" / "reference" / "python.md"
    for name in ("questions-words.txt", "wordsim353.tsv"):
        shutil.copy(datapath(name), name)
    shutil.copy(datapath("lee_background.cor"), "corpus.txt")
    for page in manual, manual.with_name("gensim.md"):
        failed, attempted = doctest.testfile(str(page), module_relative=False)
        assert attempted and not failed
    assert all(
        hasattr(api, name) and f"`{name}" in manual.read_text("utf-8") for name in api.__all__
    )


def test_help_shows_every_public_name_and_each_functions_parameters():
    assert set(api.__all__) <= set(dir(api))
    manual = pydoc.render_doc(api, renderer=pydoc.plaintext)
    assert "class WordVectors" in manual
    for name in api.__all__:
        function = getattr(api, name)
        if inspect.isfunction(function):
            assert f"    {name}(" in manual
            assert ":return:" in function.__doc__
            for parameter in inspect.signature(function).parameters:
                assert f":param {parameter}:" in function.__doc__


def test_the_flag_that_needs_init_is_named_and_not_one_that_has_its_default():
    with pytest.raises(api.SettingError, match="-init-rate needs -init"):
        api.train([["a", "b"]], freeze=False, init_rate=0.5)
