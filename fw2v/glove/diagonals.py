"""An order of GloVe's piles in which threads never share a row (Gemulla et al. 2011)."""

import math
from dataclasses import dataclass

from fw2v.compute.random import random_key, shuffled
from fw2v.engine.schedule import Block, Schedule

FEWEST_GROUPS = 17  # for 16 threads


@dataclass(frozen=True)
class Diagonals(Schedule):
    """A block is a pile. An epoch shuffles the groups, and goes through their square by diagonals.

    Any `groups - 1` steps in a row then differ in their words' group and in their contexts'.
    """

    edges: tuple[int, ...] = ()  # of the piles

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
            word * groups + contexts[(place + diagonal) % groups]
            for diagonal in range(groups)
            for place, word in enumerate(words)
        ]

    def span(self, number: int) -> tuple[int, int]:
        return self.edges[number], self.edges[number + 1]

    def needed_by(self, block: Block) -> int:
        """How many steps must be done before it begins."""
        return max(block.step - (self.groups - 2), block.epoch * self.blocks)
