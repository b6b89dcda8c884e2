"""The processes that train one model. Without MPI, there is only this one."""

import os
import platform
from typing import Any, TypeVar

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system import machine

Item = TypeVar("Item")

# MPICH, Open MPI and Slurm each give the number of processes in one of these variables.
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
# These give the rank, in the same order.
_RANK_VARIABLES = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")


def launched_processes() -> int:
    """Return how many processes `mpiexec` or `srun` started."""
    for name in _SIZE_VARIABLES:
        size = os.environ.get(name, "")
        if size.isdecimal():
            return int(size)
    return 1


def launched_rank() -> str:
    """Return the rank that `mpiexec` or `srun` gave this process, which is empty without them."""
    return next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), "")


class ProcessGroup:
    """A group of one process. `cluster.Cluster` extends it to the ranks of an MPI job."""

    rank = 0
    size = 1

    @property
    def is_root(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def gather(self, item: Item) -> list[Item]:
        """Wait for every rank, and return all their items."""
        return [item]

    def cores_per_rank(self) -> int:
        """Return the number of cores that this process may fill with threads."""
        return machine.uncapped_cores()

    def warn_if_bound(self) -> None:
        """Warn if Open MPI has bound the job to some of the cores, as it does by default."""
        host = platform.node()
        used: set[int] = set()
        for their_host, their_cores in self.gather((host, machine.allowed_cores())):
            if their_host == host:
                used.update(their_cores)
        if "OMPI_COMM_WORLD_SIZE" not in os.environ:
            return
        usable = machine.cores_unbound()
        if len(used) < usable:
            log.warning(
                f"Open MPI has bound this job to {len(used)} of the {usable} cores of {host}, so "
                "its threads cannot use the rest. Add --bind-to none to mpiexec."
            )

    def check_agreement(self, terms: dict[str, Any]) -> None:
        """Raise an error unless every rank has the same `terms`, whose keys the error names."""
        first, *others = self.gather(terms)
        for rank, other in enumerate(others, 1):
            differing = [name for name in first if first[name] != other.get(name)]
            if differing:
                raise Fw2vError(
                    f"Ranks 0 and {rank} differ in {' and '.join(differing)}. "
                    "Give every rank the same command and the same files."
                )

    def stopping(self, received: list[int]) -> bool:
        """Return whether any rank has a deferred signal, and if so add it to `received`."""
        for signals in self.gather(received[:1]):
            if signals:
                received.extend(signals)
                return True
        return False


SINGLE_PROCESS = ProcessGroup()
