"""The decorators that compile and cache kernels."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.runtime import rtsys

import fw2v
from fw2v.compute import cpu
from fw2v.compute.cache import Entries
from fw2v.errors import Fw2vError
from fw2v.progress import log

if numba.config.DISABLE_JIT:
    raise Fw2vError("fw2v's kernels run only as compiled code. Unset NUMBA_DISABLE_JIT.")

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without Numba's reference counts, which are atomic
# operations that all threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


_ROOT = Path(fw2v.__file__).parents[1]
# Only an import at the top of a file can give a kernel a helper or a constant.
_IMPORT = re.compile(rb"(?m)^from (fw2v[\w.]*) import (\([^)]*|.*)")


@functools.cache
def _source(module: str) -> bytes:
    """Return the source of a module of the package, or nothing if the name is no module's."""
    path = _ROOT / f"{module.replace('.', '/')}.py"
    # A class may share its name with a file, on a system that ignores case.
    return path.read_bytes() if module.islower() and path.is_file() else b""


@functools.cache
def _dependencies(module: str) -> frozenset[str]:
    """Return `module` and all the modules of the package that it imports, at any depth."""
    imported = []
    for origin, names in _IMPORT.findall(_source(module)):
        imported += [origin, *(b"%b.%b" % (origin, name) for name in re.findall(rb"\w+", names))]
    return frozenset([module]).union(*(_dependencies(name.decode()) for name in imported))


@functools.cache
def _fingerprint(module: str) -> str:
    """Return a digest of everything that the compiled kernels of `module` depend on.

    Numba notices only edits to the file that defines a kernel, yet it freezes the helpers and
    constants that the file imports.
    """
    target = (cpu.LANES, cpu.CPU_NAME, cpu.CPU_FEATURES, numba.__version__)
    digest = hashlib.sha256(repr((target, numba.config.BOUNDSCHECK)).encode())
    for name in sorted(_dependencies(module)):
        digest.update(_source(name))
    return digest.hexdigest()[:16]


def _load_compiled(cache: Any, signature: Any, context: Any) -> Any:
    """Load cached code. Numba would first import its whole compiler, which takes half a second."""
    rtsys.initialize(context)
    return cache._load_overload(signature, context)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls: without the GIL, on first use, cached on disk."""
    # Numba names its cache files after this.
    function.__qualname__ += f"_{_fingerprint(function.__module__)}"
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so every run compiles
        dispatcher.enable_caching()
        cache = dispatcher._cache
        cache._cache_file = Entries(cache.cache_path, cache._impl.filename_base)
        cache.load_overload = functools.partial(_load_compiled, cache)
    return cast(Function, dispatcher)


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be taken in any order, and so on whole registers."""
    return kernel(function, fastmath={"reassoc"})


def specialized(compiled: Function, *arguments: Any) -> Function:
    """Return a kernel's code for the types of `arguments`, to which every call must then keep.

    That spares a kernel with dozens of arrays several microseconds a call.
    """
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, arguments))))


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
