"""The rule that chooses the settings of a classifier that a user left out."""

from typing import Any

import numpy as np

from fw2v.classifier.dataset import Labels
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX, SupervisedSettings
from fw2v.types import Longs

_LARGEST_SIZE = 128
_WORK = 5e6  # The epochs are chosen to read and compute about so many tokens and scores in all.
_FEWEST_EPOCHS = 5
_MOST_EPOCHS = 20
_RATE_TIMES_EPOCHS = 15
_HIGHEST_RATE = 3.0
_MANY_LABELS_FACTOR = 3  # It multiplies the rate, as labels that share dimensions learn slowly.
_SEVERAL_LABELS = 1.1  # With more labels than this for each text, each is decided on its own.
# The share of tokens that occur once estimates that of unknown tokens in new text. Above this
# share, the model needs character n-grams.
_OFTEN_NEW = 0.2
_SHORTEST_NGRAM = 2
_LONGEST_NGRAM = 4


def _longest_ngram(settings: SupervisedSettings, token_counts: Longs) -> int:
    undecided = settings.undecided()
    if "maxn" not in undecided:
        return settings.maxn
    if "minn" not in undecided:
        return max(_LONGEST_NGRAM, settings.minn)
    if np.count_nonzero(token_counts == 1) > _OFTEN_NEW * token_counts.sum():
        return _LONGEST_NGRAM
    return settings.maxn


def _epochs(settings: SupervisedSettings, vocabulary: Vocabulary, label_count: int) -> int:
    if "iter" not in settings.undecided():
        return settings.iter
    work_per_epoch = vocabulary.tokens + vocabulary.lines * label_count
    return int(np.clip(round(_WORK / work_per_epoch), _FEWEST_EPOCHS, _MOST_EPOCHS))


def _rate(epochs: int, label_count: int) -> float:
    """Return the learning rate, to two significant digits."""
    rate = min(_RATE_TIMES_EPOCHS / epochs, _HIGHEST_RATE)
    if label_count > _LARGEST_SIZE:
        rate *= _MANY_LABELS_FACTOR
    return float(f"{rate:.2g}")


def choose(settings: SupervisedSettings, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return values for the undecided `settings`, to suit the corpus of `vocabulary`."""
    labels = Labels.of(vocabulary, settings.min_count_label)
    label_count = len(labels.names)
    maxn = _longest_ngram(settings, token_counts=vocabulary.counts[~labels.is_label])
    epochs = _epochs(settings, vocabulary, label_count)
    has_several_labels = labels.counts.sum() > _SEVERAL_LABELS * vocabulary.lines
    values = {
        "iter": epochs,
        "alpha": _rate(epochs, label_count),
        "loss": ONE_VS_ALL if has_several_labels or labels.untagged else SOFTMAX,
        "size": min(label_count, _LARGEST_SIZE),
        "minn": min(_SHORTEST_NGRAM, maxn),
        "maxn": maxn,
    }
    return {name: values[name] for name in settings.undecided()}
