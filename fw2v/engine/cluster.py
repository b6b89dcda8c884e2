"""The ranks of an MPI job: their messages, their cores, and how they end together.

Only the main thread calls MPI. It sleeps while it waits, because MPI's own waits would spin on a
core that is training, and would ignore signals.
"""

import contextlib
import logging
import math
import os
import socket
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from fw2v.engine.process_group import Item, ProcessGroup, launched_processes
from fw2v.errors import Fw2vError, RankError, needing_extra
from fw2v.progress import log
from fw2v.system import machine, signals
from fw2v.system.streams import printable_text
from fw2v.types import Floats

_TIMEOUT = 600.0  # seconds for which a rank may be silent in an exchange
_GRACE = 3.0  # seconds for the other ranks to meet the same failure
_SLEEP = 1e-4  # seconds; it grows by as much for each second of waiting
_MAX_SLEEP = 0.01
_POLLS = 16  # between sleeps, as each moves only a piece of a large message


def _completes(request: Any, seconds: float) -> bool:
    began = time.monotonic()
    while not any(request.Test() for _ in range(_POLLS)):
        waited = time.monotonic() - began
        if waited > seconds:
            return False
        time.sleep(min(_SLEEP * (1 + waited), _MAX_SLEEP))
    return True


def _load_mpi() -> Any:
    try:
        with needing_extra("mpi", "-mpi 1"):
            from mpi4py import MPI
    except RuntimeError as error:
        raise Fw2vError(
            "mpi4py finds no MPI library. Load your cluster's MPI, or run: pip install mpich"
        ) from error
    return MPI


class Cluster(ProcessGroup):
    ever_joined = False

    def __init__(self) -> None:
        Cluster.ever_joined = True
        self._world = _load_mpi().COMM_WORLD
        self.rank, self.size = self._world.rank, self._world.size
        if self.size == 1 < launched_processes():
            raise Fw2vError(
                "The ranks cannot find each other, so their launcher is not of the MPI that "
                "mpi4py loaded. Use that MPI's own mpiexec, or try srun --mpi=pmi2."
            )
        self._ending = self._world.Dup()  # so that a failure is never mistaken for an exchange
        self._waiting = False
        self._timeout = math.inf
        self._received = np.empty(0, np.float32)
        self.bytes_received = 0

    def _buffer(self, numbers: int) -> Floats:
        """Return a buffer that the next message reuses, as allocating costs more than sending."""
        if numbers > len(self._received):
            self._received = np.empty(2 * numbers, np.float32)
        return self._received[:numbers]

    def _wait(self, request: Any) -> None:
        self._waiting = True
        if not _completes(request, self._timeout):
            raise Fw2vError(f"Another rank has been silent for {self._timeout:.0f} s.")
        self._waiting = False

    @contextlib.contextmanager
    def in_step(self) -> Iterator[None]:
        """Apply a timeout to waits, since a long silence in training means a lost rank."""
        self._timeout = _TIMEOUT
        yield
        self._timeout = math.inf

    def gather(self, item: Item) -> list[Item]:
        self._wait(self._world.Ibarrier())
        items: list[Item] = self._world.allgather(item)
        return items

    def all_to_all(self, rows: Floats, counts: Sequence[int]) -> Floats:
        """Send the next `counts[r]` rows to each rank r, and return those received (Alltoallv)."""
        sending, incoming = np.multiply(counts, rows.shape[1]), np.empty(self.size, np.int64)
        self._wait(self._world.Ialltoall(sending, incoming))
        received = self._buffer(incoming.sum())
        self._wait(self._world.Ialltoallv([rows, sending], [received, incoming]))
        self.bytes_received += received.nbytes - 4 * int(incoming[self.rank])
        return received.reshape(-1, rows.shape[1])

    def all_gather(self, rows: Floats) -> Floats:
        """Return the concatenated `rows` of all ranks (Allgatherv)."""
        sending, incoming = np.array([rows.size], np.int64), np.empty(self.size, np.int64)
        self._wait(self._world.Iallgather(sending, incoming))
        received = self._buffer(incoming.sum())
        self._wait(self._world.Iallgatherv(rows, [received, incoming]))
        self.bytes_received += received.nbytes - rows.nbytes
        return received.reshape(-1, rows.shape[1])

    def cores_per_rank(self) -> int:
        """Divide the usable cores among the ranks that may run on them."""
        host, cores = socket.gethostname(), machine.allowed_cores()
        ranks = self.gather((host, cores))
        sharing = sum(at == host and bool(cores & theirs) for at, theirs in ranks)
        return max(1, machine.usable_cores() // sharing)

    def _abort(self, error: BaseException) -> NoReturn:
        stop = signals.Interrupted.latest
        if not (stop or isinstance(error, Fw2vError | OSError | MemoryError)):
            traceback.print_exception(error)
        cause = f"Stopped by {stop.name}." if stop else str(error) or type(error).__name__
        cause = printable_text(cause)
        print(f"Error on rank {self.rank} ({socket.gethostname()}): {cause}", file=sys.stderr)
        time.sleep(0.2)  # for the launcher to pass that on
        status = 128 + stop if stop else 1
        self._world.Abort(status)
        os._exit(status)  # MPICH's Abort returns

    def end(self, error: BaseException | None) -> None:
        """Wait for the other ranks to end. If one fails while the rest go on, abort them all."""
        with signals.deferred():
            if error and self._waiting:
                time.sleep(_GRACE * (not self.is_root))
                self._abort(error)
            if not _completes(self._ending.Ibarrier(), _GRACE if error else math.inf):
                assert error
                self._abort(error)
            causes = self._ending.allgather(error and (str(error) or type(error).__name__))
        failed = [(rank, cause) for rank, cause in enumerate(causes) if cause]
        if failed and not self.is_root:
            raise RankError(failed[0][1]) from error
        if failed and not error:
            raise Fw2vError("On rank {}: {}".format(*failed[0]))


@contextlib.contextmanager
def joined() -> Iterator[Cluster]:
    """Join the MPI job that started this process. Only rank 0 logs."""
    cluster, level = Cluster(), log.level
    log.setLevel(level if cluster.is_root else logging.CRITICAL)
    try:
        yield cluster
    except BaseException as error:
        cluster.end(error)
        raise
    else:
        cluster.end(None)
    finally:
        log.setLevel(level)


def leave_to_root(cause: str) -> None:
    """Leave a failure from before joining for rank 0 to report; other ranks raise RankError."""
    if not Cluster.ever_joined:
        Cluster().end(Fw2vError(cause))
