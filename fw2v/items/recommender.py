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

# A model of -lines baskets or sessions was trained with its prior. In any other CBOW, one vector
# overstates its case by more the larger the contexts were, so the prior is a share of their weight.
_PRIOR_SHARE, _MAX_PRIOR = 1 / 7, 2.5
_MAX_REPEAT_PROBABILITY = 0.95  # in all
_PRIOR_CHANCES = 10  # without a repeat, so that a few sessions do not set the rate
_FEW_REPEATS = 0.01


def recency_weights(settings: WeightSettings) -> Doubles:
    """Return the weight of an item 1, 2, 3... steps back, with a last 0 for all past the window.

    It is the fuzzy weight, times the chance that a shrunken window reaches so far.
    """
    window = settings.window
    fuzzy = distance_weights(settings)[1:]
    return np.append(fuzzy * np.arange(window, 0, -1) / window, 0)


def _latest_copies(contexts: Contexts, words: int) -> Flags:
    """Return which of the contexts' words do not occur again later in their context."""
    keys = contexts.owners * words + contexts.rows
    is_latest = contexts.rows < 0
    known = np.flatnonzero(~is_latest)[::-1]
    is_latest[known[np.unique(keys[known], return_index=True)[1]]] = True
    return is_latest


def _mix_in_repeats(
    scores: Floats, contexts: Contexts, steps: Longs, repeats: Repeats, log_sums_of: LogSums
) -> Doubles:
    """Let each session's own items recur as often as items did in training, and normalize.

    What recurs more often than by chance is a second part of a mixture. What recurs less often
    has its score lowered in proportion.
    """
    is_seen = _latest_copies(contexts, scores.shape[1]) & (contexts.rows >= 0)
    owners, rows, steps = contexts.owners[is_seen], contexts.rows[is_seen], steps[is_seen]
    possible, observed, by_chance = repeats
    ratios = (observed + _FEW_REPEATS) / (by_chance + _FEW_REPEATS)
    longest = max(int(np.count_nonzero(possible)), 1) - 1
    scores[owners, rows] += np.log(ratios.clip(max=1))[steps.clip(max=longest)]
    normalizers = log_sums_of(scores)

    excess = np.append((observed - by_chance).clip(0) / (possible + _PRIOR_CHANCES), 0)
    chances = excess[steps.clip(max=len(possible))]
    totals = np.bincount(owners, chances, len(scores))
    chances *= _MAX_REPEAT_PROBABILITY / totals.clip(_MAX_REPEAT_PROBABILITY)[owners]
    normalizers -= np.log1p(-totals.clip(max=_MAX_REPEAT_PROBABILITY))
    with np.errstate(divide="ignore"):
        as_scores = np.log(chances) + normalizers[owners]
    scores[owners, rows] = np.logaddexp(scores[owners, rows], as_scores)
    return normalizers


class Recommender(Predictor):
    """Predicts the items of a basket, or the next of a session.

    A context with no known item gets the most popular ones. `items/fitting.py` makes its record.
    """

    def __init__(
        self, outputs: Floats, items: Items, counts: Longs, stored_flags: Mapping[str, Any]
    ) -> None:
        """Prepare to score with a model's `outputs`, its items' `counts` and its settings."""
        super().__init__(outputs)
        flags = TrainSettings().as_flags() | dict(stored_flags)
        self._items = items
        popularity = np.log(counts.clip(1))  # An item that was never seen counts once.
        correction = score_corrections(counts, flags)
        biases = np.column_stack([correction, popularity]).astype(np.float32)
        self._outputs = np.hstack([outputs, biases])
        self._recency = recency_weights(WeightSettings.stored_in(flags))
        # A window has two sides, and one that does not shrink is about twice as heavy. Most items
        # are in the longer lines.
        window_weight = 2 * self._recency.sum() * (1 if flags["shrink-window"] else 2)
        trained_weight = min(window_weight, 2 * (items.mean_length - 1))
        prior = mean_prior(flags["lines"]) or min(_PRIOR_SHARE * trained_weight, _MAX_PRIOR)
        self._prior = prior * flags["cbow"]

    def scores(
        self, contexts: Contexts, log_sums_of: LogSums = log_sums, out: Floats | None = None
    ) -> tuple[Floats, Doubles]:
        owners, count = contexts.owners, len(contexts.lengths)
        steps = contexts.starts[1:][owners] - 1 - np.arange(len(owners))  # 0 for the last item
        if self._items.lines == SESSIONS:
            weights = self._recency[steps.clip(max=len(self._recency) - 1)]
        else:
            weights = _latest_copies(contexts, len(self._outputs)).astype(float)
        evidence = np.bincount(owners, weights, count)
        totals = np.where(evidence > 0, evidence + self._prior, 1)
        shares = np.column_stack([evidence / totals, 1 - evidence / totals]).astype(np.float32)
        scores = self._products(np.hstack([contexts.sums(weights / totals[owners]), shares]), out)
        if self._items.lines == SESSIONS and (repeats := self._items.repeats):
            return scores, _mix_in_repeats(scores, contexts, steps, repeats, log_sums_of)
        contexts.exclude_from(scores)
        return scores, log_sums_of(scores)
