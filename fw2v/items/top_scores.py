"""The kernels that take a block of scores to each row's likeliest words."""

import math

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import LOG2_E, clip, exp2
from fw2v.compute.jit import helper, kernel
from fw2v.compute.reductions import any_above, lane_sum
from fw2v.compute.tiles import load, zeros
from fw2v.types import Doubles, Floats, Ids

NO_WORD = -1
_LOWEST = np.float32(-3e38)
_LARGEST_POWER = np.float32(100)  # of 2; anything lower adds nothing to a sum of 1 or more
_LANES_PER_SUM = 64 * LANES  # then the sum is carried on in double precision


@helper
def _highest(scores: Floats) -> np.float32:
    highest, row, whole = _LOWEST, address(scores, 0), len(scores) // LANES * LANES
    for start in range(0, len(scores), LANES):
        if start == whole or any_above(load(row, start, LANES), highest):
            for at in range(start, min(start + LANES, len(scores))):
                highest = max(highest, scores[at])
    return highest


@kernel
def _fill_log_sums(scores: Floats, sums: Doubles) -> None:
    whole = scores.shape[1] // LANES * LANES
    for number in range(len(scores)):
        highest, row, total = _highest(scores[number]), address(scores, number), 0.0
        for first in range(0, whole, _LANES_PER_SUM):
            part = zeros(1, LANES)
            for start in range(first, min(first + _LANES_PER_SUM, whole), LANES):
                powers = (load(row, start, LANES) - highest) * np.float32(LOG2_E)
                part += exp2(clip(powers, _LARGEST_POWER))
            total += lane_sum(part)
        for at in range(whole, scores.shape[1]):
            total += math.exp(scores[number, at] - highest)
        sums[number] = highest + math.log(max(total, 1.0))


def log_sums(scores: Floats) -> Doubles:
    """Return what `prediction.log_sums` does, with SIMD."""
    sums = np.empty(len(scores))
    _fill_log_sums(scores, sums)
    return sums


@kernel
def select_best(scores: Floats, words: Ids, best: Floats) -> None:
    """Fill each row of `words` and `best`, highest first. Ties go to the earlier word.

    Where too few scores are above -inf, the rest of the row is NO_WORD.
    """
    count, last = scores.shape[1], words.shape[1] - 1
    for number in range(len(scores)):
        row, listed, highest = address(scores, number), words[number], best[number]
        for place in range(last + 1):
            listed[place], highest[place] = NO_WORD, -math.inf
        for start in range(0, count, LANES):
            if start + LANES <= count and not any_above(load(row, start, LANES), highest[last]):
                continue
            for word in range(start, min(start + LANES, count)):
                score, place = scores[number, word], last
                if score > highest[last]:
                    while place and highest[place - 1] < score:
                        listed[place], highest[place] = listed[place - 1], highest[place - 1]
                        place -= 1
                    listed[place], highest[place] = word, score
