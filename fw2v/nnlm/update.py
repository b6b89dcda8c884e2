"""The language model's elementwise kernels."""

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import LOG2_E, clip, exp2
from fw2v.compute.jit import kernel
from fw2v.compute.tiles import load, store
from fw2v.types import Floats, Ids, Matrix

_MAX_EXPONENT = 80.0  # This keeps the softmax's sum finite. Only a diverged model gets there.
# Each Σ g² starts from this, or else the first steps, which have no history, would be the largest.
_FIRST_SQUARES = 0.1


@kernel
def exponentiate(scores: Floats, count: int) -> None:
    """Exponentiate in place the first `count` scores, rounded up to a whole register."""
    start = address(scores, 0)
    for at in range(0, count, LANES):
        exponents = clip(load(start, at, LANES) * LOG2_E, _MAX_EXPONENT)
        store(start, at, exp2(exponents))


@kernel
def adagrad(
    matrix: Matrix[Floats],
    squares: Matrix[Floats],
    rows: Ids,
    gradients: Matrix[Floats],
    rate: float,
) -> None:
    """Update each of `rows` in turn by its row of `gradients` (Duchi, Hazan and Singer 2011).

    :param squares: For each number of `matrix`, the sum of its squared gradients so far.
    """
    for k in range(len(rows)):
        values = matrix[rows[k]]
        sums = squares[rows[k]]
        gradient = gradients[k]
        for column in range(len(values)):
            total = sums[column] + gradient[column] * gradient[column]
            sums[column] = total
            scale = np.float32(rate) / np.sqrt(total + np.float32(_FIRST_SQUARES))
            values[column] -= scale * gradient[column]
