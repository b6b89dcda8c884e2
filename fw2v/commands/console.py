"""Queries from stdin; results on stdout; notes, warnings and progress on stderr."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from fw2v.progress import Progress
from fw2v.system.outputs import open_output
from fw2v.system.streams import STANDARD, printable_text

log = logging.getLogger("fw2v")

_LINE_SECONDS = 10.0
_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)


class _Display(logging.Handler):
    """A bar on a terminal; elsewhere whole lines, which suit a log file."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: set[str] = set()
        self._bar: Any = None
        self._first: Progress | None = None
        self._began = self._printed = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            if message in self.warnings:  # as in each run of a sweep
                return
            self.warnings.add(message)
            message = f"Warning: {message}"
        self.end_phase()
        self._say(message)

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # a lost log must not cost the run
            print(printable_text(line), file=sys.stderr, flush=True)

    def end_phase(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._first = None

    def show(self, progress: Progress) -> None:
        from tqdm import tqdm

        now = time.monotonic()
        if self._first is None or self._first.phase != progress.phase:
            self.end_phase()
            self._first, self._began, self._printed = progress, now, now
            if sys.stderr.isatty():
                self._bar = tqdm(
                    desc=progress.phase,
                    initial=progress.words,
                    total=progress.total,
                    unit=" words",
                    unit_scale=True,
                    leave=progress.total is not None,
                    bar_format="{l_bar}{bar}| {remaining} left, {rate_noinv_fmt}{postfix}"
                    if progress.total
                    else None,
                )
        figures = ", ".join(f"{name} {value:.4g}" for name, value in progress.figures.items())
        if self._bar is not None:
            self._bar.set_postfix_str(figures, refresh=False)
            self._bar.update(progress.words - self._bar.n)
        elif now - self._printed >= _LINE_SECONDS or progress.words == progress.total:
            self._printed = now
            speed = max(progress.words - self._first.words, 1) / max(now - self._began, 1e-3)
            parts = [f"{progress.words:,} words", f"{speed:,.0f} words/s"]
            if progress.total:
                left = tqdm.format_interval((progress.total - progress.words) / speed)
                parts = [
                    f"{progress.words / progress.total:.1%}",
                    parts[1],
                    figures,
                    f"{left} left",
                ]
            self._say(f"{progress.phase}: {', '.join(filter(None, parts))}")


_display = _Display()


def show_progress(progress: Progress) -> None:
    if log.isEnabledFor(logging.DEBUG):
        _display.show(progress)


@contextlib.contextmanager
def showing(debug: int) -> Iterator[None]:
    """Show as much as `-debug` asks for while a command runs."""
    level = log.level
    log.setLevel(_LEVELS[min(debug, 2)])
    log.addHandler(_display)
    try:
        yield
    finally:
        _display.end_phase()
        _display.warnings.clear()
        log.removeHandler(_display)
        log.setLevel(level)


def print_result(text: str) -> None:
    """Results are UTF-8 in any locale."""
    with open_output(STANDARD) as stream:
        stream.write(text.encode(errors="surrogateescape") + b"\n")


def read_queries(prompt: str) -> Iterator[list[str]]:
    """The words of each line, up to EXIT."""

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
