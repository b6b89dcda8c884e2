"""The lengths of a matrix's rows, kept between queries although a program may edit the matrix."""

import numpy as np

from fw2v.types import Floats
from fw2v.vectors import cosines

_BLOCK_ROWS = 512
_TOLERANCE = 2e-5  # Rounding seldom moves a block's sum so far, and then it only costs time.
_NUMBERS_IN_CACHE = 1 << 20


def _products(vectors: Floats, matrix: Floats) -> Floats:
    """Return `vectors @ matrix.T`. For so few vectors, BLAS is quicker with one at a time."""
    products = np.empty((len(vectors), len(matrix)), np.float32)
    step = 1 + _NUMBERS_IN_CACHE // matrix.shape[1]
    for start in range(0, len(matrix), step):
        span = slice(start, start + step)
        np.matmul(matrix[span], vectors[:, :, np.newaxis], out=products[:, span, np.newaxis])
    return products


class CheckedLengths:
    """Gives cosines with the rows of a matrix, and notices when its rows have changed.

    Measuring every row would treble the time of a query. So the lengths are kept, with a randomly
    weighted sum of the unit vectors in each block of rows. The same sum of a query's cosines must
    equal its product with that sum (Freivalds 1979). A block where it does not is measured again.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        """Know no length yet, of a matrix with this `shape`."""
        self.shape = shape
        rows, size = shape
        self._starts = np.arange(0, rows, _BLOCK_ROWS)
        # The golden angle spreads the weights of any two rows apart, and none is near zero.
        phases = np.sin(np.arange(_BLOCK_ROWS) * 2.399963)
        weights = np.copysign(1 + np.abs(phases), phases)
        self._weights = np.resize(weights.astype(np.float32), rows)
        self._scales = np.ones(rows, np.float32)
        self._sums = np.full((len(self._starts), size), np.nan, np.float32)

    def _measure(self, matrix: Floats, block: int) -> Floats:
        """Measure the rows of a block anew, and return the `inverses` of their lengths."""
        span = slice(block * _BLOCK_ROWS, (block + 1) * _BLOCK_ROWS)
        rows = matrix[span].astype(np.float32, copy=False)
        lengths = cosines.lengths(rows)
        inverses = cosines.inverses(lengths)
        # With a scale of 1, a row of zeros shows in the check once it is filled. A row that is not
        # finite fails every check.
        self._scales[span] = np.where(np.isfinite(lengths), inverses + (lengths == 0), np.nan)
        self._sums[block] = (self._weights[span] * inverses) @ rows
        return inverses

    def cosines(self, unit: Floats, matrix: Floats, rows: slice) -> Floats:
        """Return the cosines of a vector with some rows. A zero or non-finite row gets 0.

        :param unit: The vector, of length 1, or a matrix of such rows.
        :param matrix: The matrix as it is now.
        :param rows: The range of its rows to compare with.
        """
        start, stop, _ = rows.indices(len(matrix))
        if start >= stop:
            return np.empty((*unit.shape[:-1], 0), np.float32)
        blocks = slice(start // _BLOCK_ROWS, (stop - 1) // _BLOCK_ROWS + 1)
        offset = blocks.start * _BLOCK_ROWS
        span = slice(offset, blocks.stop * _BLOCK_ROWS)
        with np.errstate(invalid="ignore", over="ignore"):
            dots = matrix[span] @ unit if unit.ndim == 1 else _products(unit, matrix[span])
            scores: Floats = dots * self._scales[span]
            starts = self._starts[: blocks.stop - blocks.start]
            errors = np.add.reduceat(scores * self._weights[span], starts, axis=-1)
            errors -= unit.dot(self._sums[blocks].T)
            if unit.ndim > 1:
                errors = np.abs(errors).max(axis=0)
            for at, error in enumerate(errors.tolist()):
                if not -_TOLERANCE < error < _TOLERANCE:  # NaN fails this test too.
                    inverses = self._measure(matrix, blocks.start + at)
                    part = ..., slice(at * _BLOCK_ROWS, (at + 1) * _BLOCK_ROWS)
                    scores[part] = np.where(inverses, dots[part] * inverses, 0)
        return scores[..., start - offset : stop - offset]
