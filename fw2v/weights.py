"""The weight of a pair of words, by their distance."""

import numpy as np

from fw2v.arrays import Doubles


def gaussian(distances: Doubles, sigma2: float | None) -> Doubles:
    """Equation (8), G(d) = exp(-d² / 2σ²); all 1 without a σ²."""
    if sigma2 is None:
        return np.ones_like(distances)
    with np.errstate(over="ignore"):
        return np.exp(-(distances**2) / (2 * sigma2))


def distance_weights(window: int, sigma2: float | None) -> Doubles:
    """The weight of each distance from 0 to `window`."""
    return gaussian(np.arange(window + 1, dtype=np.float64), sigma2)
