"""The compiled form of `pairs.mix_in_pairs`, for many contexts."""

import math
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import LOG2_E, clip, exp2, log
from fw2v.compute.jit import helper, kernel
from fw2v.compute.tiles import load, store
from fw2v.items.pairs import HALF_TRUSTED_STRENGTH, Strengths, Votes
from fw2v.items.top_scores import LARGEST_POWER, log_sum_of_row
from fw2v.types import Doubles, Floats, Ids, Matrix

# No partner's sum rounds to 0, as it would then be listed a second time.
_LEAST_SUM = np.float32(1e-20)


class _Partners(NamedTuple):
    """Room for the partners of one context. Each array has a register more than there are words."""

    sums: Floats  # by row, and 0 between two contexts
    rows: Ids  # in the order in which they were met, as are the next two
    parts: Floats
    scores: Floats


@helper
def _sum_strengths(votes: Votes, context: int, table: Strengths, partners: _Partners) -> int:
    """Fill the `sums` and the `rows` of a context's `partners`, and return their number."""
    sums = partners.sums
    count = 0
    for vote in range(votes.starts[context], votes.starts[context + 1]):
        if not votes.weights[vote]:
            continue
        item = votes.rows[vote]
        weight = np.float32(votes.weights[vote])
        for entry in range(table.starts[item], table.starts[item + 1]):
            partner = table.partners[entry]
            # Counting in place of a branch is quicker, as the branch cannot be predicted.
            partners.rows[count] = partner
            count += sums[partner] == 0
            sums[partner] += max(weight * table.values[entry], _LEAST_SUM)
    for vote in range(votes.starts[context], votes.starts[context + 1]):
        sums[votes.rows[vote]] *= votes.own_factors[vote]
    return count


@kernel
def _mix_in_pairs(
    scores: Matrix[Floats],
    normalizers: Doubles,
    votes: Votes,
    table: Strengths,
    largest_share: float,
    partners: _Partners,
) -> None:
    for context in range(len(scores)):
        row = scores[context]
        # This also brings the row into the cache, for the scattered reads below.
        normalizers[context] = log_sum_of_row(row)
        met_count = _sum_strengths(votes, context, table, partners)

        count = 0
        strength = 0.0
        all_parts = 0.0
        for partner in partners.rows[:met_count]:
            partner_sum = partners.sums[partner]
            partners.sums[partner] = 0
            if partner_sum > 0 and row[partner] > -math.inf:
                part = partner_sum * np.sqrt(partner_sum)
                partners.rows[count] = partner
                partners.parts[count] = part
                partners.scores[count] = row[partner]
                strength += np.float64(partner_sum)
                all_parts += np.float64(part)
                count += 1
        if not all_parts:
            continue

        share = largest_share * strength / (strength + HALF_TRUSTED_STRENGTH)
        normalizers[context] -= math.log1p(-share)
        normalizer = np.float32(normalizers[context])
        scale = np.float32(share / all_parts)
        own_scores = address(partners.scores, 0)
        parts = address(partners.parts, 0)
        for start in range(0, count, LANES):
            powers = (load(own_scores, start, LANES) - normalizer) * np.float32(LOG2_E)
            probabilities = exp2(clip(powers, LARGEST_POWER)) + load(parts, start, LANES) * scale
            store(own_scores, start, log(probabilities) + normalizer)
        for at in range(count):
            row[partners.rows[at]] = partners.scores[at]


def mix_in_pairs(scores: Floats, votes: Votes, table: Strengths, largest_share: float) -> Doubles:
    """Do as `pairs.mix_in_pairs` does, in compiled code."""
    room = scores.shape[1] + LANES
    partners = _Partners(
        sums=np.zeros(room, np.float32),
        rows=np.empty(room, np.int32),
        parts=np.zeros(room, np.float32),
        scores=np.zeros(room, np.float32),
    )
    normalizers = np.empty(len(scores))
    _mix_in_pairs(scores, normalizers, votes, table, largest_share, partners)
    return normalizers
