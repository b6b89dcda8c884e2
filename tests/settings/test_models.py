"""Presets, and the flags that they set."""

import json
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_questions

import fw2v as library
from fw2v.settings.models import PRESETS
from fw2v.settings.rules import flag, typed
from fw2v.vectors.word_vectors import load_vectors


def spelt(preset):
    return " ".join(f"{flag(name)} {typed(name, v)}" for name, v in PRESETS[preset].items())


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_the_flags_that_help_and_the_report_show(fw2v, corpus, preset):
    line = "train -train corpus.txt -size 16 -threads 1"
    fw2v(f"{line} -preset {preset} -output named -report report")
    fw2v(f"{line} {spelt(preset)} -output spelt")
    library.train(corpus, size=16, threads=1, preset=preset, output="called")
    assert len({Path(name).read_bytes() for name in ("named", "spelt", "called")}) == 1
    assert spelt(preset).replace(" ", "") in "".join(fw2v("train --help").out.split())
    reported = json.loads(Path("report").read_text())["settings"]
    assert reported["preset"] == preset
    assert all(reported[flag(name)[1:]] == value for name, value in PRESETS[preset].items())


def test_given_flags_win_even_at_their_defaults(fw2v, corpus):
    given = "-iter 5 -sigma2 off -shuffle-lines 0"
    fw2v(f"train -train corpus.txt -size 8 {given} -preset best -report report")
    reported = json.loads(Path("report").read_text())["settings"]
    assert [reported[name] for name in ("iter", "sigma2", "shuffle-lines")] == [5, None, 0]
    assert reported["negative"] == PRESETS["best"]["negative"]


def test_a_sweep_takes_presets(fw2v, corpus):
    Path("questions").write_text(topic_questions())
    line = "sweep -train corpus.txt -questions questions -dir runs -size 8 -preset none,fast"
    assert fw2v(line).status == 0
    runs = map(json.loads, Path("runs/results.jsonl").read_text().splitlines())
    assert [run["settings"]["iter"] for run in runs] == [5, PRESETS["fast"]["iter"]]


def test_add_context_writes_the_sum_of_both_matrices(trained, corpus):
    trained("-train corpus.txt -binary 1 -save-context outputs")
    expected = load_vectors("result.txt").matrix + load_vectors("outputs").matrix
    trained("-train corpus.txt -binary 1 -add-context 1")
    assert np.array_equal(load_vectors("result.txt").matrix, expected)


@pytest.mark.parametrize("flags", ["-hs 1 -negative 0", "-freeze 1 -init corpus.txt"])
def test_add_context_is_refused_where_it_cannot_work(fw2v, corpus, flags):
    outcome = fw2v(f"train -train corpus.txt -add-context 1 {flags}")
    assert outcome.status == 2 and "-add-context 0" in outcome.err
