"""The fuzzy weight of a pair of words, by their distance: the paper's equation (8).

Distances are counted after subsampling and without rare words, and `-shrink-window 1` adds its own
linear decay. The paper's Table 1 is headed σ² = 100, but its values are those of σ² = 10.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fw2v.errors import SettingError
from fw2v.settings.models import BASKETS, SESSIONS, GloveSettings, WeightSettings
from fw2v.types import Doubles, Floats, Longs


def weight_at(distances: Doubles, settings: WeightSettings) -> Doubles:
    """Return the fuzzy weight G(d) = exp(-d² / 2σ²) of each distance d: equation (8).

    The paper prints it without the exp, but describes a Gaussian. Without a σ², return the model's
    usual weight: 1 / d for GloVe, and 1 for word2vec.
    """
    if settings.sigma2 is not None:
        with np.errstate(over="ignore"):  # A tiny σ² overflows, and rightly gives a weight of 0.
            return np.exp(-(distances**2) / (2 * settings.sigma2))
    if isinstance(settings, GloveSettings):
        return 1 / np.maximum(distances, 1)
    return np.ones_like(distances)


def distance_weights(settings: WeightSettings, smallest: float = 0) -> Doubles:
    """Return the weight of each distance from 0 to `-window`, with 0 for any below `smallest`."""
    weights = weight_at(np.arange(settings.window + 1, dtype=np.float64), settings)
    if weights[1] < smallest:
        raise SettingError(f"-sigma2 {settings.sigma2:g} gives every pair a weight of 0. Raise it.")
    return np.where(weights < smallest, 0, weights)


def offset_weights(settings: WeightSettings, smallest: float = 0) -> Doubles:
    """Return the weight of each offset from -`window` to `window`, with 0 for the centre.

    :param smallest: Any weight below this becomes 0.
    """
    one_side = distance_weights(settings, smallest)[1:]
    return np.concatenate([one_side[::-1], [0], one_side])


class LearnedWeights(NamedTuple):
    """A positional model's weights over its dimensions, by offset as in `offset_weights`."""

    means: Doubles
    spreads: Doubles  # standard deviations

    @classmethod
    def of(cls, positions: Floats) -> "LearnedWeights":
        """Summarize `positions`, which has a row for each offset."""
        return cls(
            means=positions.mean(axis=1, dtype=float), spreads=positions.std(axis=1, dtype=float)
        )


def keep_probabilities(counts: Longs, sample: float) -> Doubles:
    """Return each word's probability √(t/f) + t/f of surviving subsampling.

    The threshold t is `sample`, and f is the word's share of `counts`.
    """
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum(dtype=np.float64) / np.maximum(counts, 1)  # t/f
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def score_corrections(counts: Longs, flags: Mapping[str, Any]) -> Doubles:
    """Return what to add to each word's score for its log probability, up to a constant.

    Negative sampling leaves the logarithm of the noise distribution out of a score, and subsampling
    adds that of the share kept. `flags` are the model's settings.
    """
    log_noise = 0 if flags["softmax"] else flags["ns-exponent"] * np.log(counts.clip(min=1))
    log_kept = np.log(keep_probabilities(counts, flags["sample"]))
    return log_noise - log_kept


def mean_prior(lines: str) -> float:
    """Return the weight of the zero vector that CBOW adds to a context of items before its mean.

    One item then says less than ten that agree, and a model can be right about both.
    """
    return {BASKETS: 2.0, SESSIONS: 0.5}.get(lines, 0.0)
