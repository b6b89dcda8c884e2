"""The processes that train one model. Without MPI, there is only this one."""

import os
import platform
from typing import Any, TypeVar

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system import machine

Item = TypeVar("Item")

_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def launched_processes() -> int:
    """Return how many processes `mpiexec` or `srun` started."""
    sizes = (os.environ.get(name, "") for name in _LAUNCHED)
    return next((int(size) for size in sizes if size.isdecimal()), 1)


class ProcessGroup:
    rank, size = 0, 1

    @property
    def is_root(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def gather(self, item: Item) -> list[Item]:
        """Wait for every rank, and return all their items."""
        return [item]

    def cores_per_rank(self) -> int:
        return machine.usable_cores()

    def warn_if_bound(self) -> None:
        """Warn if Open MPI has bound the job to some of the cores, as it does by default."""
        host = platform.node()
        cores = self.gather((host, machine.allowed_cores()))
        used = set[int]().union(*(allowed for at, allowed in cores if at == host))
        if "OMPI_COMM_WORLD_SIZE" in os.environ and len(used) < (usable := machine.cores_unbound()):
            log.warning(
                f"Open MPI has bound this job to {len(used)} of the {usable} cores of {host}, so "
                "its threads cannot use the rest. Add --bind-to none to mpiexec."
            )

    def check_agreement(self, terms: dict[str, Any]) -> None:
        first, *others = self.gather(terms)
        for rank, other in enumerate(others, 1):
            if differing := [name for name in first if first[name] != other.get(name)]:
                raise Fw2vError(
                    f"Ranks 0 and {rank} differ in {' and '.join(differing)}. "
                    "Give every rank the same command and the same files."
                )

    def stopping(self, received: list[int]) -> bool:
        """Return whether any rank has a deferred signal, and if so add it to `received`."""
        signals = [number for numbers in self.gather(received[:1]) for number in numbers]
        received.extend(signals[:1])
        return bool(signals)


SINGLE_PROCESS = ProcessGroup()
