"""Finding the centroids and the codes of product-quantized rows, by weighted k-means."""

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import random_halves
from fw2v.subwords.quantized import CENTROIDS, Quantized
from fw2v.system.parallel import map_in_order
from fw2v.types import Bytes, Doubles, Floats, Ids, Matrix

_SAMPLE = 8192  # The centroids of a slice are fitted to at most so many points.
_ROUNDS = 8
_CODE_BITS = CENTROIDS - 1
_KEY = 0  # of the random stream. It is fixed, so that one model always gives the same file.


@helper
def _nearest(point: Floats, centroids: Floats, distances: Floats, bits: Ids) -> int:
    """Return the code of the nearest of `centroids`, which are columns.

    `bits` is the same memory as `distances`. Floats from 0 up are in the order of their bits, and
    the least of some integers is found on whole registers. Their lowest bits carry the code.
    """
    for code in range(CENTROIDS):
        distances[code] = 0
    for column in range(len(point)):
        value = point[column]
        for code in range(CENTROIDS):
            gap = centroids[column, code] - value
            distances[code] += gap * gap
    least = np.int32(0x7FFFFFFF)
    for code in range(CENTROIDS):
        least = min(least, np.int32((bits[code] & ~_CODE_BITS) | code))
    return int(least) & _CODE_BITS


@kernel
def _assign(
    points: Matrix[Floats], centroids: Matrix[Floats], distances: Floats, bits: Ids, codes: Bytes
) -> None:
    for row in range(len(points)):
        codes[row] = _nearest(points[row], centroids, distances, bits)


def _codes_of(points: Floats, centroids: Floats) -> Bytes:
    codes = np.empty(len(points), np.uint8)
    distances = np.empty(CENTROIDS, np.float32)
    _assign(points, centroids, distances, distances.view(np.int32), codes)
    return codes


@kernel
def _seed(
    points: Matrix[Floats], weights: Doubles, errors: Doubles, centroids: Matrix[Floats]
) -> None:
    """Choose the first centroids by k-means++ (Arthur and Vassilvitskii 2007). One is zero."""
    for code in range(CENTROIDS - 1):
        total = 0.0
        for row in range(len(points)):
            error = 0.0
            for column in range(points.shape[1]):
                error += (points[row, column] - centroids[column, code]) ** 2
            errors[row] = min(errors[row], weights[row] * error)
            total += errors[row]
        draw, _ = random_halves(_KEY, code)
        left = total * draw / 2**32
        chosen = 0
        while chosen < len(points) - 1 and left >= errors[chosen]:
            left -= errors[chosen]
            chosen += 1
        for column in range(points.shape[1]):
            centroids[column, code + 1] = points[chosen, column]


def _sample(points: Floats, weights: Doubles) -> tuple[Floats, Doubles]:
    """Return a weighted sample that stands for all the points.

    Most slices of a classifier's rows are nearly zero, so the long ones are drawn more often.
    """
    if len(points) <= _SAMPLE:
        return points, weights
    squares = np.einsum("ij,ij->i", points, points)
    chances = weights * (squares + (np.average(squares, weights=weights) or 1))
    cumulative = chances.cumsum()
    draws = (np.arange(_SAMPLE) + 0.5) * cumulative[-1] / _SAMPLE
    rows, times = np.unique(np.searchsorted(cumulative, draws), return_counts=True)
    return points[rows], times * weights[rows] / chances[rows]


def _quantized_slice(numbers: Floats | Doubles, weights: Doubles) -> tuple[Bytes, Floats]:
    """Return the code of each row of `numbers`, and a row for each centroid."""
    points = np.ascontiguousarray(numbers, np.float32)
    sample, sample_weights = _sample(points, weights)
    centroids = np.zeros((points.shape[1], CENTROIDS), np.float32)
    _seed(sample, sample_weights, np.full(len(sample), np.inf), centroids)
    for _ in range(_ROUNDS):
        codes = _codes_of(sample, centroids)
        totals = np.bincount(codes, sample_weights, CENTROIDS)
        for column, values in zip(centroids, sample.T, strict=True):
            sums = np.bincount(codes, sample_weights * values, CENTROIDS)
            np.divide(sums, totals, out=column, where=totals > 0, casting="same_kind")
    return _codes_of(points, centroids), centroids.T


def quantize(matrix: Floats, uses: Doubles, width: int, threads: int) -> Quantized:
    """Return the rows of `matrix`, with their directions and their norms quantized apart.

    :param matrix: Finite numbers, in at least one row.
    :param uses: How much the error of each row counts. Each is above 0.
    :param width: The columns in a slice, which takes one byte.
    :param threads: The number of threads, which does not change the result.
    """
    width = min(width, matrix.shape[1])
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=float))[:, np.newaxis]
    divisors = np.where(norms, norms, 1)
    # An error in a direction is multiplied by the norm. The least float keeps a weight above 0.
    weights = uses * norms[:, 0] ** 2 + np.finfo(np.float32).tiny

    def of_slice(start: int) -> tuple[Bytes, Floats]:
        return _quantized_slice(matrix[:, start : start + width] / divisors, weights)

    slices = list(map_in_order(of_slice, range(0, matrix.shape[1], width), threads))
    slices.append(_quantized_slice(norms, uses))
    codes, centroids = zip(*slices, strict=True)
    by_code = np.ascontiguousarray(np.hstack(centroids))
    return Quantized(codes=np.column_stack(codes), centroids=by_code, width=width)
