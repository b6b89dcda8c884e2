"""The baselines of a recommender's hit rate, which count and have no vectors.

One guesses the commonest items, and the other the partners of the items that it is shown. In a
session, both repeat items at the rates that were counted, as the model does.
"""

from typing import Any

import numpy as np

from fw2v.evaluation.hits import Trial, count_hits
from fw2v.formats.items import Items
from fw2v.items.recommender import CountingRecommender
from fw2v.types import Longs

# Popularity keeps the rest, and so fills up a list when the partners are too few.
_SHARE_OF_PAIRS = 0.95


def baseline_hit_rates(
    items: Items, counts: Longs, trials: list[Trial], top: int
) -> dict[str, Any]:
    """Return the baselines' entries in the report. That of pairs is None if `items` has none.

    :param items: What was counted in the corpus.
    :param counts: How often each item occurred there.
    :param top: The number of guesses in each trial.
    """
    never_seen = np.flatnonzero(counts == 0).tolist()

    def hit_rate(share_of_pairs: float) -> float:
        predictor = CountingRecommender(items, counts, share_of_pairs)
        hits = count_hits(predictor, trials, top, words=len(counts), untrained_rows=never_seen)
        return hits / len(trials)

    return {
        "commonest_hit_rate": hit_rate(0),
        "cooccurrence_hit_rate": hit_rate(_SHARE_OF_PAIRS) if items.pairs else None,
    }
