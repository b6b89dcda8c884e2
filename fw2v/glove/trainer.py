"""Fitting GloVe to a spooled corpus."""

import numpy as np

from fw2v.compute.memory import aligned_zeros, check_memory, padded_width
from fw2v.compute.random import fill_permutation, fill_uniform, random_key
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.in_order import InOrder
from fw2v.engine.schedule import Block, Schedule
from fw2v.engine.trainer import Trainer
from fw2v.glove.cooccurrence import MIN_TILES, TILE, count_cooccurrences
from fw2v.glove.cooccurrence_kernels import UNIT
from fw2v.glove.diagonals import MIN_GROUPS, Diagonals
from fw2v.glove.update import train_pairs
from fw2v.progress import Listener, ignore
from fw2v.settings.models import GloveSettings
from fw2v.tokens.spool import Spool
from fw2v.types import Floats, Longs, Records
from fw2v.weights import distance_weights

_POWER = 0.75  # in f(X)
_BLOCK_WORK = 1 << 26  # pairs times the size
_SAMPLES = 512  # of as many pairs each, to estimate the untrained loss
_LOSS_ALLOWANCE = 0.1  # a table of ones starts at a loss of 0, and must not look diverged


class GloveTrainer(Trainer):
    """A trainer that counts the co-occurrences when it is created."""

    settings: GloveSettings

    def __init__(
        self, spool: Spool, counts: Longs, settings: GloveSettings, listener: Listener = ignore
    ) -> None:
        spool.check_trainable(counts)
        self.settings, words, size = settings, len(counts), settings.size
        check_memory(words, size, 5)
        by_distance, memory = distance_weights(settings, UNIT), int(settings.memory * 1e9)
        tiles = MIN_GROUPS**2 if settings.repeatable else MIN_TILES
        limits = memory, settings.threads
        self._table = count_cooccurrences(spool, words, by_distance, *limits, listener, tiles)
        self._width = padded_width(size)
        sides = "input", "output"
        self._rows = {side: aligned_zeros(words, 2 * self._width + 2) for side in sides}
        for side, rows in self._rows.items():
            fill_uniform(rows, size, 0.5 / size, random_key(settings.seed, "start", side))
        self.start_length = (6 * size) ** -0.5  # of input + output

        pairs = self._table.length
        length = min(TILE, _BLOCK_WORK // size, -(-pairs // MIN_TILES))
        schedule = Schedule(pairs, length, settings.iter, settings.alpha, settings.seed, floor=1)
        starts = range(0, pairs, 1 + pairs // _SAMPLES)
        sample = [self._table.read(start, min(start + _SAMPLES, pairs)) for start in starts]
        logs, weights = self._targets(np.concatenate(sample))
        untrained_loss = float(np.mean(weights * logs**2)) / 2 + _LOSS_ALLOWANCE
        super().__init__(spool, schedule, untrained_loss)
        if settings.repeatable:
            edges = tuple(self._table.edges.tolist())
            self.schedule = self._diagonals = Diagonals(**vars(schedule), edges=edges)
            self.strategy = self._in_order = InOrder()

    def __exit__(self, *_: object) -> None:
        self._table.close()

    @property
    def matrices(self) -> dict[str, Floats]:
        size, width, matrices = self.settings.size, self._width, {}
        for side, rows in self._rows.items():
            matrices[f"{side}s"] = rows[:, :size]
            matrices[f"{side}_squares"] = rows[:, width : width + size]
            matrices[f"{side}_biases"] = rows[:, 2 * width : 2 * width + 2]
        return matrices

    def vectors(self) -> Floats:
        return self.matrices["inputs"] + self.matrices["outputs"]

    def _targets(self, pairs: Records) -> tuple[Floats, Floats]:
        """Return each pair's log X and weight f(X) = min(1, X / x_max) ** 0.75."""
        logs = np.log(np.ascontiguousarray(pairs["count"]))
        return logs, np.exp(_POWER * np.minimum(logs - float(np.log(self.settings.x_max)), 0))

    def _train_block(self, block: Block) -> tuple[float, int]:
        pairs = self._table.read(block.start, block.stop)
        order = np.empty(len(pairs), np.int32)
        fill_permutation(order, random_key(self.settings.seed, "pairs", block.epoch, block.start))
        (inputs, outputs), rate = self._rows.values(), block.first_rate
        logs, weights = self._targets(pairs)
        if self.settings.repeatable:
            self._in_order.wait_for(self, self._diagonals.needed_by(block))
        loss = train_pairs(inputs, outputs, self._width, pairs, logs, weights, order, rate)
        return loss, len(pairs)

    def _new_worker(self, threads: int) -> BlockTrainer:
        return self._train_block
