"""The entry point of the `fw2v` process, and its exit on a signal."""

import gc
import os
import sys
from typing import NoReturn

from fw2v.system import signals, streams

# Numba's import makes about this many objects. All are kept, so collecting sooner is wasted work.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_SIGNAL_STATUS_BASE = 128  # Shells report an end by a signal as this plus the signal's number.
_STDOUT_DESCRIPTOR = 1


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    # The import comes late, so that a signal that arrives during it is already handled.
    from fw2v.commands.program import run_line

    return run_line(arguments)


def main() -> NoReturn:
    """Run the process's command line, and exit with its status."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        signals.install()
        streams.use_utf8()
        status = run(sys.argv[1:])
        signals.ignore()  # All is done, and a signal during Python's exit would print a traceback.
    except BaseException:
        # Libraries may turn the interruption into an error of their own.
        stop_signal = signals.Interrupted.latest
        if stop_signal is None:
            raise
        signals.ignore()
        print(f"Stopped by {stop_signal.name}.", file=sys.stderr)
        status = _SIGNAL_STATUS_BASE + stop_signal
    if status:
        # Python would otherwise try again, noisily, to flush what could not be written.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT_DESCRIPTOR)
    gc.freeze()  # A last collection would only delay the exit.
    sys.exit(status)
