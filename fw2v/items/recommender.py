"""How likely each item is to join a basket, or to come next in a session.

A score is first corrected for noise and subsampling. A few items say little, so it is then shrunk
towards the logarithm of the item's count, as by a prior that is worth a few items. The
probabilities are then mixed with those of `pairs.py`, and in a session with those of `repeats.py`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fw2v.formats.items import Items
from fw2v.items import pairs
from fw2v.items.prediction import Contexts, Predictor, Scores, log_sums
from fw2v.items.repeats import RepeatRates, Seen
from fw2v.settings.models import BASKETS, SESSIONS, TrainSettings, WeightSettings
from fw2v.types import Doubles, Flags, Floats, Longs
from fw2v.weights import distance_weights, mean_prior, score_corrections

# CBOW under -lines baskets or sessions was trained with a prior, `mean_prior`, and keeps it. Any
# other CBOW was trained on means of many vectors, so a single vector gives too confident a score.
# Its prior is this share of the weight of a context in training, and at most _MAX_PRIOR items.
_PRIOR_SHARE = 1 / 7
_MAX_PRIOR = 2.5
_LARGEST_PAIR_SHARES = {BASKETS: 0.55, SESSIONS: 0.6}
# The pairs of a session's last 50 items count, each by a power of its place from the end.
_PAIR_RECENCY = np.append(np.arange(1, 51) ** -0.8, 0)


def recency_weights(settings: WeightSettings) -> Doubles:
    """Return the weight of an item 1, 2, 3... steps back, with a last 0 for all past the window.

    It is the fuzzy weight, times the chance that a shrunken window reaches so far.
    """
    window = settings.window
    fuzzy = distance_weights(settings)[1:]
    return np.append(fuzzy * np.arange(window, 0, -1) / window, 0)


def _by_recency(contexts: Contexts, is_counted: Flags, recency: Doubles) -> Doubles:
    """Return each item's weight, by how many counted items follow it. Any other item gets 0."""
    counted_before = np.append(0, np.cumsum(is_counted))
    following = counted_before[contexts.starts[1:]][contexts.owners] - counted_before[1:]
    return is_counted * recency[following.clip(max=len(recency) - 1)]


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


