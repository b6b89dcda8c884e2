"""Support for `-strict 1`, which fails a finished job that logged any warning."""

import contextlib
import logging
from collections.abc import Iterator

from fw2v.errors import Fw2vError
from fw2v.progress import log


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def failing_on_warnings(strict: bool) -> Iterator[None]:
    if not strict:
        yield
        return
    warnings, level, propagate = _Warnings(), log.level, log.propagate
    if not log.isEnabledFor(logging.WARNING):  # a program that hides warnings still asked to fail
        log.setLevel(logging.WARNING)
        log.propagate = False
    log.addHandler(warnings)
    try:
        yield
    finally:
        log.removeHandler(warnings)
        log.setLevel(level)
        log.propagate = propagate
    if distinct := list(dict.fromkeys(warnings.messages)):
        raise Fw2vError(
            f"-strict 1 allows no warning, and there were {len(distinct):,}. "
            f"The first: {distinct[0]}"
        )
