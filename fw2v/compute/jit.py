"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

import fw2v
from fw2v.compute import simd
from fw2v.compute.cache import Entries
from fw2v.errors import Fw2vError

if numba.config.DISABLE_JIT:
    raise Fw2vError("fw2v's kernels run only as compiled code. Unset NUMBA_DISABLE_JIT.")

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without Numba's reference counts, which are atomic
# operations that all threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _fingerprint() -> str:
    """Names everything that compiled code depends on.

    Numba notices only edits to the file that defines a kernel, yet it freezes the helpers and
    constants of any other, so all the package's source counts.
    """
    target = (simd.LANES, simd.CPU_NAME, simd.CPU_FEATURES, numba.__version__)
    digest = hashlib.sha256(repr((target, numba.config.BOUNDSCHECK)).encode())
    for path in sorted(Path(fw2v.__file__).parent.rglob("[!.]*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls: without the GIL, on first use, cached on disk."""
    function.__qualname__ += f"_{_fingerprint()}"  # Numba names its cache files after this
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so every run compiles
        dispatcher.enable_caching()
        cache = dispatcher._cache
        cache._cache_file = Entries(cache.cache_path, cache._impl.filename_base)
    return cast(Function, dispatcher)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, and so on whole registers."""
    return kernel(function, fastmath={"reassoc"})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    compile_ = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_(function))


def macro(function: Function) -> Function:
    """Like `helper`, but inlined before typing, so that constant arguments can size a tile."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Numba sends this event only when its cache has missed."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("fw2v."):
            self.said = True
            log.info("Compiling for this CPU. The code is cached, so later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
