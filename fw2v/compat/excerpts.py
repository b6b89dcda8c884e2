"""Choosing the few rows of a large model that training on a short corpus needs.

Training copies every row in and out, so on a few sentences it would spend its time on that.
"""

from typing import NamedTuple

import numpy as np

from fw2v.types import Longs

# A row of the excerpt stands for so many draws of noise. Fewer rows would be too coarse a sample.
_DRAWS_PER_SAMPLE = 4
_FEWEST_SAMPLES = 1024
_LARGEST_SHARE = 0.25  # An excerpt with more of the rows would save little.


class Excerpt(NamedTuple):
    """Some rows of a model, in rising order, and the weight with which each is drawn as noise."""

    rows: Longs
    noise: Longs


def excerpt_for(
    used_rows: list[int], counts: Longs, exponent: float, draws: int, seed: int
) -> Excerpt | None:
    """Return the rows of a corpus with a sample of the noise, or None if they are not few.

    The sample is systematic, so on average each word is drawn as often as from the whole model.

    :param used_rows: The rows of the corpus's words.
    :param counts: The count of every row of the model.
    :param exponent: Noise words are drawn by their count to this power.
    :param draws: About how many noise words the training will draw.
    :param seed: It decides the sample.
    """
    sample_count = max(draws // _DRAWS_PER_SAMPLE, _FEWEST_SAMPLES)
    if sample_count + len(used_rows) > _LARGEST_SHARE * len(counts):
        return None
    with np.errstate(divide="ignore", over="ignore"):
        weights = np.where(counts > 0, counts ** float(exponent), 0)
    totals = weights.cumsum()
    if not 0 < totals[-1] < np.inf:
        return None
    offset = np.random.default_rng(seed % 2**64).random()
    points = (np.arange(sample_count) + offset) * (totals[-1] / sample_count)
    sampled = totals.searchsorted(points, side="right").clip(max=len(counts) - 1)
    rows = np.union1d(sampled, np.array(used_rows, np.int64))
    return Excerpt(rows, noise=np.bincount(rows.searchsorted(sampled), minlength=len(rows)))
