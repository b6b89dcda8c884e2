"""The nearest neighbours of many words, nearly exactly, by searching only within clusters."""

import numpy as np

from fw2v.types import Floats, Ids
from fw2v.vectors import cosines
from fw2v.vectors.all_pairs import nearest_to_each

_MOST_SEARCHED_EXACTLY = 40_000  # words; the time of that search grows with their square
_WORDS_PER_CENTRE = 1000
_CELLS_PER_WORD = 4  # Each word is sought in the cells of so many nearest centres.
_SAMPLED_PER_CENTRE = 100
_ROUNDS = 4  # of k-means
_ROWS_AT_ONCE = 8192


def _centres(units: Floats) -> Floats:
    """Return the centres of a few rounds of spherical k-means, on a sample of the rows."""
    sample = units[:: _WORDS_PER_CENTRE // _SAMPLED_PER_CENTRE].copy()
    centres = sample[::_SAMPLED_PER_CENTRE]
    for _ in range(_ROUNDS):
        nearest = (sample @ centres.T).argmax(axis=1)
        is_member = nearest == np.arange(len(centres))[:, np.newaxis]
        centres = cosines.units(is_member.astype(np.float32) @ sample)
    return centres


def _cells(units: Floats) -> Ids:
    """Return the numbers of each row's cells."""
    centres = _centres(units)
    parts = []
    for start in range(0, len(units), _ROWS_AT_ONCE):
        scores = units[start : start + _ROWS_AT_ONCE] @ centres.T
        parts.append(
            np.argpartition(-scores, _CELLS_PER_WORD)[:, :_CELLS_PER_WORD].astype(np.int32)
        )
    return np.concatenate(parts)


def _exact(units: Floats, top: int, threads: int) -> tuple[Ids, Floats]:
    batches = list(nearest_to_each(units, top, threads))
    rows = np.concatenate([heaps.rows for heaps in batches])
    return rows, np.concatenate([heaps.cosines for heaps in batches])


def _best_distinct(rows: Ids, scores: Floats, top: int) -> Ids:
    """Return the `top` of each line of `rows` by their `scores`, but none twice."""
    by_row = rows.argsort(axis=1, kind="stable")
    rows = np.take_along_axis(rows, by_row, axis=1)
    scores = np.take_along_axis(scores, by_row, axis=1)
    scores[:, 1:][rows[:, 1:] == rows[:, :-1]] = -np.inf
    best = (-scores).argsort(axis=1, kind="stable")[:, :top]
    return np.take_along_axis(rows, best, axis=1)


def near_rows(units: Floats, top: int, threads: int) -> Ids:
    """Return the `top` neighbours of each of two or more unit vectors, the nearest first.

    Among many words, a few true neighbours are missed, and the next nearest take their place.
    """
    if len(units) <= _MOST_SEARCHED_EXACTLY:
        return _exact(units, top, threads)[0]
    cells = _cells(units)
    # Where its cells are too small, a word is its own neighbour, which does not move it.
    found = np.repeat(np.arange(len(units), dtype=np.int32), cells.shape[1] * top)
    found = found.reshape(*cells.shape, top)
    scores = np.full(found.shape, -np.inf, np.float32)
    for cell in np.unique(cells):
        members, places = np.nonzero(cells == cell)
        if len(members) > top:
            rows, scores[members, places] = _exact(units[members], top, threads)
            found[members, places] = members[rows]
    return _best_distinct(found.reshape(len(units), -1), scores.reshape(len(units), -1), top)
