"""The fuzzy weight of a pair of words, by their distance: the paper's equation (8).

Distances are counted after subsampling and without rare words, and `-shrink-window 1` adds its own
linear decay. The paper's Table 1 is headed σ² = 100, but its values are those of σ² = 10.
"""

import numpy as np

from fw2v.errors import SettingError
from fw2v.settings.models import GloveSettings, WeightSettings
from fw2v.types import Doubles


def weight_at(distances: Doubles, settings: WeightSettings) -> Doubles:
    """Return the fuzzy weight G(d) = exp(-d² / 2σ²) of each distance d: equation (8).

    The paper prints it without the exp, but describes a Gaussian. Without a σ², return the model's
    usual weight: 1 / d for GloVe, and 1 for word2vec.
    """
    if settings.sigma2 is not None:
        with np.errstate(over="ignore"):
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
