"""A permutation test of a word's change, which reassigns documents to the groups."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.comparing.documents import effective_uses
from fw2v.comparing.results import LEVEL, MIN_DOCUMENTS, Z_95
from fw2v.compute.random import random_key, shuffled
from fw2v.types import Doubles, Floats, Longs

_CHANGE_RUNS = 20  # permutations, which suffice for a mean
_PRIOR_RUNS = 10  # the weight, in permutations, that shrinks a word's variance to the mean one


class Sample(NamedTuple):
    """A word's mean context in each document that has it, group by group."""

    documents: Longs
    groups: Longs
    means: Floats  # less the weighted mean of all
    weights: Floats  # the effective numbers of uses


class WordTest(NamedTuple):
    scores: Floats  # the observed statistic, then each permutation's
    change: float
    interval: tuple[float, float]  # of the change, at 95%


def _count_splits(sizes: Sequence[int]) -> int:
    """Count the ways to divide documents into groups of these sizes, which have no names."""
    alike = [*sizes, *Counter(sizes).values()]
    return math.factorial(sum(sizes)) // math.prod(map(math.factorial, alike))


def _within(products: Floats, members: Floats) -> Doubles:
    """Sum a symmetric matrix over the pairs within each group, for each run of `members`."""
    runs, groups, documents = members.shape
    # The sums of the last group follow from the others', which halves the work for two.
    sums = (members[:, :-1].reshape(-1, documents) @ products).reshape(runs, groups - 1, documents)
    last = products.sum(axis=0) - sums.sum(axis=1)
    leading = np.einsum("rgd,rgd->rg", sums, members[:, :-1])
    return np.column_stack([leading, np.einsum("rd,rd->r", last, members[:, -1])]).astype(float)


def _change(means: Floats, probs: Floats, members: Floats) -> tuple[Floats, float]:
    """Return each run's mean squared distance between two groups, and the first's standard error.

    A pair of groups weighs as the product of their uses. The error is by the delta method.
    """
    weighted = members * probs
    shares = weighted.sum(axis=2)
    within = weighted / shares[..., np.newaxis]
    centres = (within.reshape(-1, len(means)) @ means).reshape(*shares.shape, -1)
    scales = 2 * shares / (shares * (1 - shares)).sum(axis=1, keepdims=True)
    squares = np.einsum("rg,rgk,rgk->r", scales, centres, centres)
    slopes = (2 * scales[0, :, np.newaxis] * centres[0]) @ means.T  # by group and document
    slopes -= np.einsum("gd,gd->g", within[0], slopes)[:, np.newaxis]
    spreads = ((within[0] * slopes) ** 2).sum(axis=1)
    return squares, math.sqrt((spreads / (1 - (within[0] ** 2).sum(axis=1)).clip(1e-6)).sum())


class Permutations:
    """Random orders of the documents, which come in groups of these `sizes`.

    `backgrounds` holds each document's mean context. Unless the documents `are_blocks`, one text
    may run on from each to the next.
    """

    def __init__(
        self, backgrounds: Floats, sizes: Longs, runs: int, seed: int, are_blocks: bool = False
    ) -> None:
        self._backgrounds, self._sizes, self._are_blocks = backgrounds, sizes, are_blocks
        self._groups, count = np.repeat(np.arange(len(sizes)), sizes), len(backgrounds)
        large = [size for size in sizes.tolist() if size >= MIN_DOCUMENTS]
        self.can_judge = _count_splits(large) >= 1 / LEVEL
        self.fewest = MIN_DOCUMENTS if self.can_judge else 1  # documents of a word, on each side
        orders = [shuffled(count, random_key(seed, "dealing", run)) for run in range(runs)]
        self._ranks = np.array([np.arange(count), *orders], np.int32)

    def _weights(self, uses: Floats, groups: Longs) -> Floats:
        """Return each document's effective number of uses.

        A group where the word is commoner is discounted less, so that frequency alone does not
        shift the balance between its bursts and its scattered uses.
        """
        own, size = np.bincount(groups, uses)[groups], self._sizes[groups]
        ratio = np.sqrt((uses.sum() - own) / (len(self._groups) - size) / (own / size))
        return effective_uses(uses, ratio)

    def _residuals(self, means: Floats, probs: Floats, docs: Longs) -> Floats:
        """Regress out the documents' style and topic, with a coefficient from 0 to 1."""
        topics = self._backgrounds[docs] - probs @ self._backgrounds[docs]
        covariance = probs @ np.einsum("ij,ij->i", means, topics)
        variance = probs @ np.einsum("ij,ij->i", topics, topics)
        return means - np.clip(covariance / (variance + np.float32(1e-30)), 0, 1) * topics

    def sample(self, sums: Floats, uses: Longs) -> Sample | None:
        """Return a word's sample, given its context sums by document, unless too few have it."""
        docs = np.flatnonzero(uses)
        most = np.bincount(groups := self._groups[docs], minlength=1).max()
        if min(most, len(docs) - most) < self.fewest:
            return None
        counts = uses[docs].astype(np.float32)
        weights = self._weights(counts, groups)
        probs, means = weights / weights.sum(), sums[docs] / counts[:, np.newaxis]
        # Among very few documents, the regression would take out any difference.
        means = self._residuals(means, probs, docs) if self.can_judge else means
        return Sample(docs, groups, means - probs @ means, weights)

    def _members(self, sample: Sample) -> Floats:
        """Return 1 where a document is in a group, by run, group and document."""
        sizes, ranks = np.bincount(sample.groups), self._ranks[:, sample.documents]
        ends = np.cumsum(sizes[sizes > 0])[:-1] - 1
        ordered = np.partition(ranks, ends[0]) if len(ends) == 1 else np.sort(ranks)
        members = np.ones((len(ranks), len(ends) + 1, ranks.shape[1]), np.float32)
        members[:, :-1] = ranks[:, np.newaxis] <= ordered[:, ends, np.newaxis]
        for group in range(len(ends), 0, -1):
            members[:, group] -= members[:, group - 1]
        return members

    def test(self, sample: Sample) -> WordTest:
        """Test a word. Each group keeps its number of the documents that have it.

        The statistic is the sum of squares between the groups, without any document's product with
        itself, over its standard error (Chen and Qin 2010). So only what recurs is evidence.
        """
        docs, _, means, weights = sample
        departures = means * weights[:, np.newaxis]
        products = departures @ departures.T
        np.fill_diagonal(products, 0)
        adjacent = np.flatnonzero((np.diff(docs) == 1) & (not self._are_blocks))
        products[adjacent, adjacent + 1] = products[adjacent + 1, adjacent] = 0

        # A pair's product counts 1 / share - 1 times within a group, and -1 times across two.
        members, probs = self._members(sample), weights / weights.sum()
        inverses = 1 / (members @ probs).astype(float)
        between = (_within(products, members) * inverses).sum(axis=1) - products.sum(dtype=float)
        products *= products
        variances = (_within(products, members) * inverses * (inverses - 2)).sum(axis=1)
        scores = between / np.sqrt((variances + products.sum(dtype=float)).clip(1e-30))

        squares, error = _change(means, probs, members[: 1 + _CHANGE_RUNS])
        excess = float(squares[0] - squares[1:].mean() * self.can_judge)
        change, low, high = (max(excess + side * Z_95 * error, 0) ** 0.5 for side in (0, -1, 1))
        return WordTest(scores.astype(np.float32), change, (low, high))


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
