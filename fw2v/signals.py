"""SIGINT and SIGTERM as an exception on the main thread, so that clean-up code runs."""

import signal
from types import FrameType

_STOPPING = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise Interrupted(number)


def install() -> None:
    for number in _STOPPING:
        signal.signal(number, _interrupt)
