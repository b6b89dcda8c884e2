"""Fitting the word2vec model to a spooled corpus."""

import dataclasses
import functools
import logging
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from fw2v import machine
from fw2v.arrays import Floats, Longs
from fw2v.errors import DivergedError, Fw2vError
from fw2v.model import Model, Worker
from fw2v.progress import Listener, Progress
from fw2v.sampling import Windows, draw_windows, keep_thresholds, random_key
from fw2v.schedule import Block, Dispatcher, Schedule
from fw2v.settings import TrainSettings
from fw2v.spool import Spool
from fw2v.transfer import Inheritance

log = logging.getLogger(__name__)

_LONGEST_BLOCK = 32_768
_BLOCK_WORK = 1_500_000_000  # columns of dot products; a fifth of a second at most
_FEWEST_BLOCKS = 64  # so that a small corpus is still shuffled, and shared among threads
_MARGIN_WINDOWS = 8  # subsampling stretches a window over more of the text
_THREADS_PER_CORE = 8  # more would gain nothing, and each must end its block before a stop
_DIVERGED = 1.5  # times the loss of a model that knows nothing
_FEWEST_JUDGED = 10_000  # predictions, so that chance alone never looks like divergence


def _block_length(spool: Spool, model: Model) -> int:
    """Short enough to stop promptly. It depends on neither the machine nor the threads."""
    affordable = _BLOCK_WORK // model.work_per_token(spool.longest_line)
    return max(1, min(_LONGEST_BLOCK, affordable, max(spool.length // _FEWEST_BLOCKS, 256)))


def _check_trainable(spool: Spool, counts: Longs) -> None:
    if np.count_nonzero(counts) == 1:
        raise Fw2vError(
            "The vocabulary has only one distinct word, so there is nothing to learn. "
            "Lower -min-count, or use more text."
        )
    if spool.longest_line == 1:
        raise Fw2vError(
            "No line holds more than one word of the vocabulary, so there are no pairs to "
            "train on. Put a sentence on each line, with spaces between its words."
        )


class Trainer:
    """A model, and how far its training has come."""

    def __init__(
        self, spool: Spool, counts: Longs, settings: TrainSettings, init: Inheritance | None = None
    ) -> None:
        _check_trainable(spool, counts)
        self.spool, self.settings = spool, settings
        self.model = Model(counts, settings)
        self._inherited = len(init.words) if init else 0
        if init:
            init.hand_over(self.matrices)
            if settings.freeze and not counts[self._inherited :].any():
                log.warning("The corpus has no new words, so -freeze 1 leaves nothing to learn.")
        # Output rows that start from zero would drag the given vectors anywhere, so they get an
        # epoch to catch up while those stay fixed.
        warm_up = int(init is not None and (settings.hs or not init.has_outputs))
        length, epochs = _block_length(spool, self.model), warm_up + settings.iter
        schedule = Schedule(spool.length, length, epochs, settings.alpha, settings.seed, warm_up)
        self._dispatcher = Dispatcher(schedule)
        self._steps_done = 0  # the dispatcher also counts those still running
        self._losses = np.zeros(epochs)  # totals, by epoch
        self._predictions = np.zeros(epochs, np.int64)
        self._keep = keep_thresholds(counts, settings.sample)
        self._margin = _MARGIN_WINDOWS * settings.window
        self._lock = threading.Lock()
        self._latest = Block(0, 0, 0, settings.alpha, settings.alpha)

    @property
    def matrices(self) -> dict[str, Floats]:
        return self.model.matrices

    @property
    def finished(self) -> bool:
        return self._steps_done == self._dispatcher.schedule.steps

    @property
    def share_done(self) -> float:
        return self._steps_done / self._dispatcher.schedule.steps

    def mean_losses(self) -> list[float | None]:
        """The loss of a prediction in each epoch of `-iter`."""
        totals = zip(self._losses.tolist(), self._predictions.tolist(), strict=True)
        return [loss / count if count else None for loss, count in totals][-self.settings.iter :]

    def progress(self) -> dict[str, Any]:
        """All that `restore` needs, besides the matrices."""
        return {
            "step": self._dispatcher.step,
            "block_length": self._dispatcher.schedule.block_length,
            "losses": self._losses.tolist(),
            "predictions": self._predictions.tolist(),
        }

    def restore(self, progress: dict[str, Any]) -> None:
        length = progress["block_length"]
        schedule = dataclasses.replace(self._dispatcher.schedule, block_length=length)
        self._dispatcher = Dispatcher(schedule, progress["step"])
        self._steps_done = progress["step"]
        self._losses[:], self._predictions[:] = progress["losses"], progress["predictions"]

    def _train_block(self, train: Worker, windows: Windows, block: Block) -> None:
        settings = self.settings
        # The margins give the words at a block's edges their whole windows.
        offset = max(block.start - self._margin, 0)
        ids = self.spool.read(offset, min(block.stop + self._margin, self.spool.length))
        start, stop = draw_windows(
            ids,
            block.start - offset,
            block.stop - offset,
            offset,
            self._keep,
            settings.window,
            settings.shrink_window,
            random_key(settings.seed, "windows", block.epoch),
            windows,
        )
        fixed = settings.freeze or block.epoch < self._dispatcher.schedule.warm_up
        share = 0 if fixed else settings.init_rate
        key = random_key(settings.seed, "noise", block.epoch, block.start)
        loss, predictions = train(
            self._inherited, share, windows, start, stop, block.first_rate, block.last_rate, key
        )
        with self._lock:
            self._losses[block.epoch] += loss
            self._predictions[block.epoch] += predictions
            self._steps_done += block.start < block.stop
            self._latest = max(self._latest, block, key=lambda b: (b.epoch, -b.last_rate))

    def _new_worker(self, threads: int = 1) -> Callable[[Block], None]:
        length = self._dispatcher.schedule.block_length
        windows = Windows.allocate(length + 2 * self._margin)
        return functools.partial(self._train_block, self.model.new_worker(threads, length), windows)

    def _diverged(self) -> DivergedError:
        return DivergedError(
            "Training diverged, so no vectors were written. "
            f"Try a lower -alpha than {self.settings.alpha:g}."
        )

    def _watch(self, listener: Listener) -> None:
        with self._lock:
            block = self._latest
            predictions = self._predictions[block.epoch]
            loss = float(self._losses[block.epoch] / max(predictions, 1))
        judged = predictions >= _FEWEST_JUDGED or self.finished
        if (judged and loss > _DIVERGED * self.model.untrained_loss) or not math.isfinite(loss):
            raise self._diverged()
        total = self.spool.tokens * self._dispatcher.schedule.epochs
        figures = {"loss": loss, "alpha": block.last_rate}
        listener(Progress("Training", int(total * self.share_done), total, figures))

    def compile(self) -> None:
        """Train an empty block on this thread, where a signal can interrupt the compiler."""
        self._new_worker()(self._latest._replace(start=0, stop=0))

    def run(self, listener: Listener, seconds: float = math.inf) -> None:
        """Train to the end, or for about `seconds`."""
        self.compile()
        self._watch(listener)
        most = min(_THREADS_PER_CORE * machine.usable_cores(), self._dispatcher.schedule.blocks)
        threads = min(self.settings.threads, most)
        workers = [self._new_worker(threads) for _ in range(threads)]
        self._dispatcher.run(workers, lambda: self._watch(listener), seconds)
        if not all(np.isfinite([m.min(), m.max()]).all() for m in self.matrices.values()):
            raise self._diverged()
        if self.finished and not self._predictions.any():
            log.warning(
                "Subsampling left no pairs, so the vectors are untrained. "
                "Use -sample 0 on so small a corpus."
            )
