"""The console: queries on stdin, results on stdout, and messages on stderr."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fw2v.errors import SettingError
from fw2v.progress import Progress, log
from fw2v.system.meter import ProgressDisplay, say
from fw2v.system.outputs import open_output
from fw2v.system.streams import STANDARD

if TYPE_CHECKING:
    from fw2v.vectors.word_vectors import WordVectors


_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)


class _Display(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.warnings: set[str] = set()
        self.meter = ProgressDisplay()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            if message in self.warnings:  # as in each run of a sweep
                return
            self.warnings.add(message)
            message = f"Warning: {message}"
        self.meter.end_phase()
        say(message)


_display = _Display()


def show_progress(progress: Progress) -> None:
    if log.isEnabledFor(logging.DEBUG):
        _display.meter.show(progress)


@contextlib.contextmanager
def showing(debug: int) -> Iterator[None]:
    """Show log messages and progress at the level of `-debug` while a command runs."""
    level = log.level
    log.setLevel(_LEVELS[min(debug, 2)])
    log.addHandler(_display)
    try:
        yield
    finally:
        _display.meter.end_phase()
        _display.warnings.clear()
        log.removeHandler(_display)
        log.setLevel(level)


def print_result(text: str) -> None:
    """Print a line to stdout as UTF-8, in any locale."""
    with open_output(STANDARD) as stream:
        stream.write(text.encode(errors="surrogateescape") + b"\n")


def check_plot_is_file(path: str | None) -> None:
    if path == STANDARD:
        raise SettingError("The results go to standard output. Name a file for -plot.")


def note_composed(vectors: "WordVectors", words: Iterable[str]) -> None:
    for word in filter(vectors.is_composed, dict.fromkeys(words)):
        log.info(f"{word} is not in the vocabulary, and was composed from its n-grams.")


def read_queries(prompt: str) -> Iterator[list[str]]:
    """Yield the words of each line of input, up to EXIT."""

    def prompted() -> Iterator[bytes]:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` its history and line editing)
        with contextlib.suppress(EOFError):
            while True:
                if os.isatty(1):
                    yield os.fsencode(input(prompt))
                else:
                    print(prompt, end="", file=sys.stderr, flush=True)
                    yield os.fsencode(input())

    for received in prompted() if os.isatty(0) else sys.stdin.buffer:
        for line in received.splitlines():
            words = [word.decode("utf-8-sig", "backslashreplace") for word in line.split()]
            if words == ["EXIT"]:
                return
            if words:
                yield words
