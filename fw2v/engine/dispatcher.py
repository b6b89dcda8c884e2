"""The threads that train blocks."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from fw2v.engine.schedule import Block
from fw2v.system import signals
from fw2v.system.parallel import thread_pool

# A function that trains a block, and returns its total loss and the number of its predictions.
BlockTrainer = Callable[[Block], tuple[float, int]]


class Outcome(NamedTuple):
    """The result of training one block."""

    block: Block
    loss: float  # the sum over all its predictions
    predictions: int
    seconds: float


class Dispatcher:
    """A thread per worker. Threads take blocks in order, and finish every one that they take.

    While it is open, signals are only listed in `signalled`. The first is raised on exit, once the
    threads have ended.
    """

    def __init__(self, workers: Sequence[BlockTrainer]) -> None:
        self.threads = len(workers)
        self._idle: queue.SimpleQueue[BlockTrainer] = queue.SimpleQueue()
        for worker in workers:
            self._idle.put(worker)
        self._lock = threading.Lock()
        self._pausing = False

    def __enter__(self) -> "Dispatcher":
        self._opened = contextlib.ExitStack()
        self.signalled = self._opened.enter_context(signals.deferred())
        self._pool = self._opened.enter_context(thread_pool(self.threads))
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()
        self._opened.close()

    def pause(self) -> None:
        """Begin no more blocks."""
        self._pausing = True

    def submit(
        self, blocks: Iterator[Block], done: Callable[[Outcome], None], deadline: float
    ) -> list[Future[None]]:
        """Queue `blocks`, call `done` as each one ends, and return one future per thread.

        A thread stops after the first block that it finishes past `deadline`.
        """
        return [self._pool.submit(self._work, blocks, done, deadline) for _ in range(self.threads)]

    def _take(self, blocks: Iterator[Block]) -> Block | None:
        """Return the next block, or None if there is none or the dispatcher is pausing."""
        with self._lock:
            return None if self._pausing else next(blocks, None)

    def _work(
        self, blocks: Iterator[Block], done: Callable[[Outcome], None], deadline: float
    ) -> None:
        """Borrow an idle worker, and train blocks with it on this thread."""
        worker = self._idle.get()
        try:
            while block := self._take(blocks):
                began = time.monotonic()
                loss, predictions = worker(block)
                seconds = time.monotonic() - began
                done(Outcome(block, loss, predictions, seconds))
                if time.monotonic() >= deadline:
                    return
        finally:
            self._idle.put(worker)
