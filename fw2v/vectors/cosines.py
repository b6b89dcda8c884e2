"""Cosines with a matrix's rows, without copying it, and top-k selection."""

from collections.abc import Collection

import numpy as np

from fw2v.types import Floats, Longs


def lengths(matrix: Floats) -> Floats:
    """Return the Euclidean length of each row, or inf where it overflows."""
    with np.errstate(over="ignore"):
        return np.sqrt(np.einsum("...j,...j->...", matrix, matrix))


def inverses(lengths: Floats) -> Floats:
    """Return 1 / length, or 0 for a length that is zero or not finite."""
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def units(vectors: Floats) -> Floats:
    """Normalize one or more vectors to length 1."""
    return np.nan_to_num(vectors) * inverses(lengths(vectors))[..., np.newaxis]


def cosines(units: Floats, matrix: Floats, inverse_lengths: Floats) -> Floats:
    """Return the cosines of unit vectors with every row. A zero or non-finite row gets 0.

    :param inverse_lengths: The `inverses` of the `lengths` of the rows of `matrix`.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        scores: Floats = units @ matrix.T
        scores *= inverse_lengths
    scores[..., inverse_lengths == 0] = 0
    return scores


def best_rows(scores: Floats, top: int, without: Collection[int] = ()) -> Longs:
    """Return the `top` rows by score, best first, skipping -inf. Ties go to the earlier row.

    :param without: Rows that may not be among them.
    """
    candidate_count = min(top + len(without), len(scores))
    if top < 1 or candidate_count < 1:
        return np.empty(0, np.int64)
    # A partition may order ties in any way, so it gives only the cutoff for a stable sort.
    cutoff = np.partition(scores, -candidate_count)[-candidate_count]
    rows = np.flatnonzero((scores >= cutoff) & (scores > -np.inf))
    rows = rows[~np.isin(rows, list(without))]
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]
