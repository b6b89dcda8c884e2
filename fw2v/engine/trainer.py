"""What every model's training shares: a schedule of blocks, its losses, and stopping."""

import abc
import dataclasses
import functools
import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fw2v.engine.schedule import Block, Dispatcher, Schedule
from fw2v.errors import DivergedError
from fw2v.progress import Listener, Progress
from fw2v.settings.models import FitSettings
from fw2v.system import machine
from fw2v.text.spool import Spool
from fw2v.types import Floats

_THREADS_PER_CORE = 8  # more would gain nothing, and each must end its block before a stop
_DIVERGED = 1.5  # times the loss of a model that knows nothing
_FEWEST_JUDGED = 10_000  # predictions, so that chance alone never looks like divergence

# Trains a block, and returns its total loss and the number of its predictions.
BlockTrainer = Callable[[Block], tuple[float, int]]
Itself = TypeVar("Itself", bound="Fit")


class Fit(abc.ABC):
    """A model, and how far its training has come."""

    def __init__(
        self, spool: Spool, settings: FitSettings, schedule: Schedule, untrained_loss: float
    ) -> None:
        self.spool, self._common, self._untrained_loss = spool, settings, untrained_loss
        self.schedule, self._steps_done = schedule, 0
        self._losses = np.zeros(schedule.epochs)  # totals, by epoch
        self._predictions = np.zeros(schedule.epochs, np.int64)
        self._lock = threading.Lock()
        self._latest = Block(0, 0, 0, settings.alpha, settings.alpha)

    @property
    @abc.abstractmethod
    def matrices(self) -> dict[str, Floats]:
        """All that training changes, without padding."""

    @abc.abstractmethod
    def _new_worker(self, threads: int) -> BlockTrainer:
        """The working space and the kernel of one of `threads` threads."""

    def vectors(self) -> Floats:
        return self.matrices["inputs"]

    def __enter__(self: Itself) -> Itself:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Release the files and threads that only training needs."""

    @property
    def finished(self) -> bool:
        return self._steps_done == self.schedule.steps

    @property
    def share_done(self) -> float:
        return self._steps_done / self.schedule.steps

    def mean_losses(self) -> list[float | None]:
        """The loss of a prediction in each epoch of `-iter`."""
        totals = zip(self._losses.tolist(), self._predictions.tolist(), strict=True)
        return [loss / count if count else None for loss, count in totals][-self._common.iter :]

    def progress(self) -> dict[str, Any]:
        """All that `restore` needs, besides the matrices."""
        return {
            "step": self._steps_done,
            "block_length": self.schedule.block_length,
            "losses": self._losses.tolist(),
            "predictions": self._predictions.tolist(),
        }

    def restore(self, progress: dict[str, Any]) -> None:
        self.schedule = dataclasses.replace(self.schedule, block_length=progress["block_length"])
        self._steps_done = progress["step"]
        self._losses[:], self._predictions[:] = progress["losses"], progress["predictions"]

    def _usable_threads(self) -> int:
        return min(self._common.threads, _THREADS_PER_CORE * machine.usable_cores())

    def _workers(self) -> int:
        """How many blocks are trained at once."""
        return min(self._usable_threads(), self.schedule.blocks)

    def _tally(self, block: Block, loss: float, predictions: int) -> None:
        with self._lock:
            self._losses[block.epoch] += loss
            self._predictions[block.epoch] += predictions
            self._steps_done += 1
            self._latest = max(self._latest, block, key=lambda b: (b.epoch, -b.last_rate))

    def _dispatch(
        self, workers: list[BlockTrainer], watch: Callable[[], None], seconds: float
    ) -> None:
        """Give each worker a thread, and tally the blocks that they train."""

        def work(train: BlockTrainer, block: Block) -> None:
            self._tally(block, *train(block))

        dispatcher = Dispatcher(self.schedule.blocks_from(self._steps_done))
        dispatcher.run([functools.partial(work, train) for train in workers], watch, seconds)

    def _diverged(self) -> DivergedError:
        return DivergedError(
            "Training diverged, so no vectors were written. "
            f"Try a lower -alpha than {self._common.alpha:g}."
        )

    def _watch(self, listener: Listener) -> None:
        with self._lock:
            block = self._latest
            latest = self._losses[block.epoch], self._predictions[block.epoch]
            overall = self._losses.sum(), self._predictions.sum()
        # AdaGrad can bring the loss down again, but the vectors keep the damage.
        for summed, predictions in (overall, latest):
            loss = float(summed / max(predictions, 1))
            judged = predictions >= _FEWEST_JUDGED or self.finished
            if (judged and loss > _DIVERGED * self._untrained_loss) or not math.isfinite(loss):
                raise self._diverged()
        total = self.spool.tokens * self.schedule.epochs
        figures = {"loss": loss, "alpha": block.last_rate}
        listener(Progress("Training", int(total * self.share_done), total, figures))

    def compile(self) -> None:
        """Train an empty block on this thread, where a signal can interrupt the compiler."""
        self._new_worker(1)(self._latest._replace(start=0, stop=0))

    def run(self, listener: Listener, seconds: float = math.inf) -> None:
        """Train to the end, or for about `seconds`."""
        self.compile()
        self._watch(listener)
        threads = self._workers()
        workers = [self._new_worker(threads) for _ in range(threads)]
        self._dispatch(workers, lambda: self._watch(listener), seconds)
        if not all(np.isfinite([m.min(), m.max()]).all() for m in self.matrices.values()):
            raise self._diverged()
