"""The classifier's gradient step, by AdaGrad with one rate for each row.

A text with features f of weights w has the hidden vector h = Σ w x / √(Σ w²), and label k has the
score h·o_k. An input row holds w x, so that prediction needs no weights to rank labels. Two more
columns hold w² and the sum of the row's squared gradients, and so come from memory with it.

In training, the scores of the true labels are lowered by a margin (Gimpel and Smith 2010). Like a
support vector machine, the model then goes on learning from texts that it gets barely right.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.classifier.features import TokenTable
from fw2v.classifier.losses import dot, sigmoid, softmax
from fw2v.classifier.records import FIRST_LABEL
from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper, kernel
from fw2v.sgd.update import add_scaled, clear
from fw2v.types import LINE_END, Doubles, Floats, Ids

_LEAST_ERROR = 1e-3  # a label with less causes no step, which spares most of many labels
_LEAST_PROBABILITY = 1e-30
_HELD_OUT_STEP = 2.0  # times the others', to make up for the epochs that those texts missed
_PREFETCH_ROWS = 8


class Parameters(NamedTuple):
    """The matrices that all threads share, and the constants of the loss."""

    inputs: Floats  # the last row stands for all unknown features, and stays zero
    outputs: Floats  # padded alike, with zeros
    output_squares: Floats  # a column with the sum of each output row's squared gradients
    size: int
    width: int  # columns in use, padding included
    is_softmax: bool
    margin: float
    shift: float
    output_rate: float  # times the inputs'


class HeldOut(NamedTuple):
    """The texts whose hashes are below `limit`, which are scored before they are first trained."""

    limit: int
    scores: Floats  # a row for each range of hashes
    targets: Floats  # 1 for each label of that row's text


class Scratch(NamedTuple):
    """One thread's working space."""

    vectors: Floats  # the hidden vector, and the negated gradient of the loss by it
    errors: Doubles  # by label: the score, then the probability, and then target - probability
    rows: Ids  # the features of one text


@helper
def _list_rows(table: TokenTable, items: Ids, rows: Ids) -> int:
    count, tokens = 0, len(table.hashes)
    for item in items:
        if item >= tokens:
            rows[np.uint64(count)], count = item - tokens, count + 1
        elif item >= 0:
            for at in range(table.starts[np.uint64(item)], table.starts[np.uint64(item + 1)]):
                rows[np.uint64(count)], count = table.rows[np.uint64(at)], count + 1
    return count


@helper
def _forward(model: Parameters, rows: Ids, space: Scratch) -> float:
    """Find the hidden vector and the scores, and return what the sum of rows was multiplied by."""
    hidden = space.vectors[0]
    clear(address(hidden, 0), model.width)
    for at, row in enumerate(rows):
        upcoming = address(model.inputs, rows[np.uint64(min(at + _PREFETCH_ROWS, len(rows) - 1))])
        for column in range(0, model.width, CACHE_LINE):
            prefetch(upcoming, column)
        add_scaled(address(hidden, 0), address(model.inputs, row), np.float32(1), model.width)
    scale = 1 / math.sqrt(hidden[model.size])
    for column in range(model.width):
        hidden[column] *= scale * (column < model.size)
    for label in range(len(space.errors)):
        space.errors[label] = dot(address(model.outputs, label), address(hidden, 0), model.width)
    return scale


@helper
def _find_errors(model: Parameters, items: Ids, errors: Doubles) -> float:
    """Replace the scores with the errors, and return the loss."""
    labels, loss = 0, 0.0
    for item in items:
        if item <= FIRST_LABEL:
            errors[FIRST_LABEL - item] -= model.margin
            labels += 1
    if model.is_softmax:
        softmax(errors)
    else:
        for label in range(len(errors)):
            errors[label] = sigmoid(errors[label] - model.shift)
    target = 1 / labels if model.is_softmax else 1.0
    for item in items:
        if item <= FIRST_LABEL:
            loss -= target * math.log(max(errors[FIRST_LABEL - item], _LEAST_PROBABILITY))
            errors[FIRST_LABEL - item] -= target
    for label in range(len(errors)):
        if errors[label] > _LEAST_ERROR and not model.is_softmax:
            loss -= math.log(max(1 - errors[label], _LEAST_PROBABILITY))
        errors[label] = -errors[label]
    return loss


@helper
def _backward(model: Parameters, rows: Ids, space: Scratch, scale: float, rate: float) -> None:
    hidden, gradient = address(space.vectors, 0), address(space.vectors, 1)
    size, width, squared_length = model.size, model.width, dot(hidden, hidden, model.width)
    clear(gradient, width)
    for label, error in enumerate(space.errors):
        if abs(error) > _LEAST_ERROR:
            add_scaled(gradient, address(model.outputs, label), np.float32(error), width)
            if model.output_rate:
                model.output_squares[label, 0] += error * error * squared_length
                step = rate * model.output_rate * error / math.sqrt(model.output_squares[label, 0])
                add_scaled(address(model.outputs, label), hidden, np.float32(step), width)
    squared, step = np.float32(dot(gradient, gradient, width) * scale**2), np.float32(rate * scale)
    for row in rows if squared else rows[:0]:
        if row != len(model.inputs) - 1:
            values = model.inputs[np.uint64(row)]
            weight = values[np.uint64(size)]
            squares = values[np.uint64(size + 1)] + squared * weight
            add_scaled(address(values, 0), gradient, step * weight / np.sqrt(squares), width)
            values[np.uint64(size + 1)] = squares


@helper
def _record_scores(held_out: HeldOut, hashed: int, items: Ids, scores: Doubles) -> None:
    slot = hashed * len(held_out.scores) // held_out.limit
    if not held_out.targets[slot].any():  # a copy of a text is no longer held out
        for label, score in enumerate(scores):
            held_out.scores[slot, label] = score
        for item in items:
            if item <= FIRST_LABEL:
                held_out.targets[slot, FIRST_LABEL - item] = 1


@kernel
def train_records(
    model: Parameters,
    table: TokenTable,
    records: Ids,
    rate: float,
    held_out: HeldOut,
    is_holding: bool,
    space: Scratch,
) -> tuple[float, int]:
    """Take a step for each record, and return their total loss and their number."""
    loss, texts, start = 0.0, 0, 0
    for stop in range(len(records)):
        if records[stop] != LINE_END:
            continue
        hashed, items, start = records[start], records[start + 1 : stop], stop + 1
        is_held = hashed < held_out.limit
        if is_held and is_holding:
            continue
        rows = space.rows[: _list_rows(table, items, space.rows)]
        scale = _forward(model, rows, space)
        if is_held:
            _record_scores(held_out, hashed, items, space.errors)
        loss, texts = loss + _find_errors(model, items, space.errors), texts + 1
        _backward(model, rows, space, scale, rate * (_HELD_OUT_STEP if is_held else 1.0))
    return loss, texts
