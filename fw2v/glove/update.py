"""GloVe's update (Pennington, Socher and Manning 2014), by AdaGrad.

A pair counted X times has the loss f(X) (w·c + b + b̃ - log X)² / 2. With e = f(X) times that
bracket, its gradient is e c for w, e w for c, and e for each bias. A parameter with the scaled
gradient g steps by -g / √(1 + Σ g²), summed over all its steps. As in the authors' tool, the scale
is the learning rate for vectors and 1 for biases.

A word's row holds its vector and its bias, each followed by its Σ g², so that a step reads
contiguous memory. Threads share rows with no lock (Hogwild).
"""

from typing import Any

import numpy as np

from fw2v.compute.addresses import address, prefetch_to_write
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.elementwise import inverse_root
from fw2v.compute.jit import helper, kernel
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import load, store, zeros
from fw2v.glove.cooccurrence_kernels import Pairs
from fw2v.types import Floats, Ids, Matrix

_AHEAD = 4  # Rows are prefetched so many pairs ahead.


@helper
def _step_vector(row: int, column: int, width: int, values: Any, gradient: Any) -> None:
    """Step one register of a vector, whose `values` are at `column` of the address `row`."""
    squares = load(row, width + column, LANES) + gradient * gradient
    store(row, width + column, squares)
    store(row, column, values - gradient * inverse_root(squares + 1))


@helper
def _step_bias(rows: Floats, word: int, bias: int, gradient: np.float32) -> None:
    """Step a word's bias, which is in column `bias`."""
    squares = rows[word, bias + 1] + gradient * gradient
    rows[word, bias + 1] = squares
    rows[word, bias] -= gradient / np.sqrt(squares + np.float32(1))


@kernel
def train_pairs(
    inputs: Matrix[Floats],
    outputs: Matrix[Floats],
    width: int,
    pairs: Pairs,
    logs: Floats,
    weights: Floats,
    order: Ids,
    rate: float,
) -> float:
    """Take a step for each of `pairs`, and return the total loss.

    :param inputs, outputs: The rows of the words, and those of the contexts.
    :param width: The length of a vector, with its padding.
    :param logs, weights: Each pair's log X and f(X).
    :param order: The indices of the pairs, in the order in which to train them.
    """
    loss = 0.0
    bias = 2 * width  # the column of the biases
    for k in range(len(order)):
        ahead = pairs[order[min(k + _AHEAD, len(order) - 1)]]
        upcoming = (address(inputs, ahead["word"]), address(outputs, ahead["context"]))
        for column in range(0, inputs.shape[1], CACHE_LINE):
            prefetch_to_write(upcoming, column)

        at = order[k]
        word = pairs[at]["word"]
        context = pairs[at]["context"]
        word_row = address(inputs, word)
        context_row = address(outputs, context)
        products = zeros(1, LANES)
        for column in range(0, width, LANES):
            products += load(word_row, column, LANES) * load(context_row, column, LANES)
        residual = lane_sum(products) + (inputs[word, bias] + outputs[context, bias] - logs[at])
        error = weights[at] * residual
        loss += error * residual

        scale = error * np.float32(rate)
        for column in range(0, width, LANES):
            word_values = load(word_row, column, LANES)
            context_values = load(context_row, column, LANES)
            _step_vector(word_row, column, width, word_values, gradient=context_values * scale)
            _step_vector(context_row, column, width, context_values, gradient=word_values * scale)
        _step_bias(inputs, word, bias, error)
        _step_bias(outputs, context, bias, error)
    return loss / 2
