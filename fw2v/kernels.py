"""The word2vec architecture: which inputs predict each centre word of a block."""

from typing import NamedTuple

import numpy as np

from fw2v.arrays import Floats
from fw2v.jit import kernel
from fw2v.memory import aligned_zeros
from fw2v.sampling import Windows
from fw2v.simd import LANES, address, addresses_at, load, store
from fw2v.targets import Noise, Targets, list_targets
from fw2v.update import TILE, Batch, collect_loss, update

_BLANK, _HIDDEN, _DISCARDED = range(3)  # rows of a workspace's scratch matrix


class Model(NamedTuple):
    """What all threads share."""

    inputs: Floats  # syn0
    outputs: Floats  # syn1
    width: int  # columns in use, padding included
    noise: Noise
    input_weights: Floats  # by distance: a context word's share of its own step
    output_weights: Floats  # and of the targets' step
    batch_limit: int  # 1 trains pair by pair
    frozen: int  # the input rows before this one take no step


class Workspace(NamedTuple):
    """What each thread has to itself."""

    batch: Batch
    targets: Targets
    scratch: Floats

    @classmethod
    def allocate(cls, model: Model) -> "Workspace":
        return cls(Batch.allocate(), Targets.allocate(model.noise), aligned_zeros(3, model.width))


@kernel
def train_windows(
    model: Model,
    workspace: Workspace,
    windows: Windows,
    start: int,
    stop: int,
    first_rate: float,
    last_rate: float,
    key: int,
) -> tuple[float, int]:
    """Skip-gram over the centres from `start` to `stop`. Returns the total loss and the pairs."""
    if start == stop:
        return 0.0, 0
    inputs, outputs, width, noise, input_weights, output_weights, batch_limit, frozen = model
    batch, targets, scratch = workspace
    words, firsts, lasts = windows
    blank, hidden = address(scratch, _BLANK), address(scratch, _HIDDEN)
    rate_change = (last_rate - first_rate) / (stop - start)
    loss, pairs, batches = 0.0, 0, 0
    listed = list_targets(targets, batches, words[start], outputs, noise, key, blank)

    for centre in range(start, stop):
        rate = np.float32(first_rate + rate_change * (centre - start))
        first, contexts = firsts[centre], lasts[centre] - firsts[centre]
        entering = address(inputs, words[min(centre + len(input_weights), stop - 1)])
        pairs += contexts
        done = 0
        while done < contexts:
            count = min(batch_limit, contexts - done)
            for i in range(count):
                position = first + done + i
                position += position >= centre
                distance = np.uint64(abs(position - centre))
                word = words[np.uint64(position)]
                batch.sources[i] = address(inputs, word)
                batch.sinks[i] = address(scratch, _DISCARDED) if word < frozen else batch.sources[i]
                batch.input_rates[i] = rate * input_weights[distance]
                batch.output_rates[i] = rate * output_weights[distance]
            done += count

            first_tile, tile_stop = listed
            batches += 1
            next_word = words[centre + (done == contexts)]
            listed = list_targets(targets, batches, next_word, outputs, noise, key, blank)

            if batch_limit == 1 and tile_stop - first_tile > 1:
                # In the paper's order, all of a pair's targets see the input as it was.
                for column in range(0, width, LANES):
                    store(hidden, column, load(batch.sources[0], column, LANES))
                batch.sources[0] = hidden
            for tile in range(first_tile, tile_stop):
                next_tile = tile + 1 if tile + 1 < tile_stop else listed[0]
                rows = addresses_at(address(targets.rows, tile), TILE)
                upcoming = (*addresses_at(address(targets.rows, next_tile), TILE), entering)
                loss += update(batch, count, rows, address(targets.signs, tile), width, upcoming)
    return loss + collect_loss(batch.surprise), pairs
