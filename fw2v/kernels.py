"""The word2vec updates over a block: any architecture, with a sampled loss or the full softmax.

Both kernels train the centres from `start` to `stop`, at a rate that falls in a straight line,
and return the total loss and the number of predictions.
"""

import numpy as np

from fw2v.architectures import Architecture, gather, scatter
from fw2v.jit import kernel
from fw2v.sampling import Windows
from fw2v.simd import address, addresses_at
from fw2v.softmax import Odds, Softmax, softmax_update
from fw2v.targets import Decisions, Targets, list_targets, prefetch_paths
from fw2v.update import TILE, Batch, collect_loss, hold_sources, update


@kernel
def train_decisions(
    architecture: Architecture,
    decisions: Decisions,
    batch: Batch,
    targets: Targets,
    windows: Windows,
    start: int,
    stop: int,
    first_rate: float,
    last_rate: float,
    key: int,
) -> tuple[float, int]:
    """Negative sampling, the tree, or both. A batch is a window, or a part of a wide one."""
    if start == stop:
        return 0.0, 0
    words, blank = windows.words, batch.blank
    rate_change, lookahead = (
        (last_rate - first_rate) / (stop - start),
        len(architecture.input_weights),
    )
    loss, predictions, batches, centre, done = 0.0, 0, 0, start, 0
    listed = list_targets(targets, batches, words[start], decisions, key, blank)
    while centre < stop:
        rate = np.float32(first_rate + rate_change * (centre - start))
        count, done = gather(architecture, batch, 0, windows, centre, done, rate)
        next_centre = centre + (done == 0)
        predictions += count
        batches += 1
        first_tile, tile_stop = listed
        listed = list_targets(targets, batches, words[next_centre], decisions, key, blank)
        prefetch_paths(decisions.paths, words, centre)
        entering = address(architecture.inputs, words[min(centre + lookahead, stop - 1)])

        if architecture.batch_limit == 1 and tile_stop - first_tile > 1:
            hold_sources(batch, count)  # in the paper's order, all targets see the same input
        for tile in range(first_tile, tile_stop):
            # The last tiles hold the rarest rows, so those are always fetched.
            next_tile = max(listed[0], listed[1] - (tile_stop - tile))
            rows = addresses_at(address(targets.rows, tile), TILE)
            upcoming = (*addresses_at(address(targets.rows, next_tile), TILE), entering)
            loss += update(batch, count, rows, address(targets.signs, tile), upcoming)
        scatter(architecture, batch, 0, windows, centre)
        centre = next_centre
    return loss + collect_loss(batch.surprise), predictions


@kernel
def train_softmax(
    architecture: Architecture,
    softmax: Softmax,
    batch: Batch,
    space: Odds,
    windows: Windows,
    start: int,
    stop: int,
    first_rate: float,
    last_rate: float,
    key: int,
) -> tuple[float, int]:
    """Every prediction has the same targets, so a batch spans windows until it is full."""
    loss, predictions, centre, done = 0.0, 0, start, 0
    while centre < stop:
        count = 0
        while centre < stop and count < architecture.batch_limit:
            rate = np.float32(
                first_rate + (last_rate - first_rate) * (centre - start) / (stop - start)
            )
            filled, done = gather(architecture, batch, count, windows, centre, done, rate)
            for slot in range(count, filled):
                space.words[slot], space.centres[slot] = windows.words[centre], centre
            count, centre = filled, centre + (done == 0)
        loss += softmax_update(softmax, space, batch, count)
        predictions += count
        for slot in range(count):
            scatter(architecture, batch, slot, windows, space.centres[slot])
    return loss, predictions
