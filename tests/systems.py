"""What not every system has. A test that asks for it there is skipped, with the reason."""

import importlib.util
import os
import sys

import pytest

WINDOWS = sys.platform == "win32"


def not_on_windows(lacking):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {lacking}")


needs_mpi = pytest.mark.skipif(
    WINDOWS or not importlib.util.find_spec("mpi4py"), reason="MPI needs the dev extra, and Unix"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's own interfaces")


def limiting(name, most):
    """The `preexec_fn` of a process that may use only so much."""
    resource = pytest.importorskip("resource", reason="Windows has no limits on resources")
    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))


def open_terminal():
    return pytest.importorskip("pty", reason="Windows has no pseudo-terminals").openpty()


def link(target, name):
    """A second name for a file. A symbolic link takes a privilege on Windows."""
    (os.link if WINDOWS else os.symlink)(target, name)
