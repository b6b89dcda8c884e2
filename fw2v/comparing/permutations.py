"""A permutation test of a word's change, which reassigns documents to the two sides."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.comparing.results import LEVEL
from fw2v.compute.random import random_key, shuffled
from fw2v.types import Doubles, Floats, Longs

_MANY_DOCUMENTS = 100
MIN_DOCUMENTS = 3  # of a word, on each side
_CORRELATION = 0.3  # assumed between a word's uses in one document
_CHANGE_RUNS = 20  # permutations, which suffice for a mean
_Z_95 = 1.96
_PRIOR_RUNS = 10  # the weight, in permutations, that shrinks a word's variance to the mean one


class WordTest(NamedTuple):
    scores: Floats  # the observed statistic, then each permutation's
    change: float
    interval: tuple[float, float]  # of the change, at 95%


def _error_of_square(along: Floats, probs: Floats, before: int) -> float:
    """Return the standard error of the squared distance between the sides, by the delta method.

    `along` holds the product of each document's mean with the difference between the sides.
    """
    variance = 0.0
    for side in slice(before), slice(before, None):
        shares = probs[side] / probs[side].sum()
        spread = np.sum((shares * (along[side] - shares @ along[side])) ** 2)
        variance += float(spread / max(1 - shares @ shares, 1e-6))
    return 2 * math.sqrt(variance)


class Permutations:
    """Random orders of the documents, of which the first `before` are the earlier side's.

    `backgrounds` holds each document's mean context. Unless the documents `are_blocks`, one text
    may run on from each to the next.
    """

    def __init__(
        self, backgrounds: Floats, before: int, runs: int, seed: int, are_blocks: bool = False
    ) -> None:
        count = len(backgrounds)
        self._backgrounds, self._before, self._after = backgrounds, before, count - before
        self._are_blocks = are_blocks
        # Each split of equal sides has a mirror image with the same score.
        splits = (
            math.comb(count, before) / (1 + (2 * before == count))
            if count < _MANY_DOCUMENTS
            else math.inf
        )
        self.can_judge = min(before, count - before) >= MIN_DOCUMENTS and splits * LEVEL >= 1
        orders = [shuffled(count, random_key(seed, "dealing", run)) for run in range(runs)]
        self._ranks = np.array([np.arange(count), *orders], np.int32)

    def _weights(self, uses: Floats, before: int) -> Floats:
        """Return each document's effective number of uses, as those in one are correlated.

        The side where the word is commoner is discounted less, so that frequency alone does not
        shift the balance between its bursts and its scattered uses.
        """
        rates = uses[:before].sum() / self._before, uses[before:].sum() / self._after
        ratio = np.repeat(np.sqrt(np.divide(rates[::-1], rates)), [before, len(uses) - before])
        return (uses / (1 + np.minimum(_CORRELATION * ratio, 1) * (uses - 1))).astype(np.float32)

    def _residuals(self, means: Floats, probs: Floats, docs: Longs) -> Floats:
        """Regress out the documents' style and topic, with a coefficient from 0 to 1."""
        topics = self._backgrounds[docs] - probs @ self._backgrounds[docs]
        covariance = probs @ np.einsum("ij,ij->i", means, topics)
        variance = probs @ np.einsum("ij,ij->i", topics, topics)
        return means - np.clip(covariance / (variance + np.float32(1e-30)), 0, 1) * topics

    def test(self, sums: Floats, uses: Longs) -> WordTest | None:
        """Test a word, given its context sums by document. Return None if too few contain it.

        Each side keeps its number of documents with the word. The statistic is the squared distance
        between the sides, without any document's product with itself, over its standard error (Chen
        and Qin 2010). So only what recurs is evidence.
        """
        docs = np.flatnonzero(uses)
        before = int(np.searchsorted(docs, self._before))
        if min(before, len(docs) - before) < (MIN_DOCUMENTS if self.can_judge else 1):
            return None
        counts = uses[docs].astype(np.float32)
        weights = self._weights(counts, before)
        probs = weights / weights.sum()
        means = sums[docs] / counts[:, np.newaxis]
        # Among very few documents, the regression would take out any difference.
        means = self._residuals(means, probs, docs) if self.can_judge else means
        departures = (means - probs @ means) * weights[:, np.newaxis]
        products = departures @ departures.T
        np.fill_diagonal(products, 0)
        adjacent = np.flatnonzero((np.diff(docs) == 1) & (not self._are_blocks))
        products[adjacent, adjacent + 1] = products[adjacent + 1, adjacent] = 0

        ranks = self._ranks[:, docs]
        last = np.partition(ranks, before - 1, axis=1)[:, before - 1 : before]
        is_before = (ranks <= last).astype(np.float32)
        signs = is_before - (is_before @ probs)[:, np.newaxis]
        distances = np.einsum("ij,ij->i", signs @ products, signs)
        signs *= signs
        variances = np.einsum("ij,ij->i", signs @ (products * products), signs)

        old = is_before[: 1 + _CHANGE_RUNS] * probs
        new = probs - old
        moves = (new / new.sum(1, keepdims=True) - old / old.sum(1, keepdims=True)) @ means
        squares = np.einsum("ij,ij->i", moves, moves)
        excess = float(squares[0] - squares[1:].mean() * self.can_judge)
        margin = _Z_95 * _error_of_square(means @ moves[0], probs, before)
        change, low, high = (max(excess + side * margin, 0) ** 0.5 for side in (0, -1, 1))
        return WordTest(distances / np.sqrt(variances + 1e-30), change, (low, high))


def _p_of_split(standard: Doubles) -> float:
    """Return how often a permutation has a word as sure as the true split's surest.

    Words move together, as with an author's style, so a pooled null alone would find some in too
    many random splits.
    """
    pooled, words = np.sort(standard, axis=None), len(standard)
    as_large = len(pooled) - np.searchsorted(pooled, -np.sort(-standard, axis=0))
    least_q = (as_large / np.arange(1, words + 1)[:, np.newaxis]).min(axis=0)
    return float(np.mean(least_q <= least_q[0]))


def q_values(trials: Sequence[WordTest]) -> Doubles:
    """Return each word's q-value (Benjamini and Hochberg 1995).

    Each score is standardised by the word's other scores. All words' permutations are then pooled
    into one null distribution, which resolves far smaller p-values than one word's could. No q
    is below the p-value of the split as a whole.
    """
    from scipy.stats import false_discovery_control

    scores = np.array([trial.scores for trial in trials], float)
    others = scores.shape[1] - 1 + _PRIOR_RUNS
    means = (scores.sum(axis=1, keepdims=True) - scores) / others
    squares = scores * scores
    prior = _PRIOR_RUNS * squares[:, 1:].mean() + 1e-9
    variances = (squares.sum(axis=1, keepdims=True) - squares + prior) / others - means * means
    standard = np.round((scores - means) / np.sqrt(variances), 4)  # so that equal permutations tie
    null = np.sort(standard[:, 1:], axis=None)
    as_large = len(null) - np.searchsorted(null, standard[:, 0])
    rates = false_discovery_control((1 + as_large) / (1 + len(null)))
    return np.maximum(rates, _p_of_split(standard))
