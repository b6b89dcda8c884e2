"""The processes that train one model. Without MPI, there is only this one."""

import os
from typing import TypeVar

Item = TypeVar("Item")

_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def launched_processes() -> int:
    """How many processes `mpiexec` or `srun` started, this one among them."""
    sizes = (os.environ.get(name, "") for name in _LAUNCHED)
    return next((int(size) for size in sizes if size.isdecimal()), 1)


class Team:
    rank, size = 0, 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def gather(self, item: Item) -> list[Item]:
        """Wait for every rank, and return the items of all."""
        return [item]

    def stopping(self, received: list[int]) -> bool:
        """Whether any rank has a deferred signal. If so, every rank now has it."""
        signals = [number for numbers in self.gather(received[:1]) for number in numbers]
        received.extend(signals[:1])
        return bool(signals)


ALONE = Team()
