"""The cores and memory that this process may use."""

import math
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_CORES_IN_A_MASK = 64  # on Windows, where a larger machine has several


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in the named files of each enclosing cgroup that sets a limit."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            leaf = Path(group.lstrip("/"))
            for folder in (leaf, *leaf.parents):
                texts = [_read(_CGROUPS / controllers / folder / name) for name in names]
                fields = " ".join(texts).split()
                if fields and all(field.isdigit() for field in fields):
                    yield [int(field) for field in fields]


def allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    if sys.platform == "win32" and (os.cpu_count() or 1) <= _CORES_IN_A_MASK:
        import psutil

        return set(psutil.Process().cpu_affinity())
    return set(range(os.cpu_count() or 1))  # macOS binds no process to cores


def usable_cores() -> int:
    """Return the number of allowed cores, or the container's CPU quota if that is less."""
    quotas = _cgroup_limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([len(allowed_cores()), *(math.ceil(quota / period) for quota, period in quotas)])


def cores_unbound() -> int:
    """Return how many cores would be usable had no launcher pinned this process."""
    if not hasattr(os, "sched_setaffinity"):
        return usable_cores()
    bound = allowed_cores()
    os.sched_setaffinity(0, range(os.cpu_count() or 1))  # the system clips it to the job's cores
    try:
        return usable_cores()
    finally:
        os.sched_setaffinity(0, bound)


def usable_memory() -> int:
    """Return the bytes of physical memory, capped by the container and by `ulimit -v`."""
    import psutil

    limits = [limit for (limit,) in _cgroup_limits("memory", "memory.max", "memory.limit_in_bytes")]
    if sys.platform != "win32":
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(n for n in (psutil.virtual_memory().total, *limits) if n > 0)


def cpu_model() -> str:
    for line in _read(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
