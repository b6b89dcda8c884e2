"""Carrying a model on with `-init`."""

from pathlib import Path

import numpy as np
import pytest
from corpora import topic_purity, topic_text

import fw2v as api

FIRST = "train -train corpus.txt -size 8 -threads 1 -save-model model.fw2v"
UPDATE = "train -train day.txt -threads 1 -init model.fw2v -save-model model.fw2v"
OWN = {"cbow": 1, "window": 3, "negative": 7, "iter": 2, "min-count": 4, "sample": 0.01}


@pytest.fixture(autouse=True)
def _day(corpus):
    Path("day.txt").write_text("t0w0 t1w1 t0w0 t0w1\n" * 20 + "t0w2 0123456789\n" * 2)


@pytest.mark.parametrize("init", ["model.fw2v", "run", "model.bin"])
def test_every_kind_of_model_gives_its_settings(fw2v, init):
    fw2v(
        f"{FIRST} -checkpoint run",
        *(x for name, own in OWN.items() for x in (f"-{name}", str(own))),
    )
    fw2v("convert model.fw2v model.bin -output-format fasttext")
    assert api.train("day.txt", init=init).report["settings"].items() >= OWN.items()
    assert api.train("day.txt", init=init, window=9).report["settings"]["window"] == 9


@pytest.mark.parametrize("flags", ["-hs 1", "-softmax 1", "-alpha 0.01", "-cbow 1", "-preset auto"])
def test_a_flag_overrides_the_settings_that_depend_on_it(fw2v, flags):
    fw2v(FIRST)
    fw2v(f"{UPDATE} {flags}")
    assert api.load("model.fw2v").report["settings"]["alpha-count"] == 0


def test_counts_add_up_and_a_rare_token_is_not_held_as_text(fw2v):
    fw2v(FIRST)
    start = api.load("model.fw2v")
    count = start.counts[start.row("t0w0")]
    for night in range(1, 5):
        with open("day.txt", "a") as day:
            day.write("t1w0 t1w1\n")
        fw2v(UPDATE)
        model = api.load("model.fw2v")
        assert model.counts[model.row("t0w0")] == count + 40 * night
        assert b"0123456789" not in Path("model.fw2v").read_bytes()


@pytest.mark.parametrize("flags", ["", "-cbow 1 -center 1", "-maxn 4", "-hs 1", "-softmax 1"])
def test_absent_words_stay_as_they_were(fw2v, flags):
    fw2v(f"{FIRST} {flags}")
    before = api.load("model.fw2v")
    after = api.train("day.txt", init=before)
    absent = [row for row, word in enumerate(before.words) if word[:2] not in ("t0", "t1")]
    assert np.allclose(after.matrix[absent], before.matrix[absent], atol=1e-6)
    outputs = (own.record.matrices["outputs"][absent] for own in (before, after))
    assert np.array_equal(*outputs) and not np.array_equal(before["t0w0"], after["t0w0"])


def test_small_updates_of_noise_do_not_undo_a_model(fw2v):
    fw2v(FIRST)
    model = forgetful = api.load("model.fw2v")
    for seed in range(5):
        noise = [line.split() for line in topic_text(lines=20, strays=1, seed=seed).splitlines()]
        model = api.train(noise, init=model, threads=1)
        forgetful = api.train(noise, init=forgetful, threads=1, init_rate=1)
    start = api.load("model.fw2v").matrix
    moved, lost = (np.linalg.norm(own.matrix - start) for own in (model, forgetful))
    assert topic_purity(model) > 0.95 and 1.5 * moved < lost


def test_only_a_model_may_be_replaced_by_its_update(fw2v):
    fw2v(f"{FIRST} -output vectors.txt")
    for flags in (
        "-init vectors.txt -save-model vectors.txt",
        "-init model.fw2v -output model.fw2v",
    ):
        assert "is also an input" in fw2v(f"train -train day.txt {flags}", status=1).err
    kept = Path("model.fw2v").read_bytes()
    Path("day.txt").write_text("t0w0\n")
    fw2v(UPDATE, status=1)
    assert Path("model.fw2v").read_bytes() == kept


@pytest.mark.parametrize("shift", [0, 3])
def test_the_shift_that_fasttexts_file_cannot_hold_is_recovered(fw2v, shift):
    fw2v(f"{FIRST} -score-shift {shift}")
    fw2v("convert model.fw2v model.bin -output-format fasttext")
    found = api.train("day.txt", init="model.bin").report["settings"]
    assert found["score-shift"] == pytest.approx(shift, abs=0.4)
    assert bool(found["alpha-count"]) == bool(shift)
