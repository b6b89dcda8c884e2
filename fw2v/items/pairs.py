"""The item-item score of a context, and its mixture with the probabilities of the vectors.

Vectors generalize, but blur what a single item says. Counts are sharp, but know few pairs. The
mixture of the two beats both. `pair_mixing.py` has a compiled form of `mix_in_pairs`.
"""

from typing import NamedTuple

import numpy as np

from fw2v.formats.items import PAIR_UNIT, Pairs
from fw2v.items.prediction import log_sums
from fw2v.types import Doubles, Floats, Ids, Longs

# A pair's strength is its weight / (the item's count^0.75 * the partner's count^0.45 + SHRINKAGE).
_ITEM_POWER = 0.75
_PARTNER_POWER = 0.45
SHRINKAGE = 10.0
# The pairs get half of their largest share if the partners of an item add up to this strength.
HALF_TRUSTED_STRENGTH = 0.2


def count_factors(counts: Longs) -> tuple[Doubles, Doubles]:
    """Return each item's factor in the divisor of a strength: as the item, and as the partner."""
    as_floats = counts.astype(np.float64)
    return as_floats**_ITEM_POWER, as_floats**_PARTNER_POWER


class Strengths(NamedTuple):
    """The table of `Pairs`, with each pair's strength in place of its weight."""

    starts: Longs
    partners: Ids
    values: Floats

    @classmethod
    def of(cls, pairs: Pairs, counts: Longs) -> "Strengths":
        """Return the strengths of `pairs`, whose items have occurred `counts` times."""
        item_factors, partner_factors = count_factors(counts)
        divisors = np.repeat(item_factors, np.diff(pairs.starts)) * partner_factors[pairs.partners]
        values = pairs.weights / (PAIR_UNIT * (divisors + SHRINKAGE))
        return cls(np.array(pairs.starts), pairs.partners, values.astype(np.float32))


class Votes(NamedTuple):
    """The known items of several contexts, in turn. Context c has those from `starts[c]` on."""

    starts: Longs
    rows: Longs
    weights: Doubles  # Those of a context add up to 1.
    own_factors: Doubles  # Each multiplies the score that the item itself gets from the others.


def mix_in_pairs(scores: Floats, votes: Votes, table: Strengths, largest_share: float) -> Doubles:
    """Give the partners of each context's items a share of its probability.

    A partner's score is the weighted sum of its strengths, and its part of the share follows that
    score to the power of 1.5. The share grows with the sum of the scores.

    :param scores: A row of log odds for each context, which is changed in place.
    :param largest_share: The share of a context whose pairs are very strong.
    :return: The logarithm of each row's sum of odds.
    """
    normalizers = log_sums(scores)
    for number, row in enumerate(scores):
        own = slice(votes.starts[number], votes.starts[number + 1])
        sums = np.zeros(len(row))
        for item, weight in zip(votes.rows[own], votes.weights[own], strict=True):
            entries = slice(table.starts[item], table.starts[item + 1])
            sums[table.partners[entries]] += weight * table.values[entries]
        np.multiply.at(sums, votes.rows[own], votes.own_factors[own])
        partners = np.flatnonzero((sums > 0) & (row > -np.inf))
        if not len(partners):
            continue
        strength = sums[partners].sum()
        share = largest_share * strength / (strength + HALF_TRUSTED_STRENGTH)
        parts = sums[partners] ** 1.5
        # A larger normalizer takes the share from all the other scores at once.
        normalizers[number] -= np.log1p(-share)
        added = np.log(share * parts / parts.sum()) + normalizers[number]
        row[partners] = np.logaddexp(row[partners], added)
    return normalizers
