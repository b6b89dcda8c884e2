"""The base of every trainer: a schedule of blocks, their losses, and stopping."""

import abc
import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, wait
from typing import Any

import numpy as np
from typing_extensions import Self

from fw2v.engine.dispatcher import BlockTrainer, Dispatcher, Outcome
from fw2v.engine.schedule import NO_STEP, Block, Schedule
from fw2v.errors import DivergedError
from fw2v.progress import Listener, Progress
from fw2v.settings.models import FitSettings
from fw2v.subwords.table import Subwords
from fw2v.system import machine
from fw2v.tokens.spool import Spool
from fw2v.types import Floats

_WATCH_SECONDS = 0.1
_THREADS_PER_CORE = 8  # more would gain nothing, and each must end its block before a stop
_DIVERGED, _DIVERGED_IF_TRAINED = 1.5, 5  # times the untrained loss
_MIN_PREDICTIONS = 10_000  # so that chance alone never looks like divergence


class Strategy:
    """A way to hand blocks to threads. By default, a free thread takes the next one."""

    def dispatch(
        self, trainer: "Trainer", dispatcher: Dispatcher, watch: Callable[[], None], deadline: float
    ) -> None:
        """Train until the end, `deadline` or a signal, and call `watch` now and then."""
        done = functools.partial(self.on_done, trainer)
        running = set(dispatcher.submit(trainer.remaining_blocks(), done, deadline))
        while running:
            finished, running = wait(running, _WATCH_SECONDS, FIRST_EXCEPTION)
            if dispatcher.signalled:
                dispatcher.pause()
            for future in finished:
                future.result()
            watch()

    def on_done(self, trainer: "Trainer", outcome: Outcome) -> None:
        trainer.tally(outcome)

    def report_entries(self) -> dict[str, Any]:
        """Return the entries that this strategy adds to the report."""
        return {}


class Trainer(abc.ABC):
    """A model, and how far its training has come."""

    settings: FitSettings
    start_length = 0.0  # a random initial vector's norm; 0 if growth is no sign of learning
    starts_trained = False  # such a model may have a high loss on new text
    subsampling_warning: str | None = None  # if subsampling leaves too little to learn from

    def __init__(self, spool: Spool, schedule: Schedule, untrained_loss: float) -> None:
        self.spool, self._untrained_loss = spool, untrained_loss
        self.schedule, self.steps_done, self.strategy = schedule, 0, Strategy()
        self._losses = np.zeros(schedule.epochs)  # totals, by epoch
        self._predictions = np.zeros(schedule.epochs, np.int64)
        self._lock, self._last_epoch = threading.Lock(), schedule.epochs
        # Kernels read it as they run, so it has cache lines to itself.
        self._current_rate = np.full(32, math.inf)[16:]
        self._latest = Block(0, 0, 0, self.settings.alpha, self.settings.alpha)

    @property
    @abc.abstractmethod
    def matrices(self) -> dict[str, Floats]:
        """Every matrix that training changes, without padding."""

    @abc.abstractmethod
    def _new_worker(self, threads: int) -> BlockTrainer:
        """Return a block trainer, with its buffers, for one of `threads` threads."""

    def input_vectors(self) -> Floats:
        return self.matrices["inputs"]

    def vectors(self) -> Floats:
        return self.input_vectors()

    def mean_vector(self) -> Floats | None:
        """Return the vector that `vectors` subtracts from each row, if any."""
        return None

    def subwords(self) -> Subwords | None:
        return None

    def extra_matrices(self) -> dict[str, Floats]:
        """Return the other matrices that a model file stores."""
        return {}

    def finish(self) -> None:  # noqa: B027
        """Set the rows that training itself does not, once its last step is done."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Release the files and threads that only training needs."""

    @property
    def finished(self) -> bool:
        return self.steps_done == self.schedule.steps

    @property
    def fraction_done(self) -> float:
        return self.steps_done / self.schedule.steps

    def mean_losses(self) -> list[float | None]:
        """Return the mean loss per prediction in each epoch of `-iter`."""
        totals = zip(self._losses.tolist(), self._predictions.tolist(), strict=True)
        return [loss / count if count else None for loss, count in totals][-self.settings.iter :]

    @property
    def total_loss(self) -> float:
        return float(self._losses.sum())

    def progress(self) -> dict[str, Any]:
        """Return the state that `restore` needs, besides the matrices."""
        return {
            "step": self.steps_done,
            "block_length": self.schedule.block_length,
            "losses": self._losses.tolist(),
            "predictions": self._predictions.tolist(),
        }

    def restore(self, progress: dict[str, Any]) -> None:
        self.schedule = dataclasses.replace(self.schedule, block_length=progress["block_length"])
        self.steps_done = progress["step"]
        self._losses[:], self._predictions[:] = progress["losses"], progress["predictions"]

    def _usable_threads(self) -> int:
        return min(self.settings.threads, _THREADS_PER_CORE * machine.usable_cores())

    def _workers(self) -> int:
        """Return how many blocks are trained at once."""
        return min(self._usable_threads(), self.schedule.blocks)

    def remaining_blocks(self) -> Iterator[Block]:
        return self.schedule.blocks_from(self.steps_done, self._last_epoch)

    def tally(self, outcome: Outcome) -> None:
        block = outcome.block
        with self._lock:
            self._losses[block.epoch] += outcome.loss
            self._predictions[block.epoch] += outcome.predictions
            self.steps_done += 1
            self._current_rate[0] = self.schedule.rate(self.steps_done)
            self._latest = max(self._latest, block, key=lambda b: (b.epoch, -b.last_rate))

    def _diverged(self) -> DivergedError:
        remedy = f"Try a lower -alpha than {self.settings.alpha:g}."
        return DivergedError(f"Training diverged, so no vectors were written. {remedy}")

    def _watch(self, listener: Listener) -> None:
        with self._lock:
            block = self._latest
            latest = self._losses[block.epoch], self._predictions[block.epoch]
            overall = self._losses.sum(), self._predictions.sum()
        # AdaGrad can bring the loss down again, but the vectors keep the damage.
        for summed, predictions in (overall, latest):
            loss = float(summed / max(predictions, 1))
            enough = predictions >= _MIN_PREDICTIONS or self.finished
            factor = _DIVERGED_IF_TRAINED if self.starts_trained else _DIVERGED
            if (enough and loss > factor * self._untrained_loss) or not math.isfinite(loss):
                raise self._diverged()
        total = self.spool.tokens * self.schedule.epochs
        figures = {"loss": loss, "alpha": block.last_rate}
        listener(Progress("Training", int(total * self.fraction_done), total, figures))

    def compile(self) -> None:
        """Train an empty block on this thread, where a signal can interrupt the compiler."""
        self._new_worker(1)(self._latest._replace(start=0, stop=0, step=NO_STEP))

    def run(self, listener: Listener, seconds: float = math.inf, epochs: int | None = None) -> None:
        """Train to the end, for about `seconds`, or until so many `epochs` are done in total."""
        self._last_epoch = epochs or self.schedule.epochs
        self.compile()
        self._watch(listener)
        threads = self._workers()
        with Dispatcher([self._new_worker(threads) for _ in range(threads)]) as dispatcher:
            deadline = time.monotonic() + seconds
            self.strategy.dispatch(self, dispatcher, lambda: self._watch(listener), deadline)
        if not all(np.isfinite([m.min(), m.max()]).all() for m in self.matrices.values() if len(m)):
            raise self._diverged()
        if self.finished:
            self.finish()
