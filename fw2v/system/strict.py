"""Support for `-strict 1`, which fails a finished job that logged any warning."""

import contextlib
import logging
from collections.abc import Iterator

from fw2v.errors import Fw2vError
from fw2v.progress import log


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    """Yield a list that receives the message of each warning that the block logs."""
    collector = _WarningCollector()
    earlier_level = log.level
    earlier_propagate = log.propagate
    if not log.isEnabledFor(logging.WARNING):
        # A program that hides warnings has still asked to fail on them. So they are logged, but
        # are not passed on to its handlers.
        log.setLevel(logging.WARNING)
        log.propagate = False
    log.addHandler(collector)
    try:
        yield collector.messages
    finally:
        log.removeHandler(collector)
        log.setLevel(earlier_level)
        log.propagate = earlier_propagate


@contextlib.contextmanager
def failing_on_warnings(strict: bool) -> Iterator[None]:
    """If `strict`, raise an error at the end of a block that logged any warning."""
    if not strict:
        yield
        return
    with _collecting_warnings() as messages:
        yield
    if messages:
        raise Fw2vError(
            f"-strict 1 allows no warning, and there were {len(set(messages)):,}. "
            f"The first: {messages[0]}"
        )
