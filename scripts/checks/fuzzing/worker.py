"""The process that tries changed files, one after another, under caps on memory and time.

It reads its `Job` from standard input, and writes one line of JSON as each file is done. So the
first seed without a line is the one that killed it.
"""

import faulthandler
import gc
import importlib
import json
import os
import shutil
import sys
import traceback
import warnings
from pathlib import Path
from random import Random
from types import ModuleType
from typing import NamedTuple

OPENED = "opened"
REFUSED = "refused"
FAULT = "fault"

_SPARE_MEMORY = 400 << 20  # bytes of address space, beyond what the process has before a file
_STDOUT_DESCRIPTOR = 1


class Job(NamedTuple):
    """The work of one process.

    :param module: The name of the format's module.
    :param samples: The paths of its sound files.
    :param seeds: The seed of each changed file.
    :param folder: Where the files are written.
    :param seconds: The most time that one file may take, with any compiling.
    """

    module: str
    samples: list[str]
    seeds: list[int]
    folder: str
    seconds: float


def write_changed(
    module: ModuleType, samples: list[str], seed: int, folder: Path
) -> tuple[Path, Path]:
    """Write the file of this `seed` into an emptied `folder`. Return its sample and its path."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    sample = Path(samples[seed % len(samples)])
    return sample, module.changed(sample, Random(seed), folder)


def _cap_memory() -> None:
    """Limit the address space that the next file may add. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + _SPARE_MEMORY
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if ceiling != resource.RLIM_INFINITY:
            most = min(most, ceiling)
        resource.setrlimit(resource.RLIMIT_AS, (most, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main() -> None:
    """Do the job on standard input."""
    import fw2v.kernels  # noqa: F401  Numba's libraries are mapped before the cap is set.
    from checks.fuzzing.uses import opens_and_answers

    job = Job(*json.load(sys.stdin))
    module = importlib.import_module(job.module)
    more_uses = getattr(module, "more_uses", None)
    results = os.fdopen(os.dup(_STDOUT_DESCRIPTOR), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT_DESCRIPTOR)
    warnings.simplefilter("ignore")
    faulthandler.enable()
    for seed in job.seeds:
        _cap_memory()  # What compiling took for earlier files is not held against this one.
        sample, path = write_changed(module, job.samples, seed, Path(job.folder))
        uses = more_uses(sample, path) if more_uses else []
        faulthandler.dump_traceback_later(job.seconds, exit=True)
        try:
            has_opened = opens_and_answers(path, Random(seed), uses)
            result = OPENED if has_opened else REFUSED, ""
        except Exception:
            result = FAULT, traceback.format_exc()
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(result), file=results)
        gc.collect()
        gc.freeze()  # Later collections pass over all that is left, and so are quick.


if __name__ == "__main__":
    main()
