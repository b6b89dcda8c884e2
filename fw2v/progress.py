"""The logger of notes and warnings, progress events, and the timing of a job's phases."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

log = logging.getLogger("fw2v")


@dataclass(frozen=True)
class Progress:
    phase: str
    words: int
    total: int | None = None  # unknown while the corpus is first read
    figures: dict[str, float] = field(default_factory=dict)  # such as the loss


Listener = Callable[[Progress], None]


def ignore(_: Progress) -> None:
    """Discard a progress event."""


class Stopwatch:
    """A timer that adds up the seconds spent in each phase of a job."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - began
