"""Cosines with the rows of a matrix, with no second copy of it, and the best of many scores."""

from collections.abc import Collection

import numpy as np

from fw2v.types import Floats, Longs


def lengths(matrix: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.sqrt(np.einsum("...j,...j->...", matrix, matrix))


def inverses(lengths: Floats) -> Floats:
    """0 for a vector that has no direction: all zeros, or not finite."""
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def units(vectors: Floats) -> Floats:
    """One vector, or each of several, at length 1."""
    return np.nan_to_num(vectors) * inverses(lengths(vectors))[..., np.newaxis]


def cosines(units: Floats, matrix: Floats, inverse_lengths: Floats) -> Floats:
    """One of `units`, or each of several, against every row; 0 for a row of no direction."""
    with np.errstate(invalid="ignore", over="ignore"):
        found: Floats = units @ matrix.T
        found *= inverse_lengths
    found[..., inverse_lengths == 0] = 0
    return found


def best_rows(scores: Floats, top: int, without: Collection[int] = ()) -> Longs:
    """The highest first, and the earlier of equal ones. A score of minus infinity never counts."""
    reach = min(top + len(without), len(scores))
    if top < 1 or reach < 1:
        return np.empty(0, np.int64)
    least = np.partition(scores, -reach)[-reach]
    rows = np.flatnonzero((scores >= least) & (scores > -np.inf))
    rows = rows[~np.isin(rows, list(without))]
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]
