import json
from pathlib import Path

import numpy as np
import pytest
from data import sample_data
from data.planted import Shape

import fw2v as api


@pytest.fixture
def health(fw2v):
    def run(text, flags="", command="train"):
        Path("text").write_text(text, "utf-8")
        outcome = fw2v(f"{command} -train text -threads 1 -binary 1 -report report {flags}")
        found = json.loads(Path("report").read_text())["health"]
        assert outcome.err.count("Warning") == len(found["warnings"])
        assert all(warning in outcome.err for warning in found["warnings"].values())
        return found

    return run


def test_too_little_text_is_named_and_the_remedy_works(health):
    sample_data.main(Path("real"))
    text = " ".join(Path("real").read_text("utf-8").split(" ")[:100_000])
    found, vectors = health(text, "-size 32 -preset classic"), api.load("vectors.bin")
    units = vectors.unit_vectors(range(1, len(vectors)))
    expected = (units @ units.T)[np.triu_indices(len(units), 1)].mean()
    assert found["mean_cosine"] == pytest.approx(expected, abs=1e-4) and expected > 0.9
    assert "-iter 50" in found["warnings"]["undertrained"]
    assert not health(text, "-size 32 -preset classic -iter 50")["warnings"]
    assert not health(text, "-size 32")["warnings"]
    assert "undertrained" in health(text, "-size 32 -iter 5 -alpha 0.025")["warnings"]


@pytest.mark.parametrize("command", ["train", "glove"])
def test_vectors_that_never_left_their_start(health, command):
    found = health(Shape(tokens=20_000).text(), "-alpha 1e-5", command)
    assert "a higher -alpha" in found["warnings"]["undertrained"]


@pytest.mark.parametrize("flags", ["-sample 1e-4", "-sample 1e-4 -preset classic"])
def test_a_small_vocabulary_that_is_thinned_away_is_named_and_the_remedy_works(health, flags):
    shape = Shape(words=30, tokens=18_000, line=6, skew=0, from_group=1)
    assert "Use -sample 0" in health(shape.text(), flags)["warnings"]["thinned"]
    assert shape.right_neighbours(api.load("vectors.bin")) < 60
    assert not health(shape.text(), f"{flags} -sample 0")["warnings"]
    assert shape.right_neighbours(api.load("vectors.bin")) == 100


@pytest.mark.parametrize(
    ("command", "flags"),
    [("train", f) for f in ("", "-cbow 1", "-hs 1", "-window 1000 -shrink-window 0", "-size 2")]
    + [("glove", ""), ("nnlm", "-iter 1 -size 8 -hidden 8")],
)
def test_healthy_baskets_get_no_warning(health, command, flags):
    baskets = Shape(words=200, tokens=50_000, line=8, from_group=0.8).text()
    assert not health(baskets, flags, command)["warnings"]


def test_text_that_is_not_tokenized_is_in_the_report(health):
    text = Shape(words=200, tokens=50_000, line=8, from_group=0.8).text().replace(" ", ", ")
    assert "punctuation attached" in health(text)["warnings"]["not_tokenized"]


def test_a_collapse_is_reported_whatever_chose_the_settings(health):
    text = Shape(words=200, tokens=20_000, line=8, from_group=0).text()
    chosen = health(text, "-preset auto -size 32")
    flags = json.loads(Path("report").read_text())["chosen"]
    given = health(text, "-size 32 " + " ".join(f"-{name} {x}" for name, x in flags.items()))
    assert "the same way" in chosen["warnings"]["undertrained"]
    assert chosen["mean_cosine"] == given["mean_cosine"] and given["warnings"]
