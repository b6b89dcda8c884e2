"""Fitting the word2vec model to a spooled corpus."""

import functools
import logging
import math
import threading

import numpy as np

from fw2v import machine
from fw2v.arrays import Floats, Longs
from fw2v.errors import Fw2vError
from fw2v.kernels import Model, Workspace, train_windows
from fw2v.memory import aligned_zeros, padded_width, row_stride
from fw2v.progress import Listener, Progress
from fw2v.sampling import (
    Windows,
    draw_windows,
    fill_uniform,
    keep_thresholds,
    noise_table,
    random_key,
)
from fw2v.schedule import Block, Dispatcher, Schedule
from fw2v.settings import TrainSettings
from fw2v.spool import Spool
from fw2v.targets import Noise
from fw2v.update import MAX_BATCH, TILE
from fw2v.weights import distance_weights

log = logging.getLogger(__name__)

_LONGEST_BLOCK = 32_768
_BLOCK_WORK = 600_000_000  # columns of dot products; about a quarter of a second
_FEWEST_BLOCKS = 64  # so that a small corpus is still shuffled, and shared among threads
_MARGIN_WINDOWS = 8  # subsampling stretches a window over more of the text
_SMALLEST_WEIGHT = 1e-12  # anything less changes no vector, and soon slows the CPU as a denormal


def build_model(counts: Longs, settings: TrainSettings) -> Model:
    rows, size = len(counts), settings.size
    needed, available = 2 * 4 * rows * row_stride(size), machine.usable_memory()
    if needed > available:
        raise Fw2vError(
            f"{rows:,} words at -size {size} need {needed / 1e9:,.1f} GB of memory, and there "
            f"are {available / 1e9:,.1f} GB. Lower -size or raise -min-count."
        )
    inputs, outputs = aligned_zeros(rows, size), aligned_zeros(rows, size)
    fill_uniform(inputs, size, 0.5 / size, random_key(settings.seed, "start"))
    table = noise_table(counts, settings.ns_exponent)
    weights = distance_weights(settings.window, settings.sigma2).astype(np.float32)
    weights[weights < _SMALLEST_WEIGHT] = 0
    shared = settings.share_negatives
    return Model(
        inputs,
        outputs,
        padded_width(size),
        Noise.shared(table, settings.negative, settings.window)
        if shared
        else Noise.fresh(table, settings.negative),
        weights,
        weights if settings.fuzzy_update == "both" else np.ones_like(weights),
        MAX_BATCH if shared else 1,
    )


def block_length(spooled: int, settings: TrainSettings) -> int:
    """Short enough to stop promptly. It depends on neither the machine nor the threads."""
    work = 2 * settings.window * (settings.negative + TILE) * max(settings.size, 64)
    work *= 1 if settings.share_negatives else 4
    return max(1, min(_LONGEST_BLOCK, _BLOCK_WORK // work, max(spooled // _FEWEST_BLOCKS, 256)))


class Trainer:
    """A model, and how far its training has come."""

    def __init__(self, spool: Spool, counts: Longs, settings: TrainSettings) -> None:
        if np.count_nonzero(counts) == 1:
            raise Fw2vError(
                "The vocabulary has only one distinct word, so there is nothing to learn. "
                "Lower -min-count, or use more text."
            )
        if spool.tokens == spool.lines:
            raise Fw2vError(
                "No line holds more than one word of the vocabulary, so there are no pairs to "
                "train on. Put a sentence on each line, with spaces between its words."
            )
        self.spool, self.settings = spool, settings
        self.model = build_model(counts, settings)
        if not self.model.input_weights[1]:
            raise Fw2vError(
                f"-sigma2 {settings.sigma2:g} gives every pair a weight of 0. Raise it."
            )
        length = block_length(spool.length, settings)
        self.schedule = Schedule(spool.length, length, settings.iter, settings.alpha, settings.seed)
        self.dispatcher = Dispatcher(self.schedule)
        self.losses = np.zeros(settings.iter)  # totals, by epoch
        self.pairs = np.zeros(settings.iter, np.int64)
        self._keep = keep_thresholds(counts, settings.sample)
        self._margin = _MARGIN_WINDOWS * settings.window
        self._lock = threading.Lock()
        self._latest = Block(0, 0, 0, settings.alpha, settings.alpha)

    @property
    def inputs(self) -> Floats:
        return self.model.inputs[:, : self.settings.size]

    @property
    def outputs(self) -> Floats:
        return self.model.outputs[:, : self.settings.size]

    def mean_losses(self) -> list[float | None]:
        """The loss of a pair in each epoch."""
        totals = zip(self.losses.tolist(), self.pairs.tolist(), strict=True)
        return [loss / pairs if pairs else None for loss, pairs in totals]

    def _train_block(self, workspace: Workspace, windows: Windows, block: Block) -> None:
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
        key = random_key(settings.seed, "noise", block.epoch, block.start)
        loss, pairs = train_windows(
            self.model, workspace, windows, start, stop, block.first_rate, block.last_rate, key
        )
        with self._lock:
            self.losses[block.epoch] += loss
            self.pairs[block.epoch] += pairs
            self._latest = block

    def _new_worker(self) -> functools.partial[None]:
        windows = Windows.allocate(self.schedule.block_length + 2 * self._margin)
        return functools.partial(self._train_block, Workspace.allocate(self.model), windows)

    def _diverged(self) -> Fw2vError:
        return Fw2vError(
            "Training diverged, so no vectors were written. "
            f"Try a lower -alpha than {self.settings.alpha:g}."
        )

    def _watch(self, listener: Listener) -> None:
        block = self._latest
        loss = float(self.losses[block.epoch] / max(self.pairs[block.epoch], 1))
        if not math.isfinite(loss):
            raise self._diverged()
        total = self.spool.tokens * self.settings.iter
        words = total * self.dispatcher.step // self.schedule.steps
        listener(Progress("Training", words, total, {"loss": loss, "alpha": block.last_rate}))

    def run(self, listener: Listener) -> None:
        threads = min(self.settings.threads, self.schedule.blocks)
        workers = [self._new_worker() for _ in range(threads)]
        workers[0](self._latest)  # an empty block, to compile where a signal can interrupt
        self._watch(listener)
        self.dispatcher.run(list(workers), lambda: self._watch(listener))
        if not all(np.isfinite([m.min(), m.max()]).all() for m in (self.inputs, self.outputs)):
            raise self._diverged()
        if not self.pairs.any():
            log.warning(
                "Subsampling left no pairs, so the vectors are untrained. "
                "Use -sample 0 on so small a corpus."
            )
