"""The threads of a repeatable word2vec run, and the state that they share."""

import itertools
import math

import numpy as np

from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.random import random_key, shuffled
from fw2v.kernels import Segment, longest_piece
from fw2v.sgd.hot_rows import MAX_MERGE_NORM, SHARDS, ThreadRows
from fw2v.sgd.targets import LogisticLoss, Targets
from fw2v.sgd.windows import Windows
from fw2v.sgd.working_set import WorkingSet
from fw2v.types import Longs
from fw2v.word2vec.deterministic_kernels import (
    COUNTERS,
    JOB,
    TURN,
    PoolState,
    Workspace,
    train_together,
)
from fw2v.word2vec.parameters import Word2vecParameters
from fw2v.word2vec.shards import Copies
from fw2v.word2vec.worker import RateMultipliers

_MAX_BATCHES = 16  # per window group, that get fresh noise
# What a word overshoots would pass to all words that share its n-grams.
_SUBWORD_MERGE_NORM = MAX_MERGE_NORM / 4


class DeterministicPool:
    """The shared state of up to SHARDS threads, whose blocks span at most so many `tokens`."""

    def __init__(
        self, parameters: Word2vecParameters, tokens: int, rate: float, abandoned: Longs
    ) -> None:
        architecture, logistic = parameters.architecture, parameters.loss
        assert isinstance(logistic, LogisticLoss)
        self._parameters, self._threads = parameters, itertools.cycle(range(SHARDS))
        self._parts = self._space = None
        length, window_span = parameters.plan.round_length, 2 * parameters.window
        if parameters.composition:
            parts = parameters.composition.parts
            # A word's forms must fall in different slices, to see each other's changes.
            order = shuffled(len(parts.order), random_key("waves")).astype(np.int32)
            self._parts = parts._replace(order=order, ranks=np.argsort(order).astype(np.int32))
            self._space = WorkingSet.allocate(parts, longest_piece(length) + window_span)
            architecture = architecture._replace(inputs=ThreadRows.of(self._space.live))
        batch_size = max(min(architecture.batch_limit, architecture.max_batch_rate / rate), 1)
        batches = 1 if architecture.cbow else min(math.ceil(window_span / batch_size), _MAX_BATCHES)
        centres, noise = min(longest_piece(length), tokens) // SHARDS + 1, logistic.noise
        drawn = centres * batches * noise.stride + noise.draws * noise.lag
        input_norm = _SUBWORD_MERGE_NORM if self._parts else MAX_MERGE_NORM
        copies = (
            Copies.allocate(architecture.inputs.shared, centres + window_span, input_norm),
            Copies.allocate(logistic.outputs.shared, centres + drawn),
            Copies.allocate(logistic.tree.shared, centres * logistic.paths.depth),
        )
        self._pool = PoolState(
            architecture,
            logistic,
            copies,
            length,
            batches,
            np.zeros((len(COUNTERS), CACHE_LINE), np.int64),
            abandoned,
            np.zeros(len(JOB), np.int64),
            np.full(3, math.inf),
            np.zeros((SHARDS, len(Windows._fields), tokens + 1), np.int32),
            3 * bool(self._parts),
            np.zeros(SHARDS),
            np.zeros(SHARDS, np.int64),
        )

    def join(self, first_step: int) -> tuple[Workspace, Windows]:
        """Add a thread, and return its workspace and its windows. No thread may be training."""
        pool, thread = self._pool, next(self._threads)
        pool.counters[TURN], arrays = first_step, pool.windows[thread]
        workspace = Workspace(thread, self._parameters.new_batch(), Targets.allocate(pool.logistic))
        return workspace, Windows(arrays[0], arrays[1], arrays[2], arrays[pool.inputs_at])

    def train(
        self, workspace: Workspace, step: int, segment: Segment, multipliers: RateMultipliers
    ) -> tuple[float, int]:
        """Train block `step` in the pool, and return its loss and number of predictions."""
        parts = self._parts and self._parts._replace(multipliers=multipliers.ngrams)
        of_inputs = self._space.multipliers if self._space else multipliers.words
        architecture = self._pool.architecture._replace(multipliers=of_inputs)
        pool = self._pool._replace(architecture=architecture)
        segment = segment._replace(ceiling=pool.rates[2:])
        return train_together(pool, workspace, parts, self._space, multipliers.words, step, segment)
