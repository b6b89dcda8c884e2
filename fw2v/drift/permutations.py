"""Judging a word's change against what it does when its documents are dealt at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.random import random_key, shuffled
from fw2v.types import Doubles, Floats, Longs

FEWEST_DOCUMENTS = 3  # of a word, on each side
_ALIKE = 0.3  # the correlation that is assumed between a word's uses in one document
_FOR_CHANGE = 20  # dealings, which are plenty for a mean
# A word's spread is drawn towards the usual one, as if by so many more dealings.
_PRIOR_RUNS = 10


class Trial(NamedTuple):
    scores: Floats  # as the documents lie, and then in each dealing
    change: float


class Permutations:
    """`backgrounds` has each document's mean context. The first `before` are the earlier side's."""

    def __init__(self, backgrounds: Floats, before: int, runs: int, seed: int) -> None:
        count = len(backgrounds)
        self._backgrounds, self._before, self._after = backgrounds, before, count - before
        orders = [shuffled(count, random_key(seed, "dealing", run)) for run in range(runs)]
        self._places = np.array([np.arange(count), *orders], np.int32)

    def _weights(self, uses: Floats, before: int) -> Floats:
        """Further uses in one document tell less and less.

        On the side where the word is commoner they fade later, so that frequency alone does not
        shift the balance between its bursts and its scattered uses.
        """
        rates = uses[:before].sum() / self._before, uses[before:].sum() / self._after
        alike = np.repeat(np.sqrt(np.divide(rates[::-1], rates)), [before, len(uses) - before])
        return (uses / (1 + np.minimum(_ALIKE * alike, 1) * (uses - 1))).astype(np.float32)

    def _own_part(self, means: Floats, shares: Floats, held: Longs) -> Floats:
        """Without the documents' own style and topic, of which a word takes from none to all."""
        around = self._backgrounds[held] - shares @ self._backgrounds[held]
        along = shares @ np.einsum("ij,ij->i", means, around)
        spread = shares @ np.einsum("ij,ij->i", around, around)
        own: Floats = means - np.clip(along / (spread + np.float32(1e-30)), 0, 1) * around
        return own

    def trial(self, sums: Floats, uses: Longs) -> Trial | None:
        """Of a word's contexts in each document. Each side keeps its number of those that hold it.

        The score is the squared distance between the sides, less what any one document adds by
        itself, over its standard error (Chen and Qin 2010). So only what recurs is evidence.
        """
        held = np.flatnonzero(uses)
        before = int(np.searchsorted(held, self._before))
        if min(before, len(held) - before) < FEWEST_DOCUMENTS:
            return None
        counts = uses[held].astype(np.float32)
        weights = self._weights(counts, before)
        shares = weights / weights.sum()
        means = self._own_part(sums[held] / counts[:, np.newaxis], shares, held)
        departures = (means - shares @ means) * weights[:, np.newaxis]
        products = departures @ departures.T
        np.fill_diagonal(products, 0)
        next_door = np.flatnonzero(np.diff(held) == 1)  # one text may run on from one to the other
        products[next_door, next_door + 1] = products[next_door + 1, next_door] = 0

        places = self._places[:, held]
        last = np.partition(places, before - 1, axis=1)[:, before - 1 : before]
        dealt = (places <= last).astype(np.float32)
        signs = dealt - (dealt @ shares)[:, np.newaxis]
        distances = np.einsum("ij,ij->i", signs @ products, signs)
        signs *= signs
        variances = np.einsum("ij,ij->i", signs @ (products * products), signs)

        old = dealt[: 1 + _FOR_CHANGE] * shares
        new = shares - old
        moves = (new / new.sum(1, keepdims=True) - old / old.sum(1, keepdims=True)) @ means
        squares = np.einsum("ij,ij->i", moves, moves)
        change = max(float(squares[0] - squares[1:].mean()), 0) ** 0.5
        return Trial(distances / np.sqrt(variances + 1e-30), change)


def discovery_rates(trials: Sequence[Trial]) -> Doubles:
    """By Benjamini and Hochberg (1995).

    Each score is standardised by the word's others. All words' dealings then make one null, which
    reaches far smaller chances than one word's could.
    """
    from scipy.stats import false_discovery_control

    own = np.array([trial.scores for trial in trials], float)
    others = own.shape[1] - 1 + _PRIOR_RUNS
    means = (own.sum(axis=1, keepdims=True) - own) / others
    squares = own * own
    prior = _PRIOR_RUNS * squares[:, 1:].mean() + 1e-9
    variances = (squares.sum(axis=1, keepdims=True) - squares + prior) / others - means * means
    standard = np.round((own - means) / np.sqrt(variances), 4)  # so that equal dealings tie
    null = np.sort(standard[:, 1:], axis=None)
    as_large = len(null) - np.searchsorted(null, standard[:, 0])
    return false_discovery_control((1 + as_large) / (1 + len(null)))
