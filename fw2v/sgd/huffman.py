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
        """The number of turns on the longest path."""
        return int(np.diff(self.starts).max())

    @classmethod
    def checked(cls, lengths: Sequence[int], turns: Sequence[int], counts: Longs) -> "Paths | None":
        """Return the paths that a file gives the first words, unless they do not fit `counts`."""
        all_turns = np.array(turns, np.int64)
        if len(lengths) > len(counts):
            return None
        all_lengths = np.zeros(len(counts), np.int64)
        all_lengths[: len(lengths)] = lengths
        if not np.array_equal(all_lengths > 0, counts > 0):
            return None
        if np.any((all_lengths < 0) | (all_lengths > _DEEPEST)):
            return None
        if all_lengths.sum() != len(all_turns):
            return None
        inner_nodes = np.count_nonzero(counts) - 1
        if np.any((all_turns < 0) | (all_turns >= 2 * inner_nodes)):
            return None
        return cls(starts=_starts(all_lengths), turns=all_turns.astype(np.int32))

    @classmethod
    def none(cls, words: int) -> "Paths":
        """Return an empty path for each of so many `words`, for a model without a tree."""
        return cls(starts=np.zeros(words + 1, np.int64), turns=np.zeros(0, np.int32))


def _starts(lengths: Longs) -> Longs:
    """Return where paths of these `lengths` start, laid end to end, and where the last stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


@kernel
def _join_lightest(weights: Doubles, leaves: int, parent_turns: Ids, depths: Longs) -> None:
    """Build the tree by joining the two lightest nodes, and fill `parent_turns` and `depths`.

    `weights` holds the leaves in ascending order, then space for the inner nodes. Those also arise
    in ascending order, so the lightest node is at the head of one of the two queues.
    """
    next_leaf = 0
    next_inner = leaves
    for node in range(leaves - 1):
        total = 0.0
        for side in range(2):
            if next_leaf < leaves and weights[next_leaf] <= weights[next_inner]:
                child = next_leaf
                next_leaf += 1
            else:
                child = next_inner
                next_inner += 1
            parent_turns[child] = 2 * node + side
            total += weights[child]
        weights[leaves + node] = total
    root = 2 * leaves - 2
    for child in range(root - 1, -1, -1):
        parent = leaves + (parent_turns[child] >> 1)
        depths[child] = depths[parent] + 1


@kernel
def _trace_paths(words: Longs, parent_turns: Ids, paths: Paths) -> None:
    """Fill `paths.turns` by climbing from each leaf to the root. `words` has each leaf's word."""
    for leaf, word in enumerate(words):
        child = leaf
        for index in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            paths.turns[index] = parent_turns[child]
            child = len(words) + (parent_turns[child] >> 1)


def huffman_paths(counts: Longs) -> Paths:
    """Build the tree of the words whose count is above 0. Checkpoints rely on its numbering."""
    absent = np.count_nonzero(counts == 0)
    words = np.argsort(counts, kind="stable")[absent:]
    # An inner node weighs infinitely much until it is built, so that it is not chosen before.
    weights = np.concatenate([counts[words], np.full(len(words) - 1, np.inf)])
    parent_turns = np.zeros(len(weights), np.int32)
    depths = np.zeros(len(weights), np.int64)
    _join_lightest(weights, len(words), parent_turns, depths)
    lengths = np.zeros(len(counts), np.int64)
    lengths[words] = depths[: len(words)]
    paths = Paths(starts=_starts(lengths), turns=np.empty(lengths.sum(), np.int32))
    _trace_paths(words, parent_turns, paths)
    return paths
