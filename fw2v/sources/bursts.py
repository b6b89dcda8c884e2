"""Taking the lines of a pipe in bursts, so that none waits for a later one to be answered.

A burst is all the whole lines that have arrived: one from a program that waits for its answer, or
enough for every thread from one that writes faster than they work.
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fw2v.settings.text import TextSettings
from fw2v.sources.source import CHUNK_BYTES, Source
from fw2v.system.streams import LivePipe
from fw2v.tokens.reader import LINE_MARK

_MOST_BYTES = 32 << 20  # With so much waiting, no more is read.
_SECONDS_BETWEEN_SIGNALS = 0.2  # On Windows, a signal does not end a wait.


class _Inbox:
    """Collects marked text on a thread of its own, as a pipe cannot be polled on every system."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._changed = threading.Condition()
        self._text = bytearray()
        self._whole_bytes = 0  # The text up to here ends in a LINE_MARK.
        self._has_ended = False
        self._failure: Exception | None = None
        # It must not keep the process alive, as the pipe may stay open for ever.
        threading.Thread(target=self._collect, args=(pieces,), daemon=True).start()

    def _collect(self, pieces: Iterable[bytes]) -> None:
        try:
            for piece in pieces:
                with self._changed:
                    self._changed.wait_for(lambda: self._whole_bytes < _MOST_BYTES)
                    if cut := 1 + piece.rfind(LINE_MARK):
                        self._whole_bytes = len(self._text) + cut
                    self._text += piece
                    self._changed.notify()
        except Exception as error:
            self._failure = error
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def take(self) -> bytes:
        """Wait for a whole line, and return all that have arrived, or nothing at the end."""
        with self._changed:
            while not (self._whole_bytes or self._has_ended):
                self._changed.wait(_SECONDS_BETWEEN_SIGNALS)
            burst = bytes(memoryview(self._text)[: self._whole_bytes])
            del self._text[: self._whole_bytes]
            self._whole_bytes = 0
            self._changed.notify()
        if self._failure and not burst:
            raise self._failure
        return burst


@dataclass(frozen=True, eq=False, kw_only=True)
class _Burst(Source):
    """Some whole lines, with one LINE_MARK after each."""

    text: bytes

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        starts = range(0, len(self.text), CHUNK_BYTES)
        yield (self.text[start : start + CHUNK_BYTES] for start in starts)


def is_live(source: Source) -> bool:
    """Return whether a source has a `LivePipe` of text. A table can only be read whole."""
    return not source.rules.columns and any(isinstance(path, LivePipe) for path in source.files)


def in_bursts(source: Source, settings: TextSettings) -> Iterator[Source]:
    """Yield the marked lines of a live `source` as they arrive, or any other source whole."""
    if not is_live(source):
        yield source
        return
    inbox = _Inbox(source.pieces(settings))
    while text := inbox.take():
        # The tokenizer takes the last mark for a token only if white space ends it.
        yield _Burst(rules=source.rules, text=text + b" ")
