"""The kernels that take a block of scores to each row's likeliest words."""

import math

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import LOG2_E, clip, exp2
from fw2v.compute.jit import helper, kernel
from fw2v.compute.reductions import any_above, lane_sum
from fw2v.compute.tiles import load, zeros
from fw2v.types import Doubles, Floats, Ids, Matrix

NO_WORD = -1
_LOWEST = np.float32(-3e38)  # It is finite, as -inf less -inf would be NaN.
# A power of 2 below the negative of this adds nothing to a sum of 1 or more.
LARGEST_POWER = np.float32(100)
_TERMS_PER_SUM = 64 * LANES  # After so many terms, a sum is carried on in double precision.
_SCORES_AHEAD = 1024  # Scores are fetched so far ahead, as the CPU alone does that too late.
_COMMONEST_WORDS = 1024
_LARGEST_SAFE_SUM = 2.0**40  # No term of a smaller sum was clipped, or lost much precision.


@helper
def _highest(scores: Floats) -> np.float32:
    """Return the highest score. Only a register that holds a higher one is read lane by lane."""
    highest = _LOWEST
    row = address(scores, 0)
    tail_start = len(scores) // LANES * LANES
    for start in range(0, len(scores), LANES):
        if start == tail_start or any_above(load(row, start, LANES), highest):
            for at in range(start, min(start + LANES, len(scores))):
                highest = max(highest, scores[at])
    return highest


@helper
def _sum_of_odds(scores: Floats, shift: np.float32) -> float:
    """Return the sum of exp(score - shift), in which no term counts for more than 2^100."""
    row = address(scores, 0)
    tail_start = len(scores) // LANES * LANES
    total = 0.0
    for first in range(0, tail_start, _TERMS_PER_SUM):
        partial_sums = zeros(1, LANES)
        for start in range(first, min(first + _TERMS_PER_SUM, tail_start), LANES):
            prefetch(row, start + _SCORES_AHEAD)
            powers = (load(row, start, LANES) - shift) * np.float32(LOG2_E)
            partial_sums += exp2(clip(powers, LARGEST_POWER))
        total += lane_sum(partial_sums)
    for at in range(tail_start, len(scores)):
        total += math.exp(scores[at] - shift)
    return total


@helper
def log_sum_of_row(scores: Floats) -> float:
    """Return the logarithm of the softmax's denominator, mostly in a single pass over `scores`."""
    # The commonest words come first, and the highest of their scores is seldom far from the top.
    shift = _highest(scores[:_COMMONEST_WORDS])
    total = _sum_of_odds(scores, shift)
    if total > _LARGEST_SAFE_SUM:
        shift = _highest(scores)
        total = _sum_of_odds(scores, shift)
    # The score that gave the shift adds 1, so the total is less only where all scores are -inf.
    return np.float64(shift) + math.log(max(total, 1.0))


@kernel
def _fill_log_sums(scores: Matrix[Floats], sums: Doubles) -> None:
    for number in range(len(scores)):
        sums[number] = log_sum_of_row(scores[number])


def log_sums(scores: Floats) -> Doubles:
    """Return the logarithm of each row's softmax denominator: `prediction.log_sums` in SIMD."""
    sums = np.empty(len(scores))
    _fill_log_sums(scores, sums)
    return sums


@kernel
def select_best(scores: Matrix[Floats], words: Matrix[Ids], best: Matrix[Floats]) -> None:
    """Find the highest scores of each row, highest first. Ties go to the earlier word.

    :param scores: A row for each context, and a column for each word.
    :param words: Receives each row's best words, and then NO_WORD if too few are above -inf.
    :param best: Receives their scores.
    """
    word_count = scores.shape[1]
    last = words.shape[1] - 1
    for number in range(len(scores)):
        row = address(scores, number)
        top_words = words[number]
        top_scores = best[number]
        for place in range(last + 1):
            top_words[place] = NO_WORD
            top_scores[place] = -math.inf
        for start in range(0, word_count, LANES):
            # One comparison rules out a whole register of words.
            is_whole = start + LANES <= word_count
            if is_whole and not any_above(load(row, start, LANES), top_scores[last]):
                continue
            for word in range(start, min(start + LANES, word_count)):
                score = scores[number, word]
                if score > top_scores[last]:
                    place = last
                    while place and top_scores[place - 1] < score:
                        top_words[place] = top_words[place - 1]
                        top_scores[place] = top_scores[place - 1]
                        place -= 1
                    top_words[place] = word
                    top_scores[place] = score
