"""Progress display: a bar on a terminal or in a notebook, and lines in a log."""

import contextlib
import sys
import time
import warnings
from typing import Any

from fw2v.progress import Progress
from fw2v.system.streams import printable_text

_SECONDS_BETWEEN_LINES = 10.0
_BAR_FORMAT = "{l_bar}{bar}| {remaining} left, {rate_noinv_fmt}{postfix}"


def in_notebook() -> bool:
    """Return whether this process is the kernel of a Jupyter notebook."""
    return "ipykernel" in sys.modules


def say(line: str) -> None:
    """Print a line on standard error. A failure is ignored, as a lost log must not end the run."""
    with contextlib.suppress(OSError):
        print(printable_text(line), file=sys.stderr, flush=True)


def _tqdm() -> Any:
    """Import the class of progress bar that suits the terminal or the notebook."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns if ipywidgets is absent, but a text bar will do.
        from tqdm.auto import tqdm

    return tqdm


def _open_bar(progress: Progress) -> Any:
    return _tqdm()(
        desc=progress.phase,
        initial=progress.words,
        total=progress.total,
        unit=" words",
        unit_scale=True,
        leave=progress.total is not None,
        bar_format=_BAR_FORMAT if progress.total else None,
    )


def _format_figures(progress: Progress) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in progress.figures.items())


def _log_line(progress: Progress, words_per_second: float) -> str:
    rate = f"{words_per_second:,.0f} words/s"
    if not progress.total:
        return f"{progress.phase}: {progress.words:,} words, {rate}"
    fields = [f"{progress.words / progress.total:.1%}", rate]
    if progress.figures:
        fields.append(_format_figures(progress))
    seconds_left = (progress.total - progress.words) / words_per_second
    fields.append(f"{_tqdm().format_interval(seconds_left)} left")
    return f"{progress.phase}: {', '.join(fields)}"


class ProgressDisplay:
    """A display of progress events on standard error, one phase at a time."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._phase: str | None = None
        self._words_at_start = 0
        self._started_at = 0.0
        self._printed_at = 0.0

    def show(self, progress: Progress) -> None:
        """Move the bar, or print a line if there is no bar and one is due."""
        now = time.monotonic()
        if progress.phase != self._phase:
            self._start_phase(progress, now)
        if self._bar is not None:
            self._move_bar(progress)
        elif now - self._printed_at >= _SECONDS_BETWEEN_LINES or progress.words == progress.total:
            self._print_line(progress, now)

    def end_phase(self) -> None:
        """Close any bar, so that the next event starts a new phase."""
        if self._bar is not None:
            self._bar.close()
        self._bar = None
        self._phase = None

    def _start_phase(self, progress: Progress, now: float) -> None:
        self.end_phase()
        self._phase = progress.phase
        self._words_at_start = progress.words
        self._started_at = now
        self._printed_at = now
        if sys.stderr.isatty() or in_notebook():
            self._bar = _open_bar(progress)

    def _move_bar(self, progress: Progress) -> None:
        self._bar.set_postfix_str(_format_figures(progress), refresh=False)
        self._bar.update(progress.words - self._bar.n)
        if progress.words == progress.total:
            self._bar.close()  # A warning that follows then starts on a line of its own.

    def _print_line(self, progress: Progress, now: float) -> None:
        self._printed_at = now
        # Both are kept above zero, as the speed divides by one and the time left by the other.
        seconds = max(now - self._started_at, 1e-3)
        words = max(progress.words - self._words_at_start, 1)
        say(_log_line(progress, words_per_second=words / seconds))
