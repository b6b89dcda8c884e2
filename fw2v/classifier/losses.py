"""From a text's hidden vector to the probabilities of its labels, under each of the four losses."""

import math
from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address
from fw2v.compute.cpu import LANES
from fw2v.compute.jit import helper, subroutine
from fw2v.compute.memory import aligned_zeros, padded_width
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import load, zeros
from fw2v.formats.classifier import TREE, ClassifierParts
from fw2v.settings.classifier import SOFTMAX
from fw2v.types import Doubles, Floats, Ids, Longs, Matrix

# These are the kinds of output layer.
_SOFTMAX = 0
_SIGMOID = 1
_TABULATED_SIGMOID = 2
_TREE = 3

# fastText's sigmoid is a table of so many steps for each unit of score, up to a limit either way.
_TABLE_STEPS = 32
_TABLE_LIMIT = 8
# fastText's tree adds this to each branch, and lists no label that is less likely than this.
_SMOOTHING = 1e-5
UNLISTED = -1.0  # This stands for the probability of such a label.


def huffman_children(counts: Longs) -> Ids:
    """Return the two children of each inner node of fastText's tree. Leaves are numbered first.

    Unlike word2vec's tree in `sgd/huffman.py`, it takes an inner node before an equal leaf.
    """
    weights = counts.tolist()
    children: list[int] = []
    # The counts descend, and inner nodes arise in ascending order. So the lightest node without a
    # parent is always one of these two.
    leaf = len(counts) - 1
    node = len(counts)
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


def _kind_of(parts: ClassifierParts) -> int:
    if parts.loss == SOFTMAX:
        return _SOFTMAX
    if parts.loss == TREE:
        return _TREE
    is_fasttext = parts.squares is None
    return _TABULATED_SIGMOID if is_fasttext else _SIGMOID


class OutputLayer(NamedTuple):
    """The output rows, with the way in which their scores become probabilities."""

    rows: Matrix[Floats]  # padded with zeros
    width: int  # the columns in use, padding included
    kind: int
    diagonal: float  # if the rows are a multiple of the identity, that multiple; else 0
    shift: float  # what is subtracted from every score
    ceiling: float  # what multiplies a sigmoid, or a softmax, whose labels share the rest equally
    gap_share: float  # a sigmoid's score also loses this share of its gap to the highest
    children: Matrix[Ids]  # by inner node of the tree; empty for the other kinds

    @classmethod
    def of(cls, parts: ClassifierParts) -> "OutputLayer":
        """Copy the outputs of `parts` into the layout that the kernels need."""
        label_count, size = parts.outputs.shape
        shift, ceiling, gap_share = parts.link.tolist()
        rows = aligned_zeros(label_count, size)
        rows[:, :size] = parts.outputs
        kind = _kind_of(parts)
        children = np.empty((0, 2), np.int32)
        if kind == _TREE:
            children = huffman_children(parts.label_counts)
        diagonal = parts.outputs[0, 0]
        is_diagonal = (
            size >= label_count == np.count_nonzero(parts.outputs)
            and (parts.outputs.diagonal() == diagonal).all()
        )
        return cls(
            rows=rows,
            width=padded_width(size),
            kind=kind,
            diagonal=float(diagonal) if is_diagonal else 0.0,
            shift=shift,
            ceiling=ceiling,
            gap_share=gap_share,
            children=children,
        )


@helper
def dot(first: int, second: int, width: int) -> float:
    """Return the dot product of the padded rows at two addresses."""
    products = zeros(1, LANES)
    for column in range(0, width, LANES):
        products += load(first, column, LANES) * load(second, column, LANES)
    return float(lane_sum(products))


@helper
def sigmoid(score: float) -> float:
    """Return the logistic function of `score`."""
    return 1 / (1 + math.exp(-score))


@helper
def softmax(scores: Doubles) -> None:
    """Replace scores with probabilities."""
    highest = -math.inf
    for score in scores:
        highest = max(highest, score)
    total = 0.0
    for label in range(len(scores)):
        scores[label] = math.exp(scores[label] - highest)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] *= 1 / total


@helper
def _tabulated_sigmoid(score: float) -> float:
    """Return what fastText would read from its table."""
    if not abs(score) <= _TABLE_LIMIT:  # The negation lets NaN take this branch too.
        return 1.0 if score > 0 else 0.0
    step = int(np.float32(score + _TABLE_LIMIT) * _TABLE_STEPS)
    return sigmoid(step / _TABLE_STEPS - _TABLE_LIMIT)


@helper
def _descend_tree(layer: OutputLayer, hidden: int, probabilities: Doubles) -> None:
    """Find the probability of reaching each node, from the root down to the labels."""
    label_count = len(layer.rows)
    root = 2 * label_count - 2
    probabilities[root] = 1
    for node in range(label_count - 2, -1, -1):
        reached = probabilities[label_count + node]
        left = UNLISTED
        right = UNLISTED
        if reached > 0:
            turns_right = sigmoid(dot(address(layer.rows, node), hidden, layer.width))
            left = reached * (1 - turns_right + _SMOOTHING)
            right = reached * (turns_right + _SMOOTHING)
        probabilities[layer.children[node, 0]] = left if left >= _SMOOTHING else UNLISTED
        probabilities[layer.children[node, 1]] = right if right >= _SMOOTHING else UNLISTED


@subroutine
def find_probabilities(layer: OutputLayer, hidden: int, probabilities: Doubles) -> None:
    """Find the probability of each label for one text.

    :param hidden: The address of the text's hidden vector.
    :param probabilities: Receives them at its start. It is twice as long, for a tree's inner nodes.
    """
    if layer.kind == _TREE:
        _descend_tree(layer, hidden, probabilities)
        return
    label_count = len(layer.rows)
    highest = -math.inf
    for label in range(label_count):
        if layer.diagonal:
            product = float(lane_sum(load(hidden, label, 1) * np.float32(layer.diagonal)))
        else:
            product = dot(address(layer.rows, label), hidden, layer.width)
        score = product - layer.shift
        highest = max(highest, score)
        if layer.kind == _TABULATED_SIGMOID:
            probabilities[label] = _tabulated_sigmoid(score)
        else:
            probabilities[label] = score
    if layer.kind == _SIGMOID:
        for label in range(label_count):
            score = probabilities[label] - layer.gap_share * (highest - probabilities[label])
            probabilities[label] = layer.ceiling * sigmoid(score)
    elif layer.kind == _SOFTMAX:
        softmax(probabilities[:label_count])
        floor = (1 - layer.ceiling) / label_count
        for label in range(label_count):
            probabilities[label] = floor + layer.ceiling * probabilities[label]
