"""`-preset auto`: its rule, and how it goes with the other flags."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from corpora import topic_questions
from data import sample_data
from data.planted import Shape
from data.sample_data import datapath

import fw2v as api
from fw2v.settings.models import TrainSettings
from fw2v.sgd.windows import keep_thresholds
from fw2v.word2vec import auto

RUN = "train -train corpus.txt -size 8 -threads 1"
SIZES = [round(10 ** (power / 8)) for power in range(8, 89)]


def chosen_for(tokens, words=1000, **flags):
    settings = TrainSettings.declare({"preset": "auto"} | flags)
    return auto.choose(settings, tokens, np.ones(words, np.int64))


def report():
    return json.loads(Path("report").read_text())


def spelt(chosen):
    return " ".join(f"-{name} {value}".removesuffix(".0") for name, value in chosen.items())


@pytest.mark.parametrize("flags", ["", "-maxn 5", "-cbow 1"])
def test_it_is_the_flags_that_it_prints_and_reports(fw2v, corpus, flags):
    said = fw2v(f"{RUN} {flags} -preset auto -output auto -report report").err
    chosen = report()["chosen"]
    assert f"-preset auto chose {spelt(chosen)}\n" in said
    assert chosen.items() <= report()["settings"].items()
    assert len(report()["loss_per_epoch"]) == chosen["iter"] and chosen["window"] > 5
    fw2v(f"{RUN} {flags} {spelt(chosen)} -output spelt")
    assert Path("auto").read_bytes() == Path("spelt").read_bytes()


def test_given_flags_win_even_at_their_defaults(corpus):
    given = {"iter": 5, "sigma2": None, "center": 0, "negative": 0, "hs": 1}
    found = api.train(corpus, preset="auto", size=8, alpha="auto", **given).report
    assert given.items() <= found["settings"].items()
    assert not given.keys() & found["chosen"].keys() and "alpha" in found["chosen"]


def test_later_choices_follow_the_flags_that_are_given():
    usual = chosen_for(10**6)
    assert chosen_for(10**6, iter=3)["alpha"] > usual["alpha"]
    assert chosen_for(10**6, window=1000)["sigma2"] > 10**5
    assert chosen_for(10**6, cbow=1)["alpha"] > 1.5 * usual["alpha"]
    assert chosen_for(10**6, min_alpha=0.025)["alpha"] >= 0.025


@pytest.mark.parametrize("flags", [{}, {"maxn": 6}])
def test_the_rule_is_smooth_and_valid_at_every_size(flags):
    choices = [chosen_for(tokens, min(tokens, 10**5), **flags) for tokens in SIZES]
    for smaller, larger in pairwise(choices):
        assert 0.65 * smaller["iter"] <= larger["iter"] <= smaller["iter"]
        assert 0 <= smaller["window"] - larger["window"] <= 1
    for chosen in choices:
        assert chosen.keys() == set(TrainSettings.declare({"preset": "auto"}).undecided())
        assert 3 <= TrainSettings(**chosen).iter <= 200


@pytest.mark.parametrize("words", [2, 30, 1000, 100_000])
def test_words_of_equal_frequency_are_never_thinned(words):
    counts = np.full(words, 50)
    kept = keep_thresholds(counts, chosen_for(50 * words, words)["sample"])
    assert (kept == keep_thresholds(counts, 0)).all()


def test_a_run_resumes_with_its_own_choices_whatever_the_rule_is_now(
    fw2v, corpus, stopped, monkeypatch
):
    line = f"{RUN} -preset auto"
    fw2v(f"{line} -output whole")
    stopped(f"{line} -checkpoint run", 3)
    monkeypatch.setattr(auto, "choose", lambda *_: {"iter": 1})
    resumed = f"{line} -checkpoint run -resume 1 -output resumed"
    assert "-iter was" in fw2v(f"{resumed} -iter 2").err
    assert fw2v(resumed).status == 0
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()


def test_it_does_not_adopt_the_checkpoint_of_a_plain_run(fw2v, corpus, stopped):
    stopped(f"{RUN} -checkpoint run", 2)
    outcome = fw2v(f"{RUN} -checkpoint run -resume 1 -preset auto")
    assert outcome.status == 1 and "-preset was none and is now auto" in outcome.err


def test_a_sweep_records_its_choices_and_finds_them_again(fw2v, corpus):
    Path("questions").write_text(topic_questions())
    line = "sweep -train corpus.txt -questions questions -dir runs -size 8 -preset none,auto"
    assert fw2v(line).status == 0
    plain, chosen = map(json.loads, Path("runs/results.jsonl").read_text().splitlines())
    assert chosen["settings"]["iter"] == chosen["chosen"]["iter"] == len(chosen["loss_per_epoch"])
    assert plain["settings"]["iter"] == 5 and "chosen" not in plain
    assert "2 of 2 run(s) are already done" in fw2v(line).err
    assert fw2v(f"{line} -iter 5 -plan 1").out.split()[0] == "done"
    assert fw2v(f"{line} -iter 5 -plan 1").out.count("new ") == 1


def test_it_gains_much_on_a_little_real_text():
    sample_data.main(Path("real"))
    Path("little").write_text(
        " ".join(Path("real").read_text("utf-8").split(" ")[:150_000]), "utf-8"
    )

    def wordsim(**flags):
        vectors = api.train("little", size=32, threads=1, **flags)
        return api.evaluate_similarity(vectors, datapath("wordsim353.tsv")).spearman

    assert wordsim(preset="auto") > wordsim() + 0.2


@pytest.mark.parametrize(
    "shape",
    [Shape(words=30, tokens=18_000, line=6, skew=0, own=0.6), Shape(words=300, tokens=30_000)],
)
def test_it_is_no_worse_than_the_defaults_on_a_small_vocabulary(shape):
    Path("items").write_text(shape.text())
    plain, chosen = (api.train("items", size=32, threads=1, preset=p) for p in (None, "auto"))
    assert shape.right_neighbours(chosen) >= max(shape.right_neighbours(plain), 70)
    assert not chosen.report["health"]["warnings"]
