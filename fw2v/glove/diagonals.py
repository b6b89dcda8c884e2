"""An order of GloVe's tiles in which threads never share a row (Gemulla et al. 2011)."""

import math
from dataclasses import dataclass

from fw2v.compute.random import random_key, shuffled
from fw2v.engine.schedule import Block, Schedule

MIN_GROUPS = 17  # for 16 threads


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
        return math.isqrt(self.blocks)

    def order(self, epoch: int) -> list[int]:
        groups = self.groups
        words, contexts = (
            shuffled(groups, random_key(self.seed, side, epoch)).tolist()
            for side in ("words", "contexts")
        )
        return [
            word * groups + contexts[(k + diagonal) % groups]
            for diagonal in range(groups)
            for k, word in enumerate(words)
        ]

    def span(self, number: int) -> tuple[int, int]:
        return self.edges[number], self.edges[number + 1]

    def needed_by(self, block: Block) -> int:
        """Return how many steps must be done before `block` may begin."""
        return max(block.step - (self.groups - 2), block.epoch * self.blocks)
