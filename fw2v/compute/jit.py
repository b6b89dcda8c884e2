"""The decorators that compile and cache kernels."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.runtime import rtsys

from fw2v.compute.cache import Entries
from fw2v.errors import Fw2vError
from fw2v.progress import log

if numba.config.DISABLE_JIT:
    raise Fw2vError("fw2v's kernels run only as compiled code. Unset NUMBA_DISABLE_JIT.")

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without Numba's reference counts, which are atomic
# operations that all threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _load_compiled(cache: Any, signature: Any, context: Any) -> Any:
    """Load cached code. Numba would first import its whole compiler, which takes half a second."""
    rtsys.initialize(context)
    return cache._load_overload(signature, context)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls: without the GIL, on first use, cached on disk.

    :param options: Further options for `numba.njit`.
    """
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # Numba raises this error if no folder is writable. Every run must then compile.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
        cache = dispatcher._cache
        cache._cache_file = Entries(folder=cache.cache_path, kernel=dispatcher)
        cache.load_overload = functools.partial(_load_compiled, cache)
    return cast(Function, dispatcher)


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be taken in any order, and so on whole registers."""
    return kernel(function, fastmath={"reassoc"})


def specialized(compiled: Function, *arguments: Any) -> Function:
    """Return a kernel's code for the types of `arguments`, to which every call must then keep.

    That spares a kernel with dozens of arrays several microseconds a call.
    """
    argument_types = tuple(numba.typeof(argument) for argument in arguments)
    return cast(Function, cast(Any, compiled).compile(argument_types))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there."""
    decorator = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, decorator(function))


def macro(function: Function) -> Function:
    """Compile a helper that is inlined before typing, so that its arguments can size a tile."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Tells the user, once, why a run is slow to start. Numba calls it only on a cache miss."""

    has_told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.has_told and module.startswith("fw2v."):
            self.has_told = True
            log.info("Compiling for this CPU. The code is cached, so later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