class CountingRecommender(Predictor):
    """Predicts items from counts alone: of each item, of pairs, and of repeats in a session.

    It is the baseline of `-valid`, and `Recommender` puts vectors in place of the first of those
    counts. `items/fitting.py` counts the others.
    """

    def __init__(self, items: Items, counts: Longs, largest_pair_share: float) -> None:
        """Prepare to score by the record of a model's `items`, and by their `counts`.

        :param largest_pair_share: The most of the probability that the pairs may get.
        """
        self._is_session = items.lines == SESSIONS
        self._popularity = np.log(counts.clip(min=1))  # An item that was never seen counts once.
        self._largest_pair_share = largest_pair_share
        self._strengths = None
        if items.pairs and largest_pair_share:
            self._strengths = pairs.Strengths.of(items.pairs, counts)
        self._repeats = RepeatRates(items) if self._is_session and items.repeats else None
        # A model of version 1 leaves new items out, so that it answers as it always did.
        self.takes_new_items = bool(self._repeats and items.pairs)
        self.horizon = items.repeat_bins.horizon if self._is_session else 0

    def _odds(self, contexts: Contexts, is_counted: Flags, out: Floats | None) -> Floats:
        """Return each item's log odds for each context, before the pairs and the repeats.

        :param is_counted: Which of the contexts' items are evidence.
        """
        if out is None:
            out = np.empty((len(contexts.lengths), len(self._popularity)), np.float32)
        out[:] = self._popularity.astype(np.float32)
        return out

    def _votes(
        self, contexts: Contexts, is_counted: Flags, seen: Seen, factors: Doubles
    ) -> pairs.Votes:
        """Return the contexts' known items, with the weights that their partners get."""
        is_known = (contexts.rows >= 0) & (contexts.rows < len(self._popularity))
        if self._is_session:
            weights = _by_recency(contexts, is_counted & is_known, _PAIR_RECENCY)
        else:
            weights = (is_counted & is_known).astype(float)
        own_factors = np.ones(len(weights))
        own_factors[seen.places] = factors
        owners = contexts.owners
        totals = np.bincount(owners, weights=weights, minlength=len(contexts.lengths))
        return pairs.Votes(
            starts=np.append(0, np.cumsum(is_known))[contexts.starts],
            rows=contexts.rows[is_known],
            weights=(weights / totals.clip(min=1)[owners])[is_known],
            own_factors=own_factors[is_known],
        )

    def scores(
        self, contexts: Contexts, compiled: bool = False, out: Floats | None = None
    ) -> Scores:
        steps = contexts.starts[1:][contexts.owners] - np.arange(len(contexts.rows))
        is_counted = steps <= self.horizon
        seen = Seen.among(contexts, is_counted)
        if not self._is_session:
            # A basket has each item once. A word without a row is never taken for a copy.
            is_counted = contexts.rows < 0
            is_counted[seen.places] = True
        scores = self._odds(contexts, is_counted, out)

        factors = self._repeats.factors(seen) if self._repeats else np.zeros(len(seen.rows))
        is_known = seen.rows < scores.shape[1]
        with np.errstate(divide="ignore"):
            scores[seen.owners[is_known], seen.rows[is_known]] += np.log(factors[is_known])

        if self._strengths:
            mix_in_pairs = pairs.mix_in_pairs
            if compiled:
                from fw2v.items.pair_mixing import mix_in_pairs  # Numba is slow to import.
            votes = self._votes(contexts, is_counted, seen, factors)
            normalizers = mix_in_pairs(scores, votes, self._strengths, self._largest_pair_share)
        else:
            normalizers = log_sums(scores, compiled)
        if self._repeats:
            return Scores(scores, normalizers, new=self._repeats.mix_in(scores, normalizers, seen))
        return Scores(scores, normalizers)


class Recommender(CountingRecommender):
    """Predicts the items of a basket, or the next of a session.

    A context with no known item gets the most popular ones.
    """

    def __init__(
        self, outputs: Floats, items: Items, counts: Longs, stored_flags: Mapping[str, Any]
    ) -> None:
        """Prepare to score with a model's `outputs`, its items' `counts` and its settings."""
        Predictor.__init__(self, outputs)
        super().__init__(items, counts, _LARGEST_PAIR_SHARES[items.lines])
        flags = TrainSettings().as_flags() | dict(stored_flags)
        correction = score_corrections(counts, flags)
        # As two more columns of the outputs, both biases are added by the one matrix product.
        biases = np.column_stack([correction, self._popularity]).astype(np.float32)
        self._outputs = np.hstack([outputs, biases])
        self._recency = recency_weights(WeightSettings.stored_in(flags))
        self._prior = _prior_weight(flags, self._recency, items.mean_length)
        if self._is_session:
            self.horizon = max(self.horizon, len(self._recency))

    def _odds(self, contexts: Contexts, is_counted: Flags, out: Floats | None) -> Floats:
        if self.takes_new_items:
            is_counted = is_counted & contexts.vectors.any(axis=1)
        if self._is_session:
            weights = _by_recency(contexts, is_counted, self._recency)
        else:
            weights = is_counted.astype(float)
        owners = contexts.owners
        evidence = np.bincount(owners, weights=weights, minlength=len(contexts.lengths))
        totals = np.where(evidence > 0, evidence + self._prior, 1)
        means = contexts.sums(weights / totals[owners])
        # The correction is weighted by the evidence's share, and the popularity by the prior's.
        evidence_shares = evidence / totals
        shares = np.column_stack([evidence_shares, 1 - evidence_shares]).astype(np.float32)
        return self._products(np.hstack([means, shares]), out)
