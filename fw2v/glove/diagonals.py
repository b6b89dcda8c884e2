"""An order of GloVe's tiles in which threads never share a row (Gemulla et al. 2011)."""

import math
from dataclasses import dataclass

from fw2v.compute.random import random_key, shuffled
from fw2v.engine.schedule import Block, Schedule

MIN_GROUPS = 17  # One tile fewer than there are groups can train at once, so 16 threads have work.


@dataclass(frozen=True)
class Diagonals(Schedule):
    """A schedule whose blocks are tiles, visited by diagonals after shuffling the groups.

    Any `groups - 1` consecutive steps then differ in both their word group and their context group.
    """

    edges: tuple[int, ...] = ()  # where tiles start and end

    @property
    def blocks(self) -> int:
        return len(self.edges) - 1

    @property
    def groups(self) -> int:
        """The number of groups into which both words and contexts are divided."""
        return math.isqrt(self.blocks)

    def order(self, epoch: int) -> list[int]:
        groups = self.groups
        word_groups = shuffled(groups, random_key(self.seed, "words", epoch)).tolist()
        context_groups = shuffled(groups, random_key(self.seed, "contexts", epoch)).tolist()
        return [
            word_group * groups + context_groups[(k + diagonal) % groups]
            for diagonal in range(groups)
            for k, word_group in enumerate(word_groups)
        ]

    def span(self, number: int) -> tuple[int, int]:
        return self.edges[number], self.edges[number + 1]

    def needed_by(self, block: Block) -> int:
        """Return how many steps must be done before `block` may begin."""
        may_overlap = self.groups - 2  # So many steps just before it share no row with it.
        epoch_start = block.epoch * self.blocks  # Each epoch shuffles the groups anew.
        return max(block.step - may_overlap, epoch_start)
