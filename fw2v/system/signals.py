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
_STOPPING_NAMES = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGBREAK")
_STOPPING = [number for number in signal.Signals if number.name in _STOPPING_NAMES]
_SECONDS_BEFORE_REPEAT = 0.02  # Raised at once, a signal would be swallowed again.
_received: list[int] = []  # the signals that are being deferred


class Interrupted(KeyboardInterrupt):
    """The process was told to stop. `latest` is the last signal that did so, if any has."""

    latest: ClassVar[signal.Signals | None] = None


def _interrupt(number: int, _: FrameType | None) -> None:
    Interrupted.latest = signal.Signals(number)
    raise Interrupted


def _repeat_if_lost(unraisable: Any) -> None:
    """Raise a signal again if a destructor or a C callback, as in Numba, swallowed it."""
    if isinstance(unraisable.exc_value, Interrupted):
        timer = threading.Timer(_SECONDS_BEFORE_REPEAT, signal.raise_signal, [Interrupted.latest])
        timer.start()
    elif not Interrupted.latest:
        sys.__unraisablehook__(unraisable)


def install() -> None:
    """Make each of the termination signals raise `Interrupted`."""
    sys.unraisablehook = _repeat_if_lost
    for number in _STOPPING:
        signal.signal(number, _interrupt)


def ignore() -> None:
    """Ignore the termination signals from now on."""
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
    earlier_handlers = {}
    for number in _STOPPING:
        # None is a handler from outside Python, which could not be restored, and `_record` is
        # that of an outer block.
        if signal.getsignal(number) not in (None, signal.SIG_IGN, _record):
            earlier_handlers[number] = signal.signal(number, _record)
    try:
        yield _received
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        if earlier_handlers and _received:
            first = _received[0]
            _received.clear()
            signal.raise_signal(first)
