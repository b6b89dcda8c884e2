"""fastText's training functions, with its names for the arguments."""

import inspect
from typing import Any

from fw2v import api
from fw2v.compat.fasttext.FastText import _FastText
from fw2v.errors import SettingError
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX

_IN_ORDER = """lr dim ws epoch minCount minCountLabel minn maxn neg wordNgrams loss bucket thread
    lrUpdateRate t label verbose pretrainedVectors seed autotuneValidationFile autotuneMetric
    autotunePredictions autotuneDuration autotuneModelSize"""
_OLDER_NAMES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}
_SHARED = {
    "dim": "size",
    "epoch": "iter",
    "minCount": "min_count",
    "minn": "minn",
    "maxn": "maxn",
    "bucket": "bucket",
    "thread": "threads",
    "pretrainedVectors": "init",
    "seed": "seed",
}
# A classifier's rates adapt to each row, so fastText's `lr` has no counterpart.
_OF_CLASSIFIERS = _SHARED | {
    "minCountLabel": "min_count_label",
    "wordNgrams": "word_ngrams",
    "label": "label",
    "autotuneValidationFile": "valid",
}
_OF_VECTORS = _SHARED | {"lr": "alpha", "ws": "window", "neg": "negative", "t": "sample"}
_VECTOR_DEFAULTS = {"lr": 0.05, "epoch": 5, "maxn": 6, "t": 1e-4}
_LOSSES = "ns", "hs", SOFTMAX, ONE_VS_ALL


def _by_name(leading: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that were given. The `leading` ones come before those of _IN_ORDER."""
    kind, names = inspect.Parameter.POSITIONAL_OR_KEYWORD, f"{leading} {_IN_ORDER}".split()
    signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
    renamed = {_OLDER_NAMES.get(name, name): value for name, value in kwargs.items()}
    given = {k: v for k, v in signature.bind_partial(*args, **renamed).arguments.items() if v != ""}
    if "input" not in given:
        raise TypeError("missing a required argument: 'input'")
    if given.get("loss", SOFTMAX) not in _LOSSES:
        raise SettingError(f"loss must be one of {', '.join(_LOSSES)}.")
    if "autotuneModelSize" in given:
        raise SettingError("fw2v does not quantize. Drop autotuneModelSize, and raise minCount.")
    return given


def _flags(given: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    flags = {flag: given[name] for name, flag in names.items() if name in given}
    if flags.get("threads", 1) < 1:  # as the cores less one are, on a small machine
        del flags["threads"]
    if flags.get("bucket") == 0:
        del flags["bucket"]
        flags |= {"maxn": 0} | ({"word_ngrams": 1} if "wordNgrams" in names else {})
    return flags


def train_supervised(*args: Any, **kwargs: Any) -> _FastText:
    """Train a classifier. fw2v chooses the settings that are not given."""
    given = _by_name("input", args, kwargs)
    flags = _flags(given, _OF_CLASSIFIERS)
    if "loss" in given:  # hs and ns only approximate the softmax
        flags["loss"] = ONE_VS_ALL if given["loss"] == ONE_VS_ALL else SOFTMAX
    return _FastText.of(api.supervised(given["input"], **flags))


def train_unsupervised(*args: Any, **kwargs: Any) -> _FastText:
    """Train word vectors with subwords, at fastText's defaults."""
    given: dict[str, Any] = _VECTOR_DEFAULTS | _by_name("input model", args, kwargs)
    model, loss = given.get("model", "skipgram"), given.get("loss", "ns")
    if model not in ("skipgram", "cbow") or loss not in ("ns", "hs"):
        raise SettingError("Word vectors take the model skipgram or cbow, and the loss ns or hs.")
    flags = _flags(given, _OF_VECTORS)
    flags |= {"hs": True, "negative": 0} if loss == "hs" else {}
    flags |= {"cbow": model == "cbow", "tokenize": "none", "score_shift": 0}
    return _FastText.of(api.train(given["input"], **flags))
