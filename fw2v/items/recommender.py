"""How likely each item is to join a basket, or to come next in a session.

A score is first corrected for noise and subsampling. A few items say little, so it is then shrunk
towards the logarithm of the item's count, as by a prior that is worth a few items.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fw2v.formats.items import Items, Repeats
from fw2v.items.prediction import Contexts, LogSums, Predictor, log_sums
from fw2v.settings.models import SESSIONS, TrainSettings, WeightSettings
from fw2v.types import Doubles, Flags, Floats, Longs
from fw2v.weights import distance_weights, mean_prior, score_corrections

# CBOW under -lines baskets or sessions was trained with a prior, `mean_prior`, and keeps it. Any
# other CBOW was trained on means of many vectors, so a single vector gives too confident a score.
# Its prior is this share of the weight of a context in training, and at most _MAX_PRIOR items.
_PRIOR_SHARE = 1 / 7
_MAX_PRIOR = 2.5
_MAX_REPEAT_PROBABILITY = 0.95  # All the repeats of a session together get at most this.
# A rate of repeats is counted as if there had been this many more occasions, all without a repeat,
# so that a few sessions do not set it.
_PRIOR_OCCASIONS = 10
_RATIO_SMOOTHING = 0.01  # It is added to both sides of a ratio of repeats, so that neither is 0.


def recency_weights(settings: WeightSettings) -> Doubles:
    """Return the weight of an item 1, 2, 3... steps back, with a last 0 for all past the window.

    It is the fuzzy weight, times the chance that a shrunken window reaches so far.
    """
    window = settings.window
    fuzzy = distance_weights(settings)[1:]
    return np.append(fuzzy * np.arange(window, 0, -1) / window, 0)


def _latest_copies(contexts: Contexts, vocabulary_size: int) -> Flags:
    """Return which of the contexts' words do not occur again later in their context."""
    keys = contexts.owners * vocabulary_size + contexts.rows
    is_latest = contexts.rows < 0  # A word without a row is never taken for a copy.
    backwards = np.flatnonzero(~is_latest)[::-1]
    _, first_met = np.unique(keys[backwards], return_index=True)
    is_latest[backwards[first_met]] = True
    return is_latest


def _mix_in_repeats(
    scores: Floats, contexts: Contexts, steps_back: Longs, repeats: Repeats, log_sums_of: LogSums
) -> Doubles:
    """Let each session's own items recur as often as items did in training, and normalize.

    What recurs more often than by chance is a second part of a mixture. What recurs less often
    has its score lowered in proportion.

    :param scores: The scores, which are changed in place.
    :param steps_back: For each of the contexts' items, how many come after it.
    :return: The logarithm of each row's normalizer.
    """
    is_seen = _latest_copies(contexts, scores.shape[1]) & (contexts.rows >= 0)
    owners = contexts.owners[is_seen]
    rows = contexts.rows[is_seen]
    steps_back = steps_back[is_seen]
    possible, observed, by_chance = repeats

    ratios = (observed + _RATIO_SMOOTHING) / (by_chance + _RATIO_SMOOTHING)
    last_counted_step = max(int(np.count_nonzero(possible)), 1) - 1
    scores[owners, rows] += np.log(ratios.clip(max=1))[steps_back.clip(max=last_counted_step)]
    normalizers = log_sums_of(scores)

    # The last 0 is for all the steps past those that were counted.
    excess_rates = np.append((observed - by_chance).clip(min=0) / (possible + _PRIOR_OCCASIONS), 0)
    chances = excess_rates[steps_back.clip(max=len(possible))]
    totals = np.bincount(owners, weights=chances, minlength=len(scores))
    chances *= _MAX_REPEAT_PROBABILITY / totals.clip(min=_MAX_REPEAT_PROBABILITY)[owners]
    # A larger normalizer takes the repeats' share from all the other scores at once.
    normalizers -= np.log1p(-totals.clip(max=_MAX_REPEAT_PROBABILITY))
    with np.errstate(divide="ignore"):
        repeat_scores = np.log(chances) + normalizers[owners]
    scores[owners, rows] = np.logaddexp(scores[owners, rows], repeat_scores)
    return normalizers


def _prior_weight(flags: Mapping[str, Any], recency: Doubles, mean_length: float) -> float:
    """Return how many items the prior is worth. Only CBOW has one."""
    if not flags["cbow"]:
        return 0.0
    # A window has two sides, and one that does not shrink is about twice as heavy.
    window_weight = 2 * recency.sum()
    if not flags["shrink-window"]:
        window_weight *= 2
    # Most items are in the longer lines, so they have more company than the mean length gives.
    trained_weight: float = min(window_weight, 2 * (mean_length - 1))
    return mean_prior(flags["lines"]) or min(_PRIOR_SHARE * trained_weight, _MAX_PRIOR)


class Recommender(Predictor):
    """Predicts the items of a basket, or the next of a session.

    A context with no known item gets the most popular ones. `items/fitting.py` counts its `Items`.
    """

    def __init__(
        self, outputs: Floats, items: Items, counts: Longs, stored_flags: Mapping[str, Any]
    ) -> None:
        """Prepare to score with a model's `outputs`, its items' `counts` and its settings."""
        super().__init__(outputs)
        flags = TrainSettings().as_flags() | dict(stored_flags)
        self._items = items
        popularity = np.log(counts.clip(min=1))  # An item that was never seen counts once.
        correction = score_corrections(counts, flags)
        # As two more columns of the outputs, both biases are added by the one matrix product.
        biases = np.column_stack([correction, popularity]).astype(np.float32)
        self._outputs = np.hstack([outputs, biases])
        self._recency = recency_weights(WeightSettings.stored_in(flags))
        self._prior = _prior_weight(flags, self._recency, items.mean_length)

    @property
    def horizon(self) -> int:
        """How many of a context's last items count by their place. For others it is immaterial."""
        if self._items.lines != SESSIONS:
            return 0
        repeats = self._items.repeats
        return max(len(self._recency), len(repeats.possible) if repeats else 0)

    def scores(
        self, contexts: Contexts, log_sums_of: LogSums = log_sums, out: Floats | None = None
    ) -> tuple[Floats, Doubles]:
        """Return every item's score for each context, and the logarithms of their normalizers."""
        owners = contexts.owners
        is_session = self._items.lines == SESSIONS
        # For each item, this is how many follow it in its context.
        steps_back = contexts.starts[1:][owners] - 1 - np.arange(len(owners))
        if is_session:
            weights = self._recency[steps_back.clip(max=len(self._recency) - 1)]
        else:
            weights = _latest_copies(contexts, len(self._outputs)).astype(float)
        evidence = np.bincount(owners, weights=weights, minlength=len(contexts.lengths))
        totals = np.where(evidence > 0, evidence + self._prior, 1)
        means = contexts.sums(weights / totals[owners])
        # The correction is weighted by the evidence's share, and the popularity by the prior's.
        evidence_shares = evidence / totals
        shares = np.column_stack([evidence_shares, 1 - evidence_shares]).astype(np.float32)
        scores = self._products(np.hstack([means, shares]), out)
        repeats = self._items.repeats
        if is_session and repeats:
            return scores, _mix_in_repeats(scores, contexts, steps_back, repeats, log_sums_of)
        contexts.exclude_from(scores)
        return scores, log_sums_of(scores)
