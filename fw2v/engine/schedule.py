"""Blocks of the corpus: the unit of threading, shuffling, progress and stopping.

A run is a numbered sequence of steps, each one block of one epoch. A step depends only on the seed
and its number, and not on the thread that runs it or on the steps before it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fw2v.compute.random import random_key, shuffled

NO_STEP = -1


class Block(NamedTuple):
    epoch: int
    start: int  # in the spool
    stop: int
    first_rate: float
    last_rate: float
    step: int = NO_STEP


@dataclass(frozen=True)
class Schedule:
    length: int  # of the spool
    block_length: int
    epochs: int
    alpha: float
    seed: int
    warm_up: int = 0  # epochs before the rate starts to decay
    floor: float = 1e-4  # the last rate, as a fraction of the first

    @property
    def blocks(self) -> int:
        return -(-self.length // self.block_length)

    @property
    def steps(self) -> int:
        return self.epochs * self.blocks

    def order(self, epoch: int) -> list[int]:
        order: list[int] = shuffled(self.blocks, random_key(self.seed, "order", epoch)).tolist()
        return order

    def blocks_from(self, first_step: int, epochs: int | None = None) -> Iterator[Block]:
        order: list[int] = []
        for step in range(first_step, (epochs or self.epochs) * self.blocks):
            epoch, index = divmod(step, self.blocks)
            if index == 0 or not order:
                order = self.order(epoch)
            yield Block(epoch, *self.span(order[index]), self.rate(step), self.rate(step + 1), step)

    def span(self, number: int) -> tuple[int, int]:
        return number * self.block_length, min((number + 1) * self.block_length, self.length)

    def rate(self, step: int) -> float:
        warm = self.warm_up * self.blocks
        return self.alpha * (1 - (1 - self.floor) * max(step - warm, 0) / (self.steps - warm))
