"""The Huffman tree of hierarchical softmax, as each word's path from the root."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.types import Doubles, Ids, Longs

_DEEPEST = 100  # more than any counts of 64 bits can give


class Paths(NamedTuple):
    """The paths of all words. Word w's is `turns[starts[w] : starts[w + 1]]`.

    A turn is the branch taken at an inner node, coded as 2 * node + side.
    """

    starts: Longs
    turns: Ids

    @property
    def depth(self) -> int:
        return int(np.diff(self.starts).max())

    @classmethod
    def checked(cls, lengths: Sequence[int], turns: Sequence[int], counts: Longs) -> "Paths | None":
        """Return the paths that a file gives the first words, unless they do not fit `counts`."""
        sizes, steps = np.zeros(len(counts) + 1, np.int64), np.array(turns, np.int64)
        if len(lengths) > len(counts):
            return None
        sizes[1 : len(lengths) + 1] = lengths
        nodes = np.count_nonzero(counts) - 1
        fits = (
            np.array_equal(sizes[1:] > 0, counts > 0)
            and 0 <= sizes.min() <= sizes.max() <= _DEEPEST
        )
        if not (fits and sizes.sum() == len(steps) and np.all((steps >= 0) & (steps < 2 * nodes))):
            return None
        return cls(sizes.cumsum(), steps.astype(np.int32))

    @classmethod
    def none(cls, words: int) -> "Paths":
        return cls(np.zeros(words + 1, np.int64), np.zeros(0, np.int32))


@kernel
def _join_lightest(weights: Doubles, leaves: int, parent_turns: Ids, depths: Longs) -> None:
    """Build the tree by joining the two lightest nodes, and fill `parent_turns` and `depths`.

    `weights` holds the leaves in ascending order, then space for the inner nodes. Those also arise
    in ascending order, so the lightest node is at the head of one of the two queues.
    """
    next_leaf, next_inner = 0, leaves
    for node in range(leaves - 1):
        total = 0.0
        for side in range(2):
            if next_leaf < leaves and weights[next_leaf] <= weights[next_inner]:
                child, next_leaf = next_leaf, next_leaf + 1
            else:
                child, next_inner = next_inner, next_inner + 1
            parent_turns[child] = 2 * node + side
            total += weights[child]
        weights[leaves + node] = total
    for child in range(2 * leaves - 3, -1, -1):
        depths[child] = depths[leaves + (parent_turns[child] >> 1)] + 1


@kernel
def _trace_paths(words: Longs, parent_turns: Ids, paths: Paths) -> None:
    for leaf, word in enumerate(words):
        child = leaf
        for at in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            paths.turns[at] = parent_turns[child]
            child = len(words) + (parent_turns[child] >> 1)


def huffman_paths(counts: Longs) -> Paths:
    """Build the tree of the words whose count is above 0. Checkpoints rely on its numbering."""
    words = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    weights = np.concatenate([counts[words], np.full(len(words) - 1, np.inf)])
    parent_turns, depths = np.zeros(len(weights), np.int32), np.zeros(len(weights), np.int64)
    _join_lightest(weights, len(words), parent_turns, depths)
    lengths = np.zeros(len(counts) + 1, np.int64)
    lengths[words + 1] = depths[: len(words)]
    paths = Paths(lengths.cumsum(), np.empty(lengths.sum(), np.int32))
    _trace_paths(words, parent_turns, paths)
    return paths
