"""The targets of the logistic losses: negative sampling and hierarchical softmax.

Each loss only says which output rows a word is scored against, and with which labels. Targets are
listed one batch ahead of their use, so that their rows can be prefetched.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.jit import helper, macro
from fw2v.compute.tiles import TARGET_LANES
from fw2v.sgd.hot_rows import ThreadRows, row_address
from fw2v.sgd.huffman import Paths
from fw2v.sgd.noise import draw_noise
from fw2v.sgd.update import TILE
from fw2v.types import Floats, Ids, Longs, Matrix, Thresholds

_DRAWS_AT_ONCE = 512  # Drawing many together overlaps their cache misses.
_MAX_LAG = 32  # More would push the rows in use out of the second-level cache.
ENDLESS = 1 << 40  # a period of more batches than any segment has


class Noise(NamedTuple):
    """A stream of noise words. Batch b uses draws `b * stride + k * lag`, for k below `draws`."""

    table: Matrix[Thresholds]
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
        return cls(table=table, negatives=negatives, draws=draws, stride=1, lag=min(lag, _MAX_LAG))

    @classmethod
    def twice(cls, table: Thresholds, negatives: int, draws: int) -> "Noise":
        """Use each of an even number of `draws` in two batches, which lie some way apart."""
        stride = draws // 2
        return cls(table=table, negatives=negatives, draws=draws, stride=stride, lag=stride + 1)

    @classmethod
    def fresh(cls, table: Thresholds, negatives: int) -> "Noise":
        """Give every batch new draws."""
        return cls(table=table, negatives=negatives, draws=negatives, stride=negatives, lag=1)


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
        """The most targets that a batch can have."""
        centres = self.group if self.noise.draws > 0 else 0
        return self.paths.depth + centres + self.noise.draws


class Targets(NamedTuple):
    """One thread's two lists of targets, in tiles: the one in use and the next."""

    rows: Longs  # addresses
    labels: Floats  # a target's weight, negated for a label of 0; 0 in an empty slot
    multipliers: Floats  # of each target's learning rate
    draws: Ids  # a buffer of the noise stream
    draw_range: Longs  # where that buffer starts and stops in the stream

    @classmethod
    def allocate(cls, logistic: LogisticLoss) -> "Targets":
        """Allocate for the longest lists that this loss can make."""
        noise = logistic.noise
        tiles_per_list = -(-logistic.max_targets // TILE)
        slots = 2 * tiles_per_list * TILE
        lanes = slots + TARGET_LANES  # A load of the last tile reads past its end.
        return cls(
            rows=np.zeros(slots, np.int64),
            labels=np.zeros(lanes, np.float32),
            multipliers=np.ones(lanes, np.float32),
            draws=np.zeros(2 * noise.draws * noise.lag + _DRAWS_AT_ONCE, np.int32),
            draw_range=np.zeros(2, np.int64),
        )


@helper
def _put(targets: Targets, slot: int, row: int, label: float) -> None:
    targets.rows[np.uint64(slot)] = row
    targets.labels[np.uint64(slot)] = label


@helper
def _put_word(targets: Targets, slot: int, logistic: LogisticLoss, word: int, label: float) -> None:
    _put(targets, slot, row_address(logistic.outputs, word), label)
    if len(logistic.multipliers):
        targets.multipliers[np.uint64(slot)] = logistic.multipliers[np.uint64(word)]


@helper
def prefetch_paths(paths: Paths, words: Ids, at: int) -> None:
    """Prefetch what `list_targets` will read for the words soon after position `at`."""
    if len(paths.turns):
        # A path is found through its start, so the start is fetched two words before the turns.
        later_word = words[np.uint64(min(at + 4, len(words) - 1))]
        prefetch(address(paths.starts, later_word), 0)
        sooner_word = words[np.uint64(min(at + 2, len(words) - 1))]
        start = paths.starts[np.uint64(sooner_word)]
        prefetch(address(paths.turns, start), 0)
        prefetch(address(paths.turns, start), CACHE_LINE)


# The next two are macros, to share `list_targets`' ban on unrolling (`codegen.forbid_unrolling`).
# As helpers they would make the default kernel more than half as large again.
@macro
def _list_path(targets: Targets, slot: int, logistic: LogisticLoss, word: int) -> int:
    """List the nodes on the word's path from `slot` on, and return the next free slot."""
    paths = logistic.paths
    for index in range(paths.starts[word], paths.starts[word + 1]):
        turn = paths.turns[np.uint64(index)]
        node = turn >> 1
        side = turn & 1
        _put(targets, slot, row_address(logistic.tree, node), label=1 - 2 * side)
        if len(logistic.multipliers):
            targets.multipliers[np.uint64(slot)] = 1
        slot += 1
    return slot


@macro
def _list_noise(
    targets: Targets, slot: int, logistic: LogisticLoss, centres: Ids, batch: int, key: int
) -> int:
    """List the centres' noise words from `slot` on, and return the next free slot."""
    noise = logistic.noise
    # The comparison spares a slow division in all but the rare stream that starts again.
    start = (batch if batch < noise.period else batch % noise.period) * noise.stride
    if start == 0 or start + noise.draws * noise.lag > targets.draw_range[1]:
        draw_noise(noise.table, key, start, targets.draws)
        targets.draw_range[0] = start
        targets.draw_range[1] = start + len(targets.draws)
    if len(logistic.multipliers):
        # These are the draws that the next batches will be the first to use.
        newest = start - targets.draw_range[0] + (noise.draws - 1) * noise.lag
        for later in range(newest + 2, min(newest + 2 + noise.stride, len(targets.draws))):
            prefetch(address(logistic.multipliers, targets.draws[np.uint64(later)]), 0)
    # The draws together weigh as much as -negative samples. Each is dropped if it equals one of
    # the centres, taken in rotation, so that on average a centre is not its own negative.
    label = -noise.negatives / noise.draws
    rotation = 0
    for k in range(noise.draws):
        noise_word = targets.draws[np.uint64(start - targets.draw_range[0] + k * noise.lag)]
        is_dropped = noise_word == centres[np.uint64(rotation)]
        _put_word(targets, slot, logistic, noise_word, label=0 if is_dropped else label)
        slot += 1
        rotation = 0 if rotation + 1 == len(centres) else rotation + 1
    return slot


@helper
def first_slot(targets: Targets, batch: int) -> int:
    """Return where the targets of batch number `batch` start. Odd ones use the second list."""
    return (batch & 1) * (len(targets.rows) >> 1)


@helper
def list_noise(
    targets: Targets, batch: int, centres: Ids, logistic: LogisticLoss, key: int
) -> None:
    """List only the noise words of batch number `batch`, which must fill whole tiles."""
    _list_noise(targets, first_slot(targets, batch), logistic, centres, batch, key)


@helper
def list_targets(
    targets: Targets, batch: int, centres: Ids, logistic: LogisticLoss, key: int, blank: Floats
) -> tuple[int, int]:
    """List the targets of batch number `batch`, which predicts `centres`, and return their slots.

    The slots are a range of whole tiles. Empty ones point at `blank` rows, one each, so that no
    store waits for another.
    """
    first = first_slot(targets, batch)
    filled = first
    if len(logistic.paths.turns):
        filled = _list_path(targets, filled, logistic, centres[0])
    if logistic.noise.draws:
        for word in centres:
            _put_word(targets, filled, logistic, word, label=1)
            filled += 1
        filled = _list_noise(targets, filled, logistic, centres, batch, key)
    stop = (filled + TILE - 1) // TILE * TILE
    for slot in range(filled, stop):
        _put(targets, slot, address(blank, slot - filled), label=0)
    return first, stop
