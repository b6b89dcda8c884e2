"""How likely the items of a session are to recur, by how often and how recently they were seen.

What recurs more often than by chance is a part of a mixture, and so needs no vector. What recurs
less often has its score lowered in proportion.
"""

from typing import NamedTuple

import numpy as np

from fw2v.formats.items import Items
from fw2v.items.prediction import Contexts, NewItems
from fw2v.types import Doubles, Flags, Floats, Longs

_MAX_REPEAT_PROBABILITY = 0.95  # All the repeats of a session together get at most this.
# A rate of repeats is counted as if there had been this many more occasions, all without a repeat,
# so that a few sessions do not set it.
_PRIOR_OCCASIONS = 10
_RATIO_SMOOTHING = 0.01  # It is added to both sides of a ratio of repeats, so that neither is 0.
# The vectors and the pairs have learned from the repeats too, and would count them a second time.
# So where repeats are common, a seen item keeps only this share of the score that those give it.
_SHARE_KEPT_BY_REPEAT = 1 / 3


class Seen(NamedTuple):
    """The different items of each context."""

    places: Longs  # of each one's latest copy, among the words of the contexts
    owners: Longs
    rows: Longs
    steps: Longs  # since that copy, which is 1 for the last item of a context
    times: Longs  # how many of its copies were counted

    @classmethod
    def among(cls, contexts: Contexts, is_counted: Flags) -> "Seen":
        """Return the items of `contexts` that have a row, and count the copies `is_counted`."""
        backwards = np.flatnonzero(contexts.rows >= 0)[::-1]
        all_owners = contexts.owners
        row_count = contexts.rows.max(initial=0) + 1
        keys = all_owners[backwards] * row_count + contexts.rows[backwards]
        _, first_met, kinds = np.unique(keys, return_index=True, return_inverse=True)
        places = backwards[first_met]
        owners = all_owners[places]
        return cls(
            places=places,
            owners=owners,
            rows=contexts.rows[places],
            steps=contexts.starts[owners + 1] - places,
            times=np.bincount(kinds[is_counted[backwards]], minlength=len(places)),
        )


class RepeatRates:
    """The rates at which items recurred in the sessions of training."""

    def __init__(self, items: Items) -> None:
        """Take a record that has `repeats`."""
        assert items.repeats
        self.bins = items.repeat_bins
        by_bin = np.reshape(items.repeats, (3, len(self.bins.times), -1))
        possible, observed, by_chance = by_bin
        self._excess_rates = (observed - by_chance).clip(min=0) / (possible + _PRIOR_OCCASIONS)

        possible, observed, by_chance = by_bin.sum(axis=1)
        counted_steps = max(int(np.count_nonzero(possible)), 1)
        ratios = ((observed + _RATIO_SMOOTHING) / (by_chance + _RATIO_SMOOTHING))[:counted_steps]
        least_of_common = _SHARE_KEPT_BY_REPEAT if items.pairs else 1
        self._factors = np.where(ratios < 1, ratios, np.maximum(1 / ratios, least_of_common))

    def factors(self, seen: Seen) -> Doubles:
        """Return what multiplies the odds that each of the `seen` items has like any other."""
        return self._factors[self.bins.of_steps(seen.steps).clip(max=len(self._factors) - 1)]

    def mix_in(self, scores: Floats, normalizers: Doubles, seen: Seen) -> NewItems:
        """Give the `seen` items the probability by which they recur more often than by chance.

        :param scores: A row of log odds for each context, which is changed in place.
        :param normalizers: The logarithm of each row's sum of odds, which is changed too.
        :return: The scores of the items that have no column in `scores`.
        """
        bins = self.bins
        rates = self._excess_rates[bins.of_times(seen.times), bins.of_steps(seen.steps)]
        chances = np.where(seen.steps <= bins.horizon, rates, 0)
        totals = np.bincount(seen.owners, weights=chances, minlength=len(scores))
        chances *= _MAX_REPEAT_PROBABILITY / totals.clip(min=_MAX_REPEAT_PROBABILITY)[seen.owners]
        # A larger normalizer takes the repeats' share from all the other scores at once.
        normalizers -= np.log1p(-totals.clip(max=_MAX_REPEAT_PROBABILITY))
        with np.errstate(divide="ignore"):
            added = np.log(chances) + normalizers[seen.owners]
        is_known = seen.rows < scores.shape[1]
        known = seen.owners[is_known], seen.rows[is_known]
        scores[known] = np.logaddexp(scores[known], added[is_known])
        is_new = ~is_known & (chances > 0)
        return NewItems(seen.owners[is_new], seen.rows[is_new], added[is_new].astype(np.float32))
