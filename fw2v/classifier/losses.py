"""From a text's hidden vector to the probabilities of its labels, under each of the four losses."""

import math
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros, padded_width
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import load, zeros
from fw2v.formats.classifier import TREE, ClassifierParts
from fw2v.settings.classifier import SOFTMAX
from fw2v.types import Doubles, Floats, Ids, Longs

_SOFTMAX, _SIGMOID, _TABULATED_SIGMOID, _TREE = range(4)
# fastText's sigmoid is a table of so many steps for each unit, up to a limit. Its tree adds a
# little to each branch, and lists no label that is less likely than that.
_STEPS, _LIMIT, _SMOOTHING = 32, 8, 1e-5
UNLISTED = -1.0  # the probability of such a label


def _huffman_children(counts: Longs) -> Ids:
    """Return the two children of each inner node of fastText's tree. Leaves are numbered first.

    Unlike word2vec's tree in `sgd/huffman.py`, it takes an inner node before an equal leaf.
    """
    weights, children = counts.tolist(), list[int]()
    leaf, node = len(counts) - 1, len(counts)
    while len(children) < 2 * (len(counts) - 1):
        if leaf >= 0 and (node == len(weights) or weights[leaf] < weights[node]):
            children.append(leaf)
            leaf -= 1
        else:
            children.append(node)
            node += 1
        if len(children) % 2 == 0:
            weights.append(weights[children[-2]] + weights[children[-1]])
    return np.array(children, np.int32).reshape(-1, 2)


class OutputLayer(NamedTuple):
    """The output rows, with the way in which their scores become probabilities."""

    rows: Floats  # padded with zeros
    width: int
    kind: int
    shift: float
    ceiling: float

    children: Ids

    @classmethod
    def of(cls, parts: ClassifierParts) -> "OutputLayer":
        (labels, size), (shift, ceiling) = parts.outputs.shape, parts.link.tolist()
        rows = aligned_zeros(labels, size)
        rows[:, :size] = parts.outputs
        sigmoid = _TABULATED_SIGMOID if parts.squares is None else _SIGMOID
        kind = {SOFTMAX: _SOFTMAX, TREE: _TREE}.get(parts.loss, sigmoid)
        children = _huffman_children(parts.label_counts[: labels if kind == _TREE else 0])
        return cls(rows, padded_width(size), kind, shift, ceiling, children)


@helper
def dot(first: int, second: int, width: int) -> float:
    """Return the dot product of the padded rows at two addresses."""
    products = zeros(1, LANES)
    for column in range(0, width, LANES):
        products += load(first, column, LANES) * load(second, column, LANES)
    return float(lane_sum(products))


@helper
def sigmoid(score: float) -> float:
    return 1 / (1 + math.exp(-score))


@helper
def softmax(scores: Doubles) -> None:
    """Replace scores with probabilities."""
    highest, total = -math.inf, 0.0
    for score in scores:
        highest = max(highest, score)
    for label in range(len(scores)):
        scores[label] = math.exp(scores[label] - highest)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] *= 1 / total


@helper
def _tabulated_sigmoid(score: float) -> float:
    if not abs(score) <= _LIMIT:
        return 1.0 if score > 0 else 0.0
    return sigmoid(int(np.float32(score + _LIMIT) * _STEPS) / _STEPS - _LIMIT)


@kernel
def find_probabilities(layer: OutputLayer, hidden: int, found: Doubles) -> None:
    """Put each label's probability first in `found`, which has room for twice the labels.

    `hidden` is the address of the text's vector.
    """
    labels = len(layer.rows)
    if layer.kind == _TREE:
        found[2 * labels - 2] = 1
        for node in range(labels - 2, -1, -1):
            reached, left, right = found[labels + node], UNLISTED, UNLISTED
            if reached > 0:
                turn = sigmoid(dot(address(layer.rows, node), hidden, layer.width))
                left, right = reached * (1 - turn + _SMOOTHING), reached * (turn + _SMOOTHING)
            found[layer.children[node, 0]] = left if left >= _SMOOTHING else UNLISTED
            found[layer.children[node, 1]] = right if right >= _SMOOTHING else UNLISTED
        return
    for label in range(labels):
        found[label] = dot(address(layer.rows, label), hidden, layer.width) - layer.shift
        if layer.kind == _SIGMOID:
            found[label] = layer.ceiling * sigmoid(found[label])
        elif layer.kind == _TABULATED_SIGMOID:
            found[label] = _tabulated_sigmoid(found[label])
    if layer.kind == _SOFTMAX:
        softmax(found[:labels])
