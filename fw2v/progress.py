"""The logger of notes and warnings, progress events, and the timing of a job's phases."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

log = logging.getLogger("fw2v")


@dataclass(frozen=True)
class Progress:
    """How far a job has come.

    :param phase: What the job is doing, such as "Reading" or "Training".
    :param words: The number of words done in this phase.
    :param total: The number that it will do, or None while the corpus is first read.
    :param figures: Current measurements by name, such as the loss.
    """

    phase: str
    words: int
    total: int | None = None
    figures: dict[str, float] = field(default_factory=dict)


Listener = Callable[[Progress], None]


def ignore(_: Progress) -> None:
    """Discard a progress event."""


class Stopwatch:
    """A timer that adds up the seconds spent in each phase of a job."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Add the time that the block takes to the phase `name`."""
        began = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - began
