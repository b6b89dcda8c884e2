"""Negative sampling for a chunk's hidden vectors, in groups that share their noise words.

A group's centres are spread evenly over the chunk. Neighbours would have much the same hidden
vector, so their errors on a noise word would be alike, and would teach it less.
"""

import numpy as np

from fw2v.compute.addresses import address, addresses_at
from fw2v.compute.cpu import LANES
from fw2v.compute.elementwise import log
from fw2v.compute.jit import helper
from fw2v.compute.reductions import lane_sum
from fw2v.compute.tiles import TARGET_LANES, add_to, load, store, zeros
from fw2v.sgd.positional import Chunk
from fw2v.sgd.targets import LogisticLoss, Targets, first_slot, list_noise
from fw2v.sgd.update import TILE, Batch, logistic_errors, update
from fw2v.types import Ids

GROUP = TARGET_LANES  # centres


@helper
def count_groups(centres: int) -> int:
    """Return the number of groups in a chunk of so many `centres`."""
    return (centres + GROUP - 1) // GROUP


@helper
def _train_centres(
    chunk: Chunk,
    batch: Batch,
    logistic: LogisticLoss,
    centres: Ids,
    group: int,
    rate: np.float32,
) -> tuple[int, float]:
    """Put a group in the batch, and train each hidden vector against its own word.

    :return: The size of the group, and its loss.
    """
    groups = count_groups(len(centres))
    inputs = batch.inputs
    # These serve as scratch space until `update` fills them. A label of 0 marks an empty lane.
    scores = batch.errors
    labels = batch.fuzzy_errors
    store(address(labels, 0), 0, zeros(1, GROUP))
    store(address(scores, 0), 0, zeros(1, GROUP))
    count = 0
    for centre in range(group, len(centres), groups):
        hidden = address(chunk.hidden, centre)
        inputs.sources[np.uint64(count)] = hidden
        inputs.sinks[np.uint64(count)] = address(chunk.steps, centre)
        store(address(inputs.pairs, count), 0, zeros(1, TARGET_LANES) + 1)
        store(address(inputs.output_rate, count), 0, zeros(1, TARGET_LANES) + rate)
        store(address(inputs.fuzzy_rate, count), 0, zeros(1, TARGET_LANES) + rate)
        output = chunk.outputs_at[np.uint64(centre)]
        products = zeros(1, LANES)
        for column in range(0, chunk.width, LANES):
            products += load(hidden, column, LANES) * load(output, column, LANES)
        scores[np.uint64(count)] = lane_sum(products)
        labels[np.uint64(count)] = 1
        count += 1

    label = load(address(labels, 0), 0, GROUP)
    shifted = load(address(scores, 0), 0, GROUP) - logistic.shift
    errors, _, inverse_likelihood = logistic_errors(shifted, label, None)
    store(address(scores, 0), 0, errors * rate)  # The errors overwrite the scores.

    for member in range(count):
        centre = group + member * groups
        error = scores[np.uint64(member)]
        output_error = error
        if len(logistic.multipliers):
            output_error *= logistic.multipliers[np.uint64(centres[np.uint64(centre)])]
        hidden = inputs.sources[np.uint64(member)]
        step = inputs.sinks[np.uint64(member)]
        output = chunk.outputs_at[np.uint64(centre)]
        for column in range(0, chunk.width, LANES):
            before = add_to(output, column, load(hidden, column, LANES) * output_error)
            store(step, column, before * error)
    return count, float(lane_sum(label * log(inverse_likelihood)))


@helper
def train_groups(
    chunk: Chunk,
    batch: Batch,
    targets: Targets,
    logistic: LogisticLoss,
    centres: Ids,
    first_batch: int,
    key: int,
    rate: np.float32,
) -> float:
    """Train the output vectors on a chunk, set the step of each hidden vector, and return the loss.

    :param centres: The words to predict.
    :param first_batch: The number of groups that the segment had before this chunk.
    """
    groups = count_groups(len(centres))
    loss = 0.0
    list_noise(targets, first_batch, centres[::groups], logistic, key)
    for group in range(groups):
        batch_number = first_batch + group
        start = first_slot(targets, batch_number)
        next_start = start
        if group + 1 < groups:  # The next group's rows are listed now, to be prefetched.
            list_noise(targets, batch_number + 1, centres[group + 1 :: groups], logistic, key)
            next_start = first_slot(targets, batch_number + 1)
        count, centres_loss = _train_centres(chunk, batch, logistic, centres, group, rate)
        loss += centres_loss
        for slot in range(0, logistic.noise.draws, TILE):
            loss += update(
                batch,
                count,
                targets=addresses_at(address(targets.rows, start + slot), TILE),
                labels_at=address(targets.labels, start + slot),
                multipliers_at=address(targets.multipliers, start + slot),
                shift=logistic.shift,
                upcoming=addresses_at(address(targets.rows, next_start + slot), TILE),
                sequential=None,
            )
    return loss
