"""The classifier's gradient step, by AdaGrad with one rate for each row.

A text with features f of weights w has the hidden vector h = Σ w x / √(Σ w²), and label k has the
score h·o_k. An input row holds w x, so that prediction needs no weights to rank labels. Two more
columns hold w² and the sum of the row's squared gradients, and so come from memory with it.

Under a softmax, the scores of the true labels are lowered by a margin in training (Gimpel and Smith
2010). Like a support vector machine, the model then goes on learning from texts that it gets barely
right. Labels that are decided one by one have that machine's own loss, the squared hinge.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.classifier.calibration import HeldOut
from fw2v.classifier.features import TokenTable
from fw2v.classifier.folds import Fold
from fw2v.classifier.losses import dot, softmax
from fw2v.classifier.records import FIRST_LABEL
from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper, kernel
from fw2v.sgd.update import add_scaled, clear
from fw2v.types import LINE_END, Doubles, Floats, Ids, Longs, Matrix

# A label with a smaller error causes no step, which spares most of many labels.
_LEAST_ERROR = 1e-3
_STEEPEST = 2.0  # This is the greatest slope of the hinge.
_LEAST_PROBABILITY = 1e-30  # This keeps the loss finite.
_PREFETCH_ROWS = 8


class Parameters(NamedTuple):
    """The matrices that all threads share, and the constants of the loss."""

    inputs: Matrix[Floats]  # the last row stands for all unknown features, and stays zero
    outputs: Matrix[Floats]  # padded alike, with zeros
    output_squares: Matrix[Floats]  # a column with the sum of each output row's squared gradients
    size: int
    width: int  # the columns in use, padding included
    is_softmax: bool
    margin: float
    prior: float  # the share of the examples that an average label has
    offsets: Doubles  # by label: what is added to its score in training, under the hinge if true
    label_weights: Doubles  # by label, and then for no label: what multiplies an example's gradient
    output_rate: float  # as a multiple of the inputs' rate; 0 if the outputs are the identity
    damps_repeats: bool  # whether a feature that a text has n times counts 1 + ⌊log₂ n⌋ times


class UpdateBuffers(NamedTuple):
    """One thread's working space."""

    vectors: Matrix[Floats]  # the hidden vector, and the negated gradient of the loss by it
    errors: Doubles  # by label: the score, and then the negated gradient of the loss by it
    scores: Doubles  # by label: its score in units of the margin, under the hinge
    rows: Ids  # the features of one text
    repeats: Ids  # by row: zeros, among which one text's features are counted


@helper
def _list_rows(table: TokenTable, items: Ids, rows: Ids) -> int:
    """Fill `rows` with the features of a record's `items`, and count them."""
    count = 0
    token_count = len(table.hashes)
    for item in items:
        if item >= token_count:
            rows[np.uint64(count)] = item - token_count
            count += 1
        elif item >= 0:
            for at in range(table.starts[np.uint64(item)], table.starts[np.uint64(item + 1)]):
                rows[np.uint64(count)] = table.rows[np.uint64(at)]
                count += 1
    return count


@helper
def _damp_repeats(rows: Ids, repeats: Ids) -> int:
    """Keep only each feature's first, second, fourth, eighth... place in `rows`, and count those.

    Otherwise the many n-grams of a few repeated words would settle a long text, and its other words
    would learn nothing. The last row stands for many features, so it keeps every place.
    """
    unknown_row = len(repeats) - 1
    kept = 0
    for at in range(len(rows)):
        row = rows[at]
        earlier = repeats[np.uint64(row)]
        repeats[np.uint64(row)] = earlier + 1
        rows[np.uint64(kept)] = row
        kept += (earlier & (earlier + 1) == 0) | (row == unknown_row)
    for at in range(kept):
        repeats[np.uint64(rows[at])] = 0
    return kept


@helper
def _forward(model: Parameters, rows: Ids, space: UpdateBuffers) -> float:
    """Find the hidden vector and the scores, and return what the sum of rows was multiplied by."""
    hidden = space.vectors[0]
    clear(address(hidden, 0), model.width)
    for at, row in enumerate(rows):
        upcoming_row = rows[np.uint64(min(at + _PREFETCH_ROWS, len(rows) - 1))]
        upcoming = address(model.inputs, upcoming_row)
        for column in range(0, model.width, CACHE_LINE):
            prefetch(upcoming, column)
        add_scaled(address(hidden, 0), address(model.inputs, row), np.float32(1), model.width)
    squared_weights = hidden[model.size]
    scale = 1 / math.sqrt(squared_weights)
    for column in range(model.width):
        # The condition zeroes the two extra columns, without a branch.
        hidden[column] *= scale * (column < model.size)
    for label in range(len(space.errors)):
        if model.output_rate:
            output = address(model.outputs, label)
            space.errors[label] = dot(output, address(hidden, 0), model.width)
        else:
            space.errors[label] = hidden[label]
    return scale


@helper
def _softmax_errors(model: Parameters, items: Ids, true_labels: int, errors: Doubles) -> float:
    """Replace the scores in `errors` with probability - target, and return the cross-entropy."""
    for item in items:
        if item <= FIRST_LABEL:
            errors[FIRST_LABEL - item] -= model.margin
    for label in range(len(errors)):
        errors[label] += model.offsets[label]
    softmax(errors)
    loss = 0.0
    target = 1 / true_labels
    for item in items:
        if item <= FIRST_LABEL:
            loss -= target * math.log(max(errors[FIRST_LABEL - item], _LEAST_PROBABILITY))
            errors[FIRST_LABEL - item] -= target
    return loss


