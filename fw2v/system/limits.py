"""What is left under Linux's limits on address space and on threads, and how to say so."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from fw2v.system import machine

MEGABYTE = 1_000_000
# OpenBLAS maps a buffer of this size for each thread that calls it.
BLAS_BUFFER = 32 << 20
# This is twice what glibc gives a thread under `ulimit -s unlimited`.
THREAD_STACK = 4 << 20
_PROCESSES = Path("/proc")


class ThreadLimit(NamedTuple):
    """A limit on threads, which counts those of other processes too."""

    name: str
    allowed: int
    in_use: int

    @property
    def spare(self) -> int:
        """How many more threads may start."""
        return max(0, self.allowed - self.in_use)

    def __str__(self) -> str:
        return f"{self.name} allows {self.allowed:,} threads, and {self.in_use:,} are in use"


def _soft_limit(name: str) -> int | None:
    """Return a limit that `ulimit` has set, such as "RLIMIT_AS", or None if there is none."""
    if sys.platform != "linux":
        return None
    import resource

    soft_limit, _ = resource.getrlimit(getattr(resource, name))
    return None if soft_limit == resource.RLIM_INFINITY else soft_limit


def _status_number(status: str, field: str) -> int:
    """Return the first number of a field in a process's status, or 0 if it has no such field."""
    match = re.search(rf"^{field}:\s*(\d+)", status, re.MULTILINE)
    return int(match[1]) if match else 0


def _own_bytes(field: str) -> int:
    return 1024 * _status_number(machine.system_text(_PROCESSES / "self/status"), field)


def address_limit() -> int | None:
    """Return the bytes of address space that `ulimit -v` allows, or None if it sets no limit."""
    return _soft_limit("RLIMIT_AS")


def spare_address_space() -> int:
    """Return how many more bytes the process may map."""
    return (address_limit() or sys.maxsize) - _own_bytes("VmSize")


def least_spare_address_space() -> int:
    """Return the fewest bytes that have been spare at any time so far."""
    return (address_limit() or sys.maxsize) - _own_bytes("VmPeak")


def check_address_space(needed: int, purpose: str) -> None:
    """Raise MemoryError unless `needed` more bytes can be mapped.

    :param purpose: What needs them, as the subject of a sentence.
    """
    if spare_address_space() < needed:
        raise MemoryError(f"{purpose} needs {needed / MEGABYTE:,.0f} MB more.")


def _address_figures(limit: int) -> str:
    return (
        f"ulimit -v {limit // 1024} allows {limit / MEGABYTE:,.0f} MB of address space, and up to "
        f"{_own_bytes('VmPeak') / MEGABYTE:,.0f} MB were in use"
    )


def out_of_memory(detail: str = "") -> str:
    """Return the message for a failed allocation, with the figures of any `ulimit -v`.

    :param detail: What could not be allocated, if that is known.
    """
    sentences = ["Out of memory"]
    if detail:
        sentences.append(detail.removesuffix("."))
    if limit := address_limit():
        sentences += [_address_figures(limit), "Raise that limit"]
    return ". ".join(sentences) + "."


def _threads_of_user() -> int:
    threads = 0
    for path in _PROCESSES.glob("[0-9]*"):
        status = machine.system_text(path / "status")
        if _status_number(status, "Uid") == os.getuid():
            threads += _status_number(status, "Threads")
    return threads


def _threads_of_all_users() -> int:
    match = re.search(r"/(\d+)", machine.system_text(_PROCESSES / "loadavg"))
    return int(match[1]) if match else 0


def thread_limit(wanted: int) -> ThreadLimit | None:
    """Return the tightest limit that keeps `wanted` more threads from starting, if any does."""
    limits = [
        ThreadLimit(name="The cgroup's pids.max", allowed=allowed, in_use=in_use)
        for allowed, in_use in machine.cgroup_limits("pids", "pids.max", "pids.current")
    ]
    allowed_to_user = _soft_limit("RLIMIT_NPROC")
    # Root is exempt. Counting a user's threads reads every process, so it waits until it matters.
    if allowed_to_user and os.getuid() and _threads_of_all_users() + wanted > allowed_to_user:
        limits.append(
            ThreadLimit(name="ulimit -u", allowed=allowed_to_user, in_use=_threads_of_user())
        )
    tight_limits = [limit for limit in limits if limit.spare < wanted]
    return min(tight_limits, key=lambda limit: limit.spare, default=None)


def affordable_threads(wanted: int, bytes_each: int) -> int:
    """Return how many of `wanted` more threads the limits have room for, which may be none.

    They get at most half of the spare address space, as the work itself grows too.

    :param bytes_each: The address space that a thread takes besides its stack.
    """
    if limit := thread_limit(wanted):
        wanted = limit.spare
    if address_limit():
        return min(wanted, spare_address_space() // 2 // (THREAD_STACK + bytes_each))
    return wanted


def thread_shortage(wanted: int) -> str:
    """Return sentences that name the limit which keeps `wanted` more threads from starting."""
    if limit := thread_limit(wanted):
        return f"{limit}. Raise that limit, or run less at once."
    if limit_in_bytes := address_limit():
        return f"{_address_figures(limit_in_bytes)}. Raise that limit."
    return "The system allows no more. Lower -threads."
