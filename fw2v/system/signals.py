"""Termination signals, raised as an exception on the main thread so that clean-up code runs."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, ClassVar

# Open MPI follows SIGTERM at once with SIGKILL, but passes SIGUSR1 on and waits. SIGBREAK is
# Windows' Ctrl-Break.
_STOPPING = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGBREAK")]
_received: list[int] = []


class Interrupted(KeyboardInterrupt):
    latest: ClassVar[signal.Signals | None] = None


def _interrupt(number: int, _: FrameType | None) -> None:
    Interrupted.latest = signal.Signals(number)
    raise Interrupted


def _repeat_if_lost(unraisable: Any) -> None:
    """Raise a signal again if a destructor or a C callback, as in Numba, swallowed it."""
    if isinstance(unraisable.exc_value, Interrupted):
        threading.Timer(0.02, signal.raise_signal, [Interrupted.latest]).start()
    elif not Interrupted.latest:
        sys.__unraisablehook__(unraisable)


def install() -> None:
    sys.unraisablehook = _repeat_if_lost
    for number in _STOPPING:
        signal.signal(number, _interrupt)


def ignore() -> None:
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)


def _record(number: int, _: FrameType | None) -> None:
    _received.append(number)


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Record the signals that arrive, and deliver the first on leaving the outermost block."""
    if threading.current_thread() is not threading.main_thread():
        yield []
        return
    handlers = {
        number: signal.signal(number, _record)
        for number in _STOPPING
        if signal.getsignal(number) not in (None, signal.SIG_IGN, _record)
    }
    try:
        yield _received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if handlers and _received:
            first = _received[0]
            _received.clear()
            signal.raise_signal(first)
