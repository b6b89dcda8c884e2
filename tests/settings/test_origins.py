"""Each setting knows where its value came from, and the higher origin wins."""

import itertools
import pickle

import pytest

from fw2v.settings.declared import Origin
from fw2v.settings.models import TrainSettings


@pytest.mark.parametrize("order", list(itertools.permutations([Origin.CHOSEN, Origin.STORED])))
def test_the_higher_origin_wins_in_any_order(order):
    settings = TrainSettings(size=7)
    for origin in order:
        settings = settings.filled({"size": 10 * origin, "window": 10 * origin}, origin)
    assert (settings.size, settings.origin("size")) == (7, Origin.GIVEN)
    assert (settings.window, settings.origin("window")) == (10 * Origin.STORED, Origin.STORED)
    assert settings.origin("iter") is Origin.DEFAULT
    assert pickle.loads(pickle.dumps(settings)).given() == {"size": 7}


def test_auto_keeps_out_a_stored_value_and_lets_in_a_choice():
    settings = TrainSettings(tokenize="auto", sigma2="off")
    settings = settings.filled({"tokenize": "none"}, Origin.STORED)
    assert settings.tokenize == "auto"
    settings = settings.filled({"tokenize": "words", "sigma2": 4}, Origin.CHOSEN)
    assert (settings.tokenize, settings.sigma2) == ("words", None)


def test_a_derived_default_follows_later_values():
    settings = TrainSettings().filled({"cbow": 1, "graph": 1}, Origin.STORED)
    assert (settings.alpha, settings.min_count, settings.lines) == (0.05, 1, "walks")
    assert settings.origin("alpha") is Origin.DEFAULT


@pytest.mark.parametrize("origin", [Origin.CHOSEN, Origin.STORED, Origin.GIVEN])
def test_only_the_user_or_a_stored_model_names_the_model(origin):
    settings = TrainSettings().filled({"window": 3}, origin)
    assert settings.leaves_model_open == (origin is Origin.CHOSEN)
