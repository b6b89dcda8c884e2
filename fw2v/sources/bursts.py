"""Taking the lines of a pipe in bursts, so that none waits for a later one to be answered.

A burst is all the whole lines that have arrived: one from a program that waits for its answer, or
enough for every thread from one that writes faster than they work.
"""

import itertools
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fw2v.settings.text import TextSettings
from fw2v.sources.line_preserving import whole_texts
from fw2v.sources.rows import batches_by_length
from fw2v.sources.source import Source
from fw2v.system.streams import LivePipe

_MOST_BYTES = 32 << 20  # With so much waiting, no more is read.
_LEAST_PIECE_BYTES = 1 << 18  # Smaller pieces are joined, to be worth a thread's while.
_SECONDS_BETWEEN_SIGNALS = 0.2  # On Windows, a signal does not end a wait.


class _Inbox:
    """Collects marked text on a thread of its own, as a pipe cannot be polled on every system."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._changed = threading.Condition()
        self._whole_lines: list[bytes] = []
        self._byte_count = 0
        self._has_ended = False
        self._failure: Exception | None = None
        # It must not keep the process alive, as the pipe may stay open for ever.
        threading.Thread(target=self._collect, args=(pieces,), daemon=True).start()

    def _collect(self, pieces: Iterable[bytes]) -> None:
        try:
            for lines in whole_texts(pieces):
                with self._changed:
                    self._changed.wait_for(lambda: self._byte_count < _MOST_BYTES)
                    self._whole_lines.append(lines)
                    self._byte_count += len(lines)
                    self._changed.notify()
        except Exception as error:
            self._failure = error
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def take(self) -> list[bytes]:
        """Wait for a whole line, and return all that have arrived, or nothing at the end."""
        with self._changed:
            while not (self._whole_lines or self._has_ended):
                self._changed.wait(_SECONDS_BETWEEN_SIGNALS)
            burst = self._whole_lines
            self._whole_lines = []
            self._byte_count = 0
            self._changed.notify()
        if self._failure and not burst:
            raise self._failure
        return burst


@dataclass(frozen=True, eq=False, kw_only=True)
class _Burst(Source):
    """Some whole lines, with one LINE_MARK after each."""

    whole_lines: list[bytes]

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        batches = batches_by_length(self.whole_lines, _LEAST_PIECE_BYTES, length_of=len)
        # The tokenizer takes the last mark for a token only if white space ends it.
        yield itertools.chain(map(b"".join, batches), [b" "])


def is_live(source: Source) -> bool:
    """Return whether a source has a `LivePipe` of text. A table can only be read whole."""
    return not source.rules.columns and any(isinstance(path, LivePipe) for path in source.files)


def in_bursts(source: Source, settings: TextSettings) -> Iterator[Source]:
    """Yield the marked lines of a live `source` as they arrive, or any other source whole."""
    if not is_live(source):
        yield source
        return
    inbox = _Inbox(source.pieces(settings))
    while whole_lines := inbox.take():
        yield _Burst(rules=source.rules, whole_lines=whole_lines)