@helper
def _hinge(score: float) -> tuple[float, float]:
    """Return the slope and the value of half the square of a score above 0.

    From _STEEPEST on it is a straight line, so that a wrong label cannot outweigh many right ones.
    """
    slope = min(max(score, 0.0), _STEEPEST)
    return slope, slope * (score - slope / 2)


@helper
def _hinge_errors(model: Parameters, items: Ids, space: UpdateBuffers) -> float:
    """Replace the scores in `space.errors` with the slopes of their losses, and return the loss.

    In units of the margin, a true label is to score 1 or more, and any other 0 or less.
    """
    errors = space.errors
    for label in range(len(errors)):
        space.scores[label] = errors[label] / model.margin + model.prior
    loss = 0.0
    for label in range(len(errors)):
        errors[label], label_loss = _hinge(space.scores[label])
        loss += label_loss
    for item in items:
        if item <= FIRST_LABEL:
            label = FIRST_LABEL - item
            _, loss_if_false = _hinge(space.scores[label])
            slope, loss_if_true = _hinge(1 - space.scores[label] - model.offsets[label])
            errors[label] = -slope
            loss += loss_if_true - loss_if_false
    return model.margin * loss


@helper
def _find_errors(model: Parameters, items: Ids, space: UpdateBuffers) -> float:
    """Replace the scores in `space.errors` with the loss's negated slopes, and return the loss."""
    true_labels = 0
    weights = 0.0
    for item in items:
        if item <= FIRST_LABEL:
            true_labels += 1
            weights += model.label_weights[FIRST_LABEL - item]
    weight = weights / true_labels if true_labels else model.label_weights[-1]
    if model.is_softmax:
        loss = _softmax_errors(model, items, true_labels, space.errors)
    else:
        loss = _hinge_errors(model, items, space)
    for label in range(len(space.errors)):
        space.errors[label] *= -weight
    return loss


@helper
def _update_outputs(model: Parameters, space: UpdateBuffers, rate: float) -> None:
    """Find the hidden vector's gradient, and meanwhile take the step of each output row."""
    hidden = address(space.vectors, 0)
    gradient = address(space.vectors, 1)
    width = model.width
    clear(gradient, width)
    if not model.output_rate:
        for label, error in enumerate(space.errors):
            space.vectors[1, label] = error if abs(error) > _LEAST_ERROR else 0
        return
    squared_length = dot(hidden, hidden, width)
    for label, error in enumerate(space.errors):
        if abs(error) > _LEAST_ERROR:
            add_scaled(gradient, address(model.outputs, label), np.float32(error), width)
            model.output_squares[label, 0] += error * error * squared_length
            step = rate * model.output_rate * error / math.sqrt(model.output_squares[label, 0])
            add_scaled(address(model.outputs, label), hidden, np.float32(step), width)


@helper
def _update_inputs(
    model: Parameters, rows: Ids, space: UpdateBuffers, scale: float, rate: float
) -> None:
    """Take the step of each of a text's input `rows`. `scale` is what `_forward` returned."""
    gradient = address(space.vectors, 1)
    size = model.size
    width = model.width
    squared_gradient = np.float32(dot(gradient, gradient, width) * scale**2)
    if not squared_gradient:
        return
    step = np.float32(rate * scale)
    unknown_row = len(model.inputs) - 1
    for row in rows:
        if row != unknown_row:
            values = model.inputs[np.uint64(row)]
            squared_weight = values[np.uint64(size)]
            squares = values[np.uint64(size + 1)] + squared_gradient * squared_weight
            row_step = step * squared_weight / np.sqrt(squares)
            add_scaled(address(values, 0), gradient, row_step, width)
            values[np.uint64(size + 1)] = squares


@kernel
def train_records(
    model: Parameters,
    table: TokenTable,
    records: Ids,
    rate: float,
    held_out: Fold,
    space: UpdateBuffers,
) -> tuple[float, int]:
    """Take a step for each record that is not `held_out`.

    :param table: The features of the tokens that the records name.
    :return: The total loss, and the number of texts that were trained on.
    """
    loss = 0.0
    text_count = 0
    start = 0
    for stop in range(len(records)):
        if records[stop] != LINE_END:
            continue
        key = records[start]
        items = records[start + 1 : stop]
        start = stop + 1
        if held_out.start <= key < held_out.stop:
            continue

        row_count = _list_rows(table, items, space.rows)
        if model.damps_repeats:
            row_count = _damp_repeats(space.rows[:row_count], space.repeats)
        rows = space.rows[:row_count]
        scale = _forward(model, rows, space)
        loss += _find_errors(model, items, space)
        text_count += 1
        _update_outputs(model, space, rate)
        _update_inputs(model, rows, space, scale=scale, rate=rate)
    return loss, text_count


@kernel
def score_records(
    model: Parameters,
    table: TokenTable,
    records: Ids,
    starts: Longs,
    space: UpdateBuffers,
    found: HeldOut,
) -> None:
    """Fill a row of `found`, which is zero, for the record at each of `starts`."""
    unknown_row = len(model.inputs) - 1
    for number, start in enumerate(starts):
        stop = start + 1
        while records[stop] != LINE_END:
            if records[stop] <= FIRST_LABEL:
                found.targets[number, FIRST_LABEL - records[stop]] = 1
            stop += 1
        rows = space.rows[: _list_rows(table, records[start + 1 : stop], space.rows)]
        for at, row in enumerate(rows):
            # A feature of held-out texts alone must count as that of a new text would.
            is_untrained = model.inputs[row, model.size + 1] == 1 and model.inputs[row, 0] == 0
            rows[at] = unknown_row if is_untrained else row
        _forward(model, rows, space)
        for label, score in enumerate(space.errors):
            found.scores[number, label] = score
