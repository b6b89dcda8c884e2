"""The rule that chooses the settings of a classifier that a user left out."""

from typing import Any

import numpy as np

from fw2v.classifier.dataset import Labels
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX, SupervisedSettings

_LARGEST_SIZE = 128
_WORK, _EPOCHS = 5e6, (5, 20)  # tokens and scores in all epochs; the fewest and the most of those
_RATE_BY_EPOCHS, _HIGHEST_RATE = 15, 3.0
_MANY_LABELS_RATE = 3  # times the usual, as labels that share dimensions learn slowly
_SEVERAL_LABELS = 1.1  # for each text, on average
_OFTEN_NEW = 0.2  # the share of tokens that occur once, which estimates that of unknown ones
_SHORTEST_NGRAM, _LONGEST_NGRAM = 2, 4


def choose(settings: SupervisedSettings, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return values for the undecided `settings`."""
    labels = Labels.of(vocabulary, settings.min_count_label)
    counts, undecided = vocabulary.counts[~labels.is_label], settings.undecided()
    needs_ngrams = np.count_nonzero(counts == 1) > _OFTEN_NEW * counts.sum()
    maxn = settings.maxn
    if "maxn" in undecided and (needs_ngrams or "minn" not in undecided):
        maxn = max(_LONGEST_NGRAM, 0 if "minn" in undecided else settings.minn)
    affordable = round(_WORK / (vocabulary.tokens + vocabulary.lines * len(labels.names)))
    epochs = int(np.clip(affordable, *_EPOCHS)) if "iter" in undecided else settings.iter
    is_ova = labels.counts.sum() > _SEVERAL_LABELS * vocabulary.lines
    rate = min(_RATE_BY_EPOCHS / epochs, _HIGHEST_RATE)
    rate *= _MANY_LABELS_RATE if len(labels.names) > _LARGEST_SIZE else 1
    values = {
        "iter": epochs,
        "alpha": float(f"{rate:.2g}"),
        "loss": ONE_VS_ALL if is_ova else SOFTMAX,
        "size": min(len(labels.names), _LARGEST_SIZE),
        "minn": min(_SHORTEST_NGRAM, maxn),
        "maxn": maxn,
    }
    return {name: values[name] for name in undecided}
