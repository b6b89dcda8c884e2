"""A 2-D layout of many words, by LargeVis (Tang et al. 2016).

It keeps somewhat fewer neighbours together than t-SNE, in seconds where that takes minutes.
"""

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import fill_uniform, random_halves, random_key
from fw2v.progress import Listener, Progress
from fw2v.types import Floats, Ids
from fw2v.vectors.all_pairs import nearest_to_each

_NEIGHBOURS = 12
_EPOCHS, _NEGATIVES, _REPULSION = 300, 8, 5
_LONGEST_STEP = 4.0
_INITIAL_SPREAD = 5.0


@helper
def _move(points: Floats, word: int, other: int, attracts: bool, rate: float) -> None:
    """Draw two neighbours together, or push a word from a random one. P(edge) = 1 / (1 + d²)."""
    dx, dy = points[word, 0] - points[other, 0], points[word, 1] - points[other, 1]
    square = dx * dx + dy * dy
    slope = -2 / (1 + square) if attracts else 2 * _REPULSION / (1 + square) ** 2
    for axis, gap in enumerate((dx, dy)):
        step = rate * min(max(slope * gap, -_LONGEST_STEP), _LONGEST_STEP)
        points[word, axis] += step
        if attracts:
            points[other, axis] -= step


@kernel
def _run_epoch(points: Floats, neighbours: Ids, rate: float, key: int) -> None:
    count, top = neighbours.shape
    for word in range(count):
        for rank in range(top):
            counter = (word * top + rank) * (_NEGATIVES + 1)
            if random_halves(key, counter)[0] * (rank + 2) >> 33:  # an edge weighs 2 / (rank + 2)
                continue
            _move(points, word, neighbours[word, rank], True, rate)
            for sample in range(1, _NEGATIVES + 1):
                other = random_halves(key, counter + sample)[0] * count >> 32
                _move(points, word, other, False, rate)


def _initial(units: Floats, seed: int) -> Floats:
    """Return the first two principal components, with noise that parts equal vectors."""
    centred = units - units.mean(axis=0)
    components = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    points = np.empty((len(units), 2), np.float32)
    fill_uniform(points, 2, 0.1, random_key(seed, "layout"))
    points += components * (_INITIAL_SPREAD / (components.std() + 1e-9))
    return points


def laid_out(units: Floats, seed: int, threads: int, listener: Listener) -> Floats:
    """Return a point in the unit square for each of two or more unit vectors."""
    nearest = [heaps.rows for heaps in nearest_to_each(units, _NEIGHBOURS, threads)]
    neighbours, points = np.concatenate(nearest).astype(np.int32), _initial(units, seed)
    for epoch in range(_EPOCHS):
        listener(Progress("Mapping", epoch, _EPOCHS))
        rate = (1 - epoch / _EPOCHS) ** 2
        _run_epoch(points, neighbours, rate, random_key(seed, "layout", epoch))
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return points / (2 * np.abs(points).max() + np.float32(1e-9)) + np.float32(0.5)
