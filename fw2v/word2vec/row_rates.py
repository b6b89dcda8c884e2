"""A learning rate for each row, by how often it is trained: `-alpha-count`.

One rate is too low for a rare word, which gets few steps, and too high for a frequent one, whose
steps are then mostly noise. AdaGrad would find such rates too, but counts give them at no cost.
"""

import math

import numpy as np

from fw2v.settings.models import TrainSettings
from fw2v.types import Doubles, Floats, Longs

POWER = 0.4  # AdaGrad's 0.5 gets as many analogies right, but rates pairs of words worse.
# A word that has this share of its tokens in the new corpus learns at -init-rate. With a lower one,
# the many epochs of a recommender fit each small day at the expense of all the earlier ones.
_SHARE_AT_INIT_RATE = 0.05
_ITEMS_AT_FULL_RATE = 10  # A feature of exactly so many items gets a multiplier of 1.
_MIN_MULTIPLIER = 0.1
_MAX_MULTIPLIER = 4.0  # times -alpha
# A positional model takes one step for each token and not for each pair, so its rare words need
# longer ones.
_POSITIONAL_POWER = 0.5
_MAX_POSITIONAL_MULTIPLIER = 10.0
# A shorter run counts as so many tokens long. Its words are rare by their counts, but recur within
# a chunk, where their long steps would add up and overshoot.
_SHORTEST_POSITIONAL_RUN = 1e6
# Output rows gain from longer steps than input rows, so their -alpha-count is so many times higher.
_OUTPUT_COUNTS = 4


def update_multipliers(counts: Longs, totals: Longs, init_rate: float) -> Doubles:
    """Return the share of its rate that each word gets, if `counts` of its `totals` are new.

    The rest of its tokens are not there to hold it in place, so it must move less the more of them
    there were. A word that is all new gets 1, and one that is absent 0.
    """
    power = math.log(init_rate) / math.log(_SHARE_AT_INIT_RATE)
    new_shares = counts / np.maximum(totals, counts).clip(1)
    return np.where(counts > 0, new_shares**power, 0)


def feature_multipliers(items: Doubles) -> Floats:
    """Return the rate multiplier of each feature that so many `items` have.

    A feature gets the steps of all its items, and their noise would shake every one of them.
    """
    return (_ITEMS_AT_FULL_RATE / items.clip(1)).astype(np.float32)


def row_multipliers(kept: Doubles, settings: TrainSettings, rate: float) -> tuple[Doubles, Doubles]:
    """Return the multipliers of `rate` for the input and the output rows, or two empty arrays.

    `kept` is each word's tokens in an epoch. A `rate` that MPI has raised does not raise the cap.
    """
    if not settings.alpha_count:
        return np.empty(0), np.empty(0)
    epochs: float = settings.iter
    if settings.positional:
        epochs = max(epochs, _SHORTEST_POSITIONAL_RUN / kept.sum())
    ratios = settings.alpha_count / np.maximum(kept * epochs, 1)
    power = _POSITIONAL_POWER if settings.positional else POWER
    cap = _MAX_POSITIONAL_MULTIPLIER if settings.positional else _MAX_MULTIPLIER
    highest = cap * settings.alpha / rate
    input_multipliers = np.clip(ratios**power, _MIN_MULTIPLIER, highest)
    output_multipliers = np.clip((_OUTPUT_COUNTS * ratios) ** power, _MIN_MULTIPLIER, highest)
    return input_multipliers, output_multipliers
