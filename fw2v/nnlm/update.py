"""The language model's elementwise kernels."""

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import LOG2_E, clip, exp2
from fw2v.compute.jit import kernel
from fw2v.compute.tiles import load, store
from fw2v.types import Floats, Ids

_MAX_EXPONENT = 80.0  # keeps the softmax's sum finite; only a diverged model gets there
_FIRST_SQUARES = 0.1  # keeps the first steps, which have no history, from being the largest


@kernel
def exponentiate(scores: Floats, count: int) -> None:
    """Exponentiate in place the first `count` scores, rounded up to a whole register."""
    start = address(scores, 0)
    for at in range(0, count, LANES):
        store(start, at, exp2(clip(load(start, at, LANES) * LOG2_E, _MAX_EXPONENT)))


@kernel
def adagrad(matrix: Floats, squares: Floats, rows: Ids, gradients: Floats, rate: float) -> None:
    """Update each of `rows` in turn by its row of `gradients` (Duchi, Hazan and Singer 2011)."""
    for k in range(len(rows)):
        values, sums, gradient = matrix[rows[k]], squares[rows[k]], gradients[k]
        for column in range(len(values)):
            total = sums[column] + gradient[column] * gradient[column]
            sums[column] = total
            scale = np.float32(rate) / np.sqrt(total + np.float32(_FIRST_SQUARES))
            values[column] -= scale * gradient[column]
