"""The entry point of the `fw2v` process, and its exit on a signal."""

import gc
import os
import sys
from typing import NoReturn

from fw2v.system import signals, streams

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Numba's import makes about as many, all to be kept


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    from fw2v.commands.program import run_line  # late, so that signals are handled by now

    return run_line(arguments)


def main() -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        signals.install()
        streams.use_utf8()
        status = run(sys.argv[1:])
        signals.ignore()  # all is done, and Python's own exit would print a traceback
    except BaseException:
        # Libraries may turn the interruption into an error of their own.
        if not (stop := signals.Interrupted.latest):
            raise
        signals.ignore()
        print(f"Stopped by {stop.name}.", file=sys.stderr)
        status = 128 + stop
    if status:
        # Python would otherwise try again, noisily, to flush what could not be written.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()  # a last collection would only delay the exit
    sys.exit(status)
