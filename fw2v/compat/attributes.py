"""Translating between the attributes of gensim's `Word2Vec` and fw2v's settings."""

import secrets
from collections.abc import Mapping
from typing import Any

from fw2v.formats.gensim import SHARED_FLAGS
from fw2v.settings.models import LAST_RATE_SHARE, MAX_SOFTMAX_WORDS, MAX_WINDOW, TrainSettings

# These attributes hold the value of a setting, whose name each one maps to.
_SETTING_NAMES = {
    "vector_size": "size",
    "alpha": "alpha",
    **SHARED_FLAGS,
    "shrink_windows": "shrink_window",
    "seed": "seed",
}
# A file's notes have these attributes just as they were, even where the settings cannot.
SAVED_ATTRIBUTES = (
    *_SETTING_NAMES,
    "sg",
    "min_alpha",
    "workers",
    "max_final_vocab",
    "sorted_vocab",
    "compute_loss",
    "corpus_count",
    "corpus_total_words",
    "train_count",
    "total_train_time",
    "running_training_loss",
    "cbow_mean",
    "max_vocab_size",
    "effective_min_count",
    "min_alpha_yet_reached",
    "batch_words",
)
# gensim's files, and those of release 0.3.0, have the comment among these.
_LOADED_ATTRIBUTES = *SAVED_ATTRIBUTES, "comment"


def _automatic_min_alpha(alpha: float) -> float:
    """Return the last learning rate of a run without -min-alpha."""
    return alpha * LAST_RATE_SHARE


def attributes_of(stored: Mapping[str, Any], noted: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attributes of a loaded model.

    :param stored: The file's settings.
    :param noted: The attributes in the file's notes, which win over the settings.
    """
    defaults = TrainSettings()
    attributes = {
        attribute: stored.get(name, getattr(defaults, name))
        for attribute, name in _SETTING_NAMES.items()
    }
    attributes["hs"] = int(attributes["hs"])
    attributes["sg"] = 0 if stored.get("cbow") else 1
    if stored.get("min_alpha") is not None:
        attributes["min_alpha"] = stored["min_alpha"]
    elif "min_alpha" in stored:
        attributes["min_alpha"] = _automatic_min_alpha(attributes["alpha"])
    return attributes | {name: noted[name] for name in _LOADED_ATTRIBUTES if name in noted}


def sample_share(sample: float | None, tokens: int) -> float:
    """Return -sample. From 1 on, gensim's `sample` is the count above which words are thinned.

    :param sample: The model's `sample`.
    :param tokens: The sum of its vocabulary's counts.
    """
    if not sample or sample < 1:
        return sample or 0
    tokens = max(tokens, 1)
    return int(min(tokens, sample * (3 + 5**0.5) / 2)) / tokens


def training_seed(seed: int, earlier_trainings: int) -> int:
    """Return the seed of one call of `train`.

    As in gensim, each call has random numbers of its own. Otherwise a program that trains an epoch
    at a time would keep the same tokens, and draw the same noise, in every epoch.

    :param seed: The model's seed.
    :param earlier_trainings: The number of calls before this one.
    """
    from fw2v.compute.random import random_key  # Numba is slow to import.

    if not earlier_trainings:
        return seed
    return random_key(seed, "training", earlier_trainings) % 2**32


def settings_in(model: Any, tokens: int) -> dict[str, Any]:
    """Return the settings that a model's attributes decide.

    :param model: A `Word2Vec`.
    :param tokens: The sum of its vocabulary's counts.
    """
    settings = {name: getattr(model, attribute) for attribute, name in _SETTING_NAMES.items()}
    return settings | {
        "cbow": not model.sg,
        # No sentence of gensim's is longer, so a wider window means all of it, at any draw.
        "window": min(model.window, MAX_WINDOW),
        "shrink_window": bool(model.shrink_windows) and model.window <= MAX_WINDOW,
        "sample": sample_share(model.sample, tokens),
        "min_count": max(int(model.min_count or 0), 0),
        "alpha": max(model.alpha, model.min_alpha),  # gensim never goes below the last rate.
        "min_alpha": model.min_alpha,
        "seed": secrets.randbits(32) if model.seed is None else model.seed,
        "threads": model.workers if model.workers > 0 else None,
    }


def _ruled_out(settings: Mapping[str, Any], words: int) -> set[str]:
    """Return the settings without an attribute that cannot go with the attributes' values."""
    names = set()
    if settings["hs"]:
        names |= {"alpha_count", "score_shift", "softmax", "plain"}
    if settings["cbow"]:
        names.add("plain")
    if settings["maxn"]:
        names |= {"softmax", "plain"}
    if words > MAX_SOFTMAX_WORDS:
        names.add("softmax")
    if not settings["negative"] and ("softmax" in names or not settings.get("softmax")):
        names.add("add_context")  # There are no output vectors to add.
    return names


def laid_over(stored: Mapping[str, Any], decided: Mapping[str, Any], words: int) -> TrainSettings:
    """Return a model's settings, which are all the stored ones that its attributes leave standing.

    :param stored: The settings of the file that it was loaded from, if any.
    :param decided: The settings that its attributes decide.
    :param words: The number of its words that have a count.
    """
    settings = {**stored, **decided}
    was_automatic = "min_alpha" in stored and stored["min_alpha"] is None
    if was_automatic and decided["min_alpha"] == _automatic_min_alpha(decided["alpha"]):
        settings["min_alpha"] = None
    # A later release may have stored settings that this one lacks.
    names = {field.name for field in TrainSettings.offered()} - _ruled_out(settings, words)
    return TrainSettings(**{name: value for name, value in settings.items() if name in names})
