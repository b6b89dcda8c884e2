"""A command under a limit on address space or threads: it finishes, or ends with one error.

Native libraries reserve far more than they use, and few of them survive a refusal: LLVM aborts,
and OpenBLAS raises SIGINT or tries again for ever. So under a limit they are told to reserve less,
OpenBLAS is loaded only if it fits, and a crash at the limit is reported as what it is.
"""

import contextlib
import errno
import mmap
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from fw2v.errors import Fw2vError
from fw2v.system import limits, machine

# An arena of malloc reserves 64 MB, and a thread of BLAS as much in NumPy and SciPy together. The
# process gets one of each for so many bytes of its limit.
_LIMIT_PER_RESERVATION = 1 << 30
# NumPy's BLAS, SciPy's and OpenMP each keep threads, and as many are left for our own pools.
_SHARES_OF_THREADS = 6
_M_ARENA_MAX = -8  # This is the number of a parameter of `mallopt`, from malloc.h.
_PTHREAD_ATTR_BYTES = 128  # No architecture's `pthread_attr_t` is larger.

# The import of each of these modules may load an OpenBLAS, which has about this much code.
_BLAS_MODULES = {"numpy": 56 << 20, "scipy.linalg": 40 << 20, "scipy.special": 40 << 20}
_BLAS_SIDE = 256  # OpenBLAS multiplies much smaller matrices without its buffer.

# A library may turn a failed allocation into any error. One that comes after the process has been
# this near to its limit is taken for such.
_NEAR_LIMIT = 32 << 20
_RESERVE = 2 << 20  # It is given up to report the error.
_NO_MEMORY = re.compile(
    "failed to map segment|cannot map zero-fill|cannot allocate memory|bad.alloc"
    "|allocation fail|failed to allocate",
    re.IGNORECASE,
)
_LIBRARY = re.compile(r"([^/\s]+\.so[.\d]*): ")
_NO_THREAD = re.compile("can't start new thread|Resource temporarily unavailable")
_CRASHES = ("SIGABRT", "SIGSEGV")
_STDERR = 2

_reserves: list[mmap.mmap] = []
_ending = threading.Lock()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_near_limit() -> bool:
    return limits.least_spare_address_space() < _NEAR_LIMIT


def explanation(error: BaseException) -> str | None:
    """Return the message for an `error` that came of too little memory or too few threads."""
    _reserves.clear()
    is_ours = isinstance(error, Fw2vError)
    for cause in _causes(error):
        if isinstance(cause, MemoryError):
            return limits.out_of_memory(str(cause))
        if isinstance(cause, Fw2vError):
            continue  # Its message may quote any text of the user's.
        if isinstance(cause, OSError) and cause.errno:
            if cause.errno == errno.ENOMEM:
                return limits.out_of_memory()
        elif limits.address_limit() and _NO_MEMORY.search(str(cause)):
            library = _LIBRARY.search(str(cause))
            return limits.out_of_memory(f"There is no room to load {library[1]}" if library else "")
        elif _NO_THREAD.search(str(cause)):
            return f"Cannot start a thread. {limits.thread_shortage(wanted=1)}"
    if not is_ours and not isinstance(error, OSError) and _is_near_limit():
        return limits.out_of_memory()
    return None


def _end(message: str) -> NoReturn:
    """End the process at once, where no exception can be raised."""
    _ending.acquire()  # Of several threads that fail together, only the first reports.
    os.write(_STDERR, f"Error: {message}\n".encode())
    os._exit(1)


def _on_crash(number: int) -> None:
    _reserves.clear()
    if _is_near_limit():
        _end(limits.out_of_memory())
    _libc().signal(number, None)
    signal.raise_signal(number)


def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)


def _reserve_less(arenas: int) -> None:
    """Cap malloc's arenas, and shrink the stacks of all threads that start from now on."""
    import ctypes

    libc = _libc()
    if hasattr(libc, "mallopt"):  # musl has no arenas.
        libc.mallopt(_M_ARENA_MAX, arenas)
    attributes = ctypes.create_string_buffer(_PTHREAD_ATTR_BYTES)
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(limits.THREAD_STACK))
    libc.pthread_setattr_default_np(attributes)


@contextlib.contextmanager
def _reporting_crashes() -> Iterator[None]:
    """Report a failed allocation that native code answers by crashing, or that Python swallows."""
    import ctypes

    earlier_hook: Callable[[Any], object] = sys.unraisablehook

    def on_unraisable(unraisable: Any) -> None:
        if isinstance(unraisable.exc_value, MemoryError):
            _reserves.clear()
            _end(limits.out_of_memory())
        earlier_hook(unraisable)

    if not _reserves:  # An earlier command of this process may have left one.
        _reserves.append(mmap.mmap(-1, _RESERVE))
    # A handler of the `signal` module would run only after the crashed code had returned.
    handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(_on_crash)
    install = _libc().signal
    install.restype = ctypes.c_void_p
    numbers = [getattr(signal, name).value for name in _CRASHES]
    earlier_handlers = {number: install(number, handler) for number in numbers}
    sys.unraisablehook = on_unraisable
    try:
        yield
    finally:
        sys.unraisablehook = earlier_hook
        for number, earlier_handler in earlier_handlers.items():
            install(number, ctypes.c_void_p(earlier_handler))


class _BlasCheck:
    """A finder of modules that finds none, but refuses to load an OpenBLAS that would not fit."""

    def __init__(self, threads: int) -> None:
        self._buffer_bytes = threads * (limits.BLAS_BUFFER + limits.THREAD_STACK)

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name not in _BLAS_MODULES:
            return
        package = name.partition(".")[0]
        if not any(other in sys.modules for other in _BLAS_MODULES if other.startswith(package)):
            needed = _BLAS_MODULES[name] + self._buffer_bytes
            limits.check_address_space(needed, purpose=f"Loading {name}")


def prepare_blas(multiply: Callable[..., object]) -> None:
    """Under a limit, make an OpenBLAS map its buffer now, when that is known to succeed.

    :param multiply: A function that multiplies two matrices with that library.
    """
    if not limits.address_limit():
        return
    import numpy as np

    square = np.ones((_BLAS_SIDE, _BLAS_SIDE))
    limits.check_address_space(limits.BLAS_BUFFER + limits.THREAD_STACK, purpose="BLAS")
    multiply(square, square)


@contextlib.contextmanager
def within_limits() -> Iterator[None]:
    """Fit the native libraries that a command loads to the limits. With none, nothing changes."""
    cores = machine.usable_cores()
    threads = cores
    if thread_limit := limits.thread_limit(wanted=_SHARES_OF_THREADS * cores):
        threads = max(1, thread_limit.spare // _SHARES_OF_THREADS)
    address_limit = limits.address_limit()
    with contextlib.ExitStack() as stack:
        if address_limit:
            reservations = max(1, address_limit // _LIMIT_PER_RESERVATION)
            threads = min(threads, reservations)
            _reserve_less(arenas=reservations)
        # Left to itself, BLAS starts a thread for each core, whatever a container's quota.
        if (thread_limit or address_limit) and threads < len(machine.allowed_cores()):
            stack.enter_context(machine.fewer_library_threads(threads))
        if address_limit:
            stack.enter_context(_reporting_crashes())
            check = _BlasCheck(threads)
            sys.meta_path.insert(0, check)
            stack.callback(sys.meta_path.remove, check)
            import numpy as np

            prepare_blas(np.matmul)
        yield
