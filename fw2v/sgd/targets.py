"""The targets of the logistic losses: negative sampling and hierarchical softmax.

Each loss only says which output rows a word is scored against, and with which labels. Targets are
listed one batch ahead of their use, so that their rows can be prefetched.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper
from fw2v.compute.tiles import TARGET_LANES
from fw2v.sgd.hot_rows import ThreadRows, row_address
from fw2v.sgd.huffman import Paths
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.update import TILE
from fw2v.types import Floats, Ids, Longs, Thresholds

_DRAWS_AT_ONCE = 512  # drawing many together overlaps their cache misses
_MAX_LAG = 32  # more would push the rows in use out of the second-level cache
ENDLESS = 1 << 40


class Noise(NamedTuple):
    """A stream of noise words. Batch b uses draws `b * stride + k * lag`, for k below `draws`."""

    table: Thresholds
    negatives: int  # per pair; the weights of a batch's draws add up to this
    draws: int  # per batch
    stride: int
    lag: int
    period: int = ENDLESS  # batches, after which the stream starts again

    @classmethod
    def shared(cls, table: Thresholds, negatives: int, draws: int, lag: int) -> "Noise":
        """Share draws between batches, so that each loads one new row and finds the rest cached.

        The batches that share a draw lie `lag` apart, far enough that a token still meets
        independent noise in each batch that it is in.
        """
        return cls(table, negatives, draws, 1, min(lag, _MAX_LAG))

    @classmethod
    def fresh(cls, table: Thresholds, negatives: int) -> "Noise":
        """Give every batch new draws."""
        return cls(table, negatives, negatives, negatives, 1)


class LogisticLoss(NamedTuple):
    """The output side of negative sampling, hierarchical softmax, or both.

    A word's targets are the nodes on its path, if there is a tree, and then the word itself and its
    noise words, if there are any.
    """

    outputs: ThreadRows  # syn1: a row for each word
    noise: Noise
    tree: ThreadRows  # a row for each inner node, the most visited last
    paths: Paths
    group: int  # windows per batch; more than 1 only without a tree
    multipliers: Floats  # of each output row's learning rate; empty if all are 1
    shift: np.float32  # subtracted from every score

    @property
    def max_targets(self) -> int:
        return self.paths.depth + self.noise.draws + self.group * (self.noise.draws > 0)


class Targets(NamedTuple):
    """One thread's two lists of targets, in tiles: the one in use and the next."""

    rows: Longs  # addresses
    labels: Floats  # a target's weight, negated for a label of 0; 0 in an empty slot
    multipliers: Floats  # of each target's learning rate
    draws: Ids  # a buffer of the noise stream
    draw_range: Longs  # where that buffer starts and stops in the stream

    @classmethod
    def allocate(cls, logistic: LogisticLoss) -> "Targets":
        noise, tiles = logistic.noise, -(-logistic.max_targets // TILE)
        return cls(
            np.zeros(2 * tiles * TILE, np.int64),
            np.zeros(2 * tiles * TILE + TARGET_LANES, np.float32),
            np.ones(2 * tiles * TILE + TARGET_LANES, np.float32),
            np.zeros(2 * noise.draws * noise.lag + _DRAWS_AT_ONCE, np.int32),
            np.zeros(2, np.int64),
        )


@helper
def _put(targets: Targets, slot: int, row: int, label: float) -> None:
    targets.rows[np.uint64(slot)], targets.labels[np.uint64(slot)] = row, label


@helper
def _put_word(targets: Targets, slot: int, logistic: LogisticLoss, word: int, label: float) -> None:
    _put(targets, slot, row_address(logistic.outputs, word), label)
    if len(logistic.multipliers):
        targets.multipliers[np.uint64(slot)] = logistic.multipliers[np.uint64(word)]


@helper
def prefetch_paths(paths: Paths, words: Ids, at: int) -> None:
    """Prefetch what `list_targets` will read for the words soon after position `at`."""
    if len(paths.turns):
        prefetch(address(paths.starts, words[np.uint64(min(at + 4, len(words) - 1))]), 0)
        start = paths.starts[np.uint64(words[np.uint64(min(at + 2, len(words) - 1))])]
        prefetch(address(paths.turns, start), 0)
        prefetch(address(paths.turns, start), CACHE_LINE)


@helper
def list_targets(
    targets: Targets, batch: int, centres: Ids, logistic: LogisticLoss, key: int, blank: Floats
) -> tuple[int, int]:
    """List the targets of batch number `batch`, which predicts `centres`, and return their slots.

    The slots are a range of whole tiles. Empty ones point at `blank` rows, one each, so that no
    store waits for another.
    """
    noise, tree, paths = logistic.noise, logistic.tree, logistic.paths
    first = filled = (batch & 1) * (len(targets.rows) >> 1)
    if len(paths.turns):
        for at in range(paths.starts[centres[0]], paths.starts[centres[0] + 1]):
            turn = paths.turns[np.uint64(at)]
            _put(targets, filled, row_address(tree, turn >> 1), 1 - 2 * (turn & 1))
            if len(logistic.multipliers):
                targets.multipliers[np.uint64(filled)] = 1
            filled += 1
    if noise.draws:
        start = (batch if batch < noise.period else batch % noise.period) * noise.stride
        if start == 0 or start + noise.draws * noise.lag > targets.draw_range[1]:
            draw_noise(noise.table, key, start, targets.draws)
            targets.draw_range[0], targets.draw_range[1] = start, start + len(targets.draws)
        for word in centres:
            _put_word(targets, filled, logistic, word, 1)
            filled += 1
        # The draws together weigh as much as -negative samples. Each is dropped if it equals one of
        # the centres, taken in rotation, so that on average a centre is not its own negative.
        label, checked = -noise.negatives / noise.draws, 0
        for k in range(noise.draws):
            drawn = targets.draws[np.uint64(start - targets.draw_range[0] + k * noise.lag)]
            skipped = drawn == centres[np.uint64(checked)]
            _put_word(targets, filled, logistic, drawn, 0 if skipped else label)
            filled, checked = filled + 1, 0 if checked + 1 == len(centres) else checked + 1
    stop = (filled + TILE - 1) // TILE * TILE
    for slot in range(filled, stop):
        _put(targets, slot, address(blank, slot - filled), 0)
    return first, stop
