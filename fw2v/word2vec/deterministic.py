"""The threads of a repeatable word2vec run, and the space that they share."""

import itertools
import math

import numpy as np

from fw2v.compute.cpu import CACHE_LINE
from fw2v.compute.random import random_key, shuffled
from fw2v.kernels import Segment, longest_piece
from fw2v.sgd.hot_rows import MAX_MERGE_NORM, SHARDS, Rows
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

SHORTEST_ROUND, _LONGEST_ROUND = 512, 32_768  # centres; below that, one thread is faster
_MOST_CUTS = 16
_COMPOSED_REACH = (
    MAX_MERGE_NORM / 4
)  # what a word overshoots would pass to all that share its n-grams


def round_length(parameters: Word2vecParameters) -> int:
    """A long one copies less. But strands do not see each other, so it must hold few words."""
    shares = parameters.kept[parameters.kept > 0] / parameters.kept.sum()
    perplexity = math.exp(-(shares * np.log(shares)).sum())  # low if a few words fill the text
    longest = parameters.composition.parts.stretch if parameters.composition else _LONGEST_ROUND
    return min(len(shares) // 2, round(8 * perplexity), longest)


class DeterministicPool:
    """For at most STRANDS threads at a time, whose blocks span so many `tokens`."""

    def __init__(
        self, parameters: Word2vecParameters, tokens: int, rate: float, abandoned: Longs
    ) -> None:
        architecture, logistic = parameters.architecture, parameters.loss
        assert isinstance(logistic, LogisticLoss)
        self._parameters, self._seats = parameters, itertools.cycle(range(SHARDS))
        self._parts = self._space = None
        length, reach = round_length(parameters), 2 * parameters.window
        if parameters.composition:
            parts = parameters.composition.parts
            # A word's forms must fall in different waves, to see each other's changes.
            order = shuffled(len(parts.order), random_key("waves")).astype(np.int32)
            self._parts = parts._replace(order=order, places=np.argsort(order).astype(np.int32))
            self._space = WorkingSet.allocate(parts, longest_piece(length) + reach)
            architecture = architecture._replace(inputs=Rows.of(self._space.live))
        in_batch = max(min(architecture.batch_limit, architecture.max_batch_rate / rate), 1)
        cuts = 1 if architecture.cbow else min(math.ceil(reach / in_batch), _MOST_CUTS)
        centres, noise = min(longest_piece(length), tokens) // SHARDS + 1, logistic.noise
        drawn = centres * cuts * noise.stride + noise.draws * noise.lag
        of_inputs = _COMPOSED_REACH if self._parts else MAX_MERGE_NORM
        copies = (
            Copies.allocate(architecture.inputs.shared, centres + reach, of_inputs),
            Copies.allocate(logistic.outputs.shared, centres + drawn),
            Copies.allocate(logistic.tree.shared, centres * logistic.paths.depth),
        )
        self._pool = PoolState(
            architecture,
            logistic,
            copies,
            length,
            cuts,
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
        """One more thread's tools, and the place for its windows. No thread may be training."""
        pool, seat = self._pool, next(self._seats)
        pool.board[TURN], text = first_step, pool.texts[seat]
        workspace = Workspace(seat, self._parameters.new_batch(), Targets.allocate(pool.logistic))
        return workspace, Windows(text[0], text[1], text[2], text[pool.inputs_at])

    def train(
        self, workspace: Workspace, step: int, segment: Segment, shares: RateMultipliers
    ) -> tuple[float, int]:
        parts = self._parts and self._parts._replace(shares=shares.ngrams)
        of_rows = self._space.shares if self._space else shares.words
        pool = self._pool._replace(architecture=self._pool.architecture._replace(shares=of_rows))
        segment = segment._replace(ceiling=pool.rates[2:])
        return train_together(pool, workspace, parts, self._space, shares.words, step, segment)
