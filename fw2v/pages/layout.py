"""A 2-D layout of many words, by LargeVis (Tang et al. 2016).

It keeps somewhat fewer neighbours together than t-SNE, in seconds where that takes minutes.
"""

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import fill_uniform, random_halves, random_key
from fw2v.progress import Listener, Progress
from fw2v.types import Floats, Ids
from fw2v.vectors.all_pairs import nearest_to_each

_NEIGHBOURS = 12  # of each word, which attract it
_EPOCHS = 300
_NEGATIVES = 8  # random words that repel a word, each time that a neighbour attracts it
_REPULSION = 5  # the weight of each of those
_LONGEST_STEP = 4.0  # along one axis, before the learning rate
_INITIAL_SPREAD = 5.0  # the standard deviation of the first points
_INITIAL_NOISE = 0.1


@helper
def _move(points: Floats, word: int, other: int, attracts: bool, rate: float) -> None:
    """Draw two neighbours together, or push a word from a random one. P(edge) = 1 / (1 + d²)."""
    dx = points[word, 0] - points[other, 0]
    dy = points[word, 1] - points[other, 1]
    square = dx * dx + dy * dy
    slope = -2 / (1 + square) if attracts else 2 * _REPULSION / (1 + square) ** 2
    for axis, gap in enumerate((dx, dy)):
        step = rate * min(max(slope * gap, -_LONGEST_STEP), _LONGEST_STEP)
        points[word, axis] += step
        if attracts:
            points[other, axis] -= step


@kernel
def _run_epoch(points: Floats, neighbours: Ids, rate: float, key: int) -> None:
    """Sample each word's edges to its neighbours, the nearer ones more often."""
    count, top = neighbours.shape
    for word in range(count):
        for rank in range(top):
            # Each edge has its own random numbers: one to sample it, and one for each negative.
            counter = (word * top + rank) * (_NEGATIVES + 1)
            draw, _ = random_halves(key, counter)
            # The draw has 32 bits, so the edge is taken with a chance of 2 / (rank + 2).
            if draw * (rank + 2) >= 2 << 32:
                continue
            _move(points, word, neighbours[word, rank], attracts=True, rate=rate)
            for negative in range(1, _NEGATIVES + 1):
                draw, _ = random_halves(key, counter + negative)
                other = (draw * count) >> 32  # This scales the draw to a row without a division.
                _move(points, word, other, attracts=False, rate=rate)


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
    batches = [heaps.rows for heaps in nearest_to_each(units, _NEIGHBOURS, threads)]
    neighbours = np.concatenate(batches).astype(np.int32)
    points = _initial_points(units, seed)
    for epoch in range(_EPOCHS):
        listener(Progress("Mapping", epoch, _EPOCHS))
        rate = (1 - epoch / _EPOCHS) ** 2
        _run_epoch(points, neighbours, rate, random_key(seed, "layout", epoch))
    return _in_unit_square(points)
