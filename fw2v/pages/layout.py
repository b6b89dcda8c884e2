"""A 2-D layout of many words, by LargeVis (Tang et al. 2016).

It keeps somewhat fewer neighbours together than t-SNE, in seconds where that takes minutes.
"""

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import fill_permutation, fill_uniform, random_halves, random_key
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import load
from fw2v.pages.cells import near_rows
from fw2v.progress import Listener, Progress
from fw2v.types import Floats, Ids, Matrix

_NEIGHBOURS = 12  # of each word, which attract it
_EPOCHS = 300
_NEGATIVES = 8  # random words that repel a word, each time that a neighbour attracts it
_REPULSION = 5  # the weight of each of those
_INITIAL_SPREAD = 5.0  # the standard deviation of the first points
_INITIAL_NOISE = 0.1
_ONE = np.float32(1)


@helper
def _attract(points: Floats, word: int, other: int, rate: np.float32) -> None:
    """Draw two neighbours together, to raise the log of P(edge) = 1 / (1 + d²)."""
    dx = points[word, 0] - points[other, 0]
    dy = points[word, 1] - points[other, 1]
    step = (rate + rate) / (_ONE + dx * dx + dy * dy)
    points[word, 0] -= step * dx
    points[word, 1] -= step * dy
    points[other, 0] += step * dx
    points[other, 1] += step * dy


@helper
def _repel(points: Floats, word: int, others: Floats, first: int, rate: np.float32) -> None:
    """Push a word from the _NEGATIVES points of `others` that start at the column `first`."""
    dx = load(address(others, 0), first, _NEGATIVES) - points[word, 0]
    dy = load(address(others, 1), first, _NEGATIVES) - points[word, 1]
    inverse_odds = dx * dx + dy * dy + _ONE
    steps = rate * np.float32(2 * _REPULSION) / (inverse_odds * inverse_odds)
    points[word, 0] -= lane_sum(steps * dx)
    points[word, 1] -= lane_sum(steps * dy)


@kernel
def _run_epoch(
    points: Matrix[Floats],
    neighbours: Matrix[Ids],
    order: Ids,
    others: Matrix[Floats],
    rate: float,
    key: int,
) -> None:
    """Sample each word's edges to its neighbours, the nearer ones more often.

    :param order: The words in a random order.
    :param others: Scratch space, with a row for each axis. It gets the points in that order, so
        that one load fetches the negatives of an edge.
    """
    count, top = neighbours.shape
    for column in range(others.shape[1]):
        word = order[column if column < count else column % count]
        others[0, column] = points[word, 0]
        others[1, column] = points[word, 1]
    # One rank of all words comes before the next, so that no step waits for the last one.
    for rank in range(top):
        # Even steps from a random start give each edge a chance of 2 / (rank + 2).
        start, _ = random_halves(key, -1 - rank)
        for half_steps in range(start % (rank + 2), 2 * count, rank + 2):
            word = half_steps >> 1
            draw, _ = random_halves(key, word * top + rank)
            first = (draw * count) >> 32  # This scales the draw to a column without a division.
            _attract(points, word, neighbours[word, rank], np.float32(rate))
            _repel(points, word, others, first, np.float32(rate))


def _initial_points(units: Floats, seed: int) -> Floats:
    """Return the first two principal components, with noise that parts equal vectors."""
    centred = units - units.mean(axis=0)
    _, eigenvectors = np.linalg.eigh(centred.T @ centred)  # in order of rising variance
    components = centred @ eigenvectors[:, -2:]
    points = np.empty((len(units), 2), np.float32)
    fill_uniform(points, size=2, bound=_INITIAL_NOISE, key=random_key(seed, "layout"))
    points += components * (_INITIAL_SPREAD / (components.std() + 1e-9))
    return points


def _in_unit_square(points: Floats) -> Floats:
    """Centre the points in the unit square, and scale both axes alike to fill it."""
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return centred / (2 * np.abs(centred).max() + np.float32(1e-9)) + np.float32(0.5)


def laid_out(units: Floats, seed: int, threads: int, listener: Listener) -> Floats:
    """Return a point in the unit square for each of two or more unit vectors."""
    neighbours = near_rows(units, _NEIGHBOURS, threads)
    points = _initial_points(units, seed)
    order = np.empty(len(units), np.int32)
    others = np.empty((2, len(units) + _NEGATIVES), np.float32)
    for epoch in range(_EPOCHS):
        listener(Progress("Mapping", epoch, _EPOCHS))
        rate = (1 - epoch / _EPOCHS) ** 2
        fill_permutation(order, random_key(seed, "negatives", epoch))
        _run_epoch(points, neighbours, order, others, rate, random_key(seed, "layout", epoch))
    return _in_unit_square(points)
