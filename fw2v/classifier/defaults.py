"""The rule that chooses the settings of a classifier that a user left out."""

import math
from typing import Any

import numpy as np

from fw2v.classifier.dataset import Labels
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX, SupervisedSettings
from fw2v.types import Longs

# Each label has a dimension of its own, if they are so few or the model is small all the same.
_FEW_LABELS = 256
_MOST_LABELS_TIMES_TOKENS = 1e8
_SHARED_SIZE = 128  # Otherwise they share so many, which costs some accuracy.
_EPOCHS = 5
_RATE = 5.4  # for _EPOCHS
_SHARING_FACTOR = 1.5  # It multiplies the rate, if labels share dimensions.
_SEVERAL_LABELS = 1.1  # With more labels than this for each text, each is decided on its own.
# The share of tokens that occur once estimates that of unknown tokens in new text. Above this
# share, the model needs character n-grams.
_OFTEN_NEW = 0.2
_MANY_TOKENS = 1_000_000  # With more, other texts gain too little from them for the time taken.
_FEW_TOKENS = 100_000  # With fewer, it is quick to try with and without them.
_SHORTEST_NGRAM = 2
_LONGEST_NGRAM = 4


def _longest_ngrams(settings: SupervisedSettings, token_counts: Longs) -> list[int]:
    """Return the values of -maxn to try, the likeliest first."""
    undecided = settings.undecided()
    if "maxn" not in undecided:
        return [settings.maxn]
    if "minn" not in undecided:
        return [max(_LONGEST_NGRAM, settings.minn)]
    tokens = token_counts.sum()
    if tokens < _FEW_TOKENS:
        return [_LONGEST_NGRAM, 0]
    are_often_new = np.count_nonzero(token_counts == 1) > _OFTEN_NEW * tokens
    return [_LONGEST_NGRAM if are_often_new or tokens < _MANY_TOKENS else 0]


def _size(settings: SupervisedSettings, label_count: int, tokens: int) -> int:
    if "size" not in settings.undecided():
        return settings.size
    is_small = label_count <= _FEW_LABELS or label_count * tokens <= _MOST_LABELS_TIMES_TOKENS
    return label_count if is_small else _SHARED_SIZE


def _rate(epochs: int, label_count: int, size: int) -> float:
    """Return the learning rate, to two significant digits.

    AdaGrad's steps add up to the rate times the root of their number. So any number of epochs goes
    equally far, and more of them only take shorter steps.
    """
    rate = _RATE * math.sqrt(_EPOCHS / max(epochs, _EPOCHS))
    if size < label_count:
        rate *= _SHARING_FACTOR
    return float(f"{rate:.2g}")


def candidates(settings: SupervisedSettings, vocabulary: Vocabulary) -> list[dict[str, Any]]:
    """Return sets of values for the undecided `settings`, among which cross-validation chooses."""
    labels = Labels.of(vocabulary, settings.min_count_label)
    label_count = len(labels.names)
    token_counts = vocabulary.counts[~labels.is_label]
    has_tags = labels.counts.sum() > _SEVERAL_LABELS * vocabulary.lines or labels.untagged
    loss = ONE_VS_ALL if has_tags else SOFTMAX
    if "loss" not in settings.undecided():
        loss = settings.loss
    size = _size(settings, label_count, tokens=int(token_counts.sum()))
    values = {
        "iter": _EPOCHS,
        "alpha": _rate(settings.iter, label_count, size=size),
        "loss": loss,
        "size": size,
    }
    found = []
    for maxn in _longest_ngrams(settings, token_counts):
        values |= {"minn": min(_SHORTEST_NGRAM, maxn), "maxn": maxn}
        found.append({name: values[name] for name in settings.undecided()})
    return found
