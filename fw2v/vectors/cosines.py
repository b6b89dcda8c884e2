"""Cosines with a matrix's rows, without copying it, and top-k selection.

A call of NumPy's takes about a microsecond, whatever its size. So the functions that answer one
short query make few calls, and leave zero and non-finite vectors to a second, slower path.
"""

import math
from collections.abc import Collection

import numpy as np

from fw2v.types import Floats, Longs

_FLOAT_CODES = "fd"  # of float32 and float64, whose products neither wrap around nor soon overflow
_LEAST_SQUARE = 1e-30  # A smaller sum of float32's squares may have lost digits.


def lengths(matrix: Floats) -> Floats:
    """Return the Euclidean length of each row, or inf where it overflows."""
    # Unlike a ufunc, einsum does not warn of an overflow.
    return np.sqrt(np.einsum("...j,...j->...", matrix, matrix))


def inverses(lengths: Floats) -> Floats:
    """Return 1 / length, or 0 for a length that is zero or not finite."""
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def square(vector: Floats) -> float:
    """Return a vector's squared length, or 0 if that is extreme or the vector is not of floats."""
    # Unlike dot, vdot does not warn of an overflow.
    squared = float(np.vdot(vector, vector)) if vector.dtype.char in _FLOAT_CODES else 0
    return squared if _LEAST_SQUARE < squared < math.inf else 0


def are_usual(lengths: Floats) -> bool:
    """Return whether there are `lengths`, and none of them is zero or not finite."""
    return bool(np.count_nonzero(lengths) == lengths.size and square(lengths))


def units(vectors: Floats) -> Floats:
    """Normalize one or more vectors to length 1. One that is zero or not finite becomes zero."""
    if vectors.ndim == 1 and (squared := square(vectors)):
        return vectors / math.sqrt(squared)
    row_lengths = lengths(vectors)[..., np.newaxis]
    if are_usual(row_lengths):
        return vectors * np.reciprocal(row_lengths)
    return np.nan_to_num(vectors) * inverses(row_lengths)


def cosine(first: Floats, second: Floats) -> float:
    """Return the cosine of two vectors, or 0 if either is zero or not finite."""
    if squares := square(first) * square(second):
        return float(first.dot(second)) / math.sqrt(squares)
    return float(units(first.astype(float)) @ units(second.astype(float)))


def with_rows(vector: Floats, matrix: Floats) -> Floats:
    """Return the cosine of a vector with each row, or 0 where either is zero or not finite."""
    row_lengths = lengths(matrix)
    if (squared := square(vector)) and are_usual(row_lengths):
        return matrix.dot(vector) / (row_lengths * math.sqrt(squared))
    return units(matrix).dot(units(vector))


def cosines(units: Floats, matrix: Floats, inverse_lengths: Floats) -> Floats:
    """Return the cosines of unit vectors with every row. A zero or non-finite row gets 0.

    :param inverse_lengths: The `inverses` of the `lengths` of the rows of `matrix`.
    """
    if np.count_nonzero(inverse_lengths) == len(inverse_lengths):
        scores: Floats = units @ matrix.T
        scores *= inverse_lengths
        return scores
    with np.errstate(invalid="ignore", over="ignore"):
        scores = units @ matrix.T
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
    partitioned = scores.copy()
    partitioned.partition(-candidate_count)
    cutoff = partitioned[-candidate_count]
    (rows,) = (scores >= cutoff if cutoff > -math.inf else scores > -math.inf).nonzero()
    rows = rows[(-scores[rows]).argsort(kind="stable")[:candidate_count]]
    if not len(without):
        return rows
    excluded = set(without)
    return np.array([row for row in rows.tolist() if row not in excluded][:top], np.int64)
