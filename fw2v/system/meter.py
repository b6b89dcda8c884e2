"""Progress display: a bar on a terminal or in a notebook, and lines in a log."""

import contextlib
import sys
import time
import warnings
from typing import Any

from fw2v.progress import Progress
from fw2v.system.streams import printable_text

_LINE_SECONDS = 10.0


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # a lost log must not cost the run
        print(printable_text(line), file=sys.stderr, flush=True)


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Any = None
        self._first: Progress | None = None
        self._began = self._printed = 0.0

    def end_phase(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._first = None

    def show(self, progress: Progress) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # without ipywidgets, a text bar will do
            from tqdm.auto import tqdm

        now = time.monotonic()
        if self._first is None or self._first.phase != progress.phase:
            self.end_phase()
            self._first, self._began, self._printed = progress, now, now
            if sys.stderr.isatty() or in_notebook():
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
            if progress.words == progress.total:
                self._bar.close()  # so that a warning starts on a line of its own
        elif now - self._printed >= _LINE_SECONDS or progress.words == progress.total:
            self._printed = now
            speed = max(progress.words - self._first.words, 1) / max(now - self._began, 1e-3)
            rate = f"{speed:,.0f} words/s"
            parts = [f"{progress.words:,} words", rate]
            if progress.total:
                left = tqdm.format_interval((progress.total - progress.words) / speed)
                parts = [f"{progress.words / progress.total:.1%}", rate, figures, f"{left} left"]
            say(f"{progress.phase}: {', '.join(filter(None, parts))}")
