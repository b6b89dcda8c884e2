"""Training one word2vec model on the ranks of an MPI job.

The schedule is cut into rounds, and the ranks divide a round's blocks by their speed. While threads
train one round, the main thread exchanges what the round before it changed.
"""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any

import numpy as np

from fw2v.compute.memory import check_memory
from fw2v.engine.cluster import Cluster
from fw2v.engine.dispatcher import Dispatcher, Outcome
from fw2v.engine.trainer import Strategy, Trainer
from fw2v.errors import SettingError
from fw2v.settings.models import TrainSettings
from fw2v.sgd.hot_rows import MAX_MERGE_NORM
from fw2v.system.streams import input_name, is_stream
from fw2v.types import Doubles, Longs
from fw2v.word2vec.mpi.exchange import SharedMatrix
from fw2v.word2vec.parameters import Word2vecParameters
from fw2v.word2vec.plan import highest_group_rate
from fw2v.word2vec.trainer import Word2vecTrainer

_ROUNDS_A_RANK = 64  # at least, if there are blocks enough; half as many lose a point of accuracy
_LONGEST_ROUND = 8  # blocks a thread, as a stop takes two rounds
_PACE_STEP = 0.1  # the weight of the latest block in a rank's running mean of seconds
# Combining shortens the ranks' steps, so each takes longer ones: by their number to this power.
# CBOW and the tree already train near the highest rate that they bear, so they get half of it.
_RATE_POWER = 0.4
_MOST_RANKS_IN_RATE = 8  # a still higher rate could diverge between exchanges
_GROUP_SLACK = 1.2  # so little more rate is not worth the loss of window groups, which are faster
_MOST_RATE_OF_SUBWORDS = 0.05  # skip-gram's n-grams lose accuracy past it, on any number of ranks
# Subwords are as accurate as in one process on so few ranks. On more, only skip-gram is, with
# enough epochs and enough tokens for each rank in all those epochs.
_FEW_RANKS, _ENOUGH_EPOCHS, _ENOUGH_TOKENS = 2, 5, 10e6


def check_inputs(settings: TrainSettings, inputs: Iterable[str]) -> None:
    """Refuse what ranks cannot do together."""
    if settings.softmax:
        raise SettingError("-mpi 1 does not serve -softmax 1. Use -negative or -hs 1.")
    if settings.repeatable:
        raise SettingError("-repeatable 1 does not go with -mpi 1, as ranks share work by speed.")
    for path in filter(is_stream, inputs):
        raise SettingError(
            f"Under -mpi 1 every rank reads the inputs, so {input_name(path)} cannot be a pipe."
        )


def block_owners(blocks: int, threads: Longs, seconds: Doubles) -> Longs:
    """Return, for each block, the rank that would end it soonest, at its `seconds` a block.

    Every rank gets one first, so that its speed stays known.
    """
    ends = (1 + np.arange(blocks)[:, np.newaxis] // threads) * seconds
    ends[0] = 0
    owners: Longs = np.argsort(ends, axis=None, kind="stable")[:blocks] % len(threads)
    return owners


class Rounds(Strategy):
    """The strategy of an MPI job. Whenever it pauses, all ranks hold the same model and losses."""

    def __init__(self, cluster: Cluster, parameters: Word2vecParameters) -> None:
        self._cluster, self._parameters, self._rounds = cluster, parameters, 0

    def report_entries(self) -> dict[str, Any]:
        received = self._cluster.gather(self._cluster.bytes_received)
        return {"mpi": {"ranks": len(received), "rounds": self._rounds, "bytes": sum(received)}}

    def _round_length(self, steps: int, at_once: int) -> int:
        rounds = _ROUNDS_A_RANK * self._cluster.size
        return at_once * max(1, min(round(steps / rounds / at_once), _LONGEST_ROUND))

    def dispatch(
        self, trainer: Trainer, dispatcher: Dispatcher, watch: Callable[[], None], deadline: float
    ) -> None:
        cluster, parameters = self._cluster, self._parameters
        shared = [
            SharedMatrix(cluster, matrix, parameters.size, parameters.rows_by_use(name))
            for name, matrix in parameters.padded.items()
        ]
        blocks = trainer.remaining_blocks()
        threads, paces = np.array(cluster.gather(dispatcher.threads)), np.full(cluster.size, 1e-9)
        length = self._round_length(trainer.schedule.steps, int(threads.sum()))

        def begin_round(blocks_in_it: int) -> tuple[list[Future[None]], list[Outcome]]:
            owners, outcomes = block_owners(length, threads, paces)[:blocks_in_it], list[Outcome]()
            own = [b for rank, b in zip(owners, blocks, strict=False) if rank == cluster.rank]
            return dispatcher.submit(iter(own), outcomes.append, math.inf), outcomes

        with cluster.in_step():
            (running, outcomes), pausing, ending = begin_round(length), False, False
            while not ending:
                coming = begin_round(0 if pausing else length)
                for future in running:
                    future.result()
                reports = cluster.gather((outcomes, time.monotonic() >= deadline))
                for rank, (done, _) in enumerate(reports):
                    for outcome in done:
                        trainer.tally(outcome)
                        paces[rank] += _PACE_STEP * (outcome.seconds - paces[rank])
                watch()
                (running, outcomes), ending = coming, pausing or trainer.finished
                pausing = cluster.stopping(dispatcher.signalled) or any(late for _, late in reports)
                max_norm = MAX_MERGE_NORM * trainer.schedule.rate(trainer.steps_done)
                for matrix in shared:
                    matrix.exchange(max_norm, None if ending else self._rounds)
                self._rounds += 1


def rate_of_ranks(settings: TrainSettings, ranks: int) -> float:
    """Return the starting learning rate for so many ranks. For one, it is `-alpha`."""
    power = _RATE_POWER / 2 if settings.cbow or settings.hs else _RATE_POWER
    rate = settings.alpha * math.pow(min(ranks, _MOST_RANKS_IN_RATE), power)
    if settings.maxn and not settings.cbow:
        return min(rate, max(settings.alpha, _MOST_RATE_OF_SUBWORDS))
    limit = highest_group_rate(settings.window)
    is_just_over = not (settings.cbow or settings.hs) and limit < rate < _GROUP_SLACK * limit
    return max(limit, settings.alpha) if is_just_over else rate


def check_subwords(settings: TrainSettings, ranks: int, tokens: float = math.inf) -> None:
    """Refuse a job whose merges would undertrain the n-grams' rows, which many words share."""
    epochs = max(_ENOUGH_EPOCHS, math.ceil(_ENOUGH_TOKENS * ranks / tokens))
    slow = settings.cbow or settings.hs or settings.iter < epochs
    if settings.maxn and slow and ranks > _FEW_RANKS:
        raise SettingError(
            f"On {ranks} ranks, these subwords would lose several points of accuracy. Use at most "
            f"{_FEW_RANKS}, or skip-gram with negatives alone and -iter {epochs} or more."
        )


def train_in_rounds(trainer: Word2vecTrainer, cluster: Cluster) -> None:
    """Make `trainer` one rank's part of the job."""
    settings, parameters = trainer.settings, trainer.parameters
    check_inputs(settings, ())  # which may have come from -init
    if "features" in parameters.padded and cluster.size > _FEW_RANKS:
        raise SettingError(f"-item-features goes with -mpi 1 on at most {_FEW_RANKS} ranks.")
    words = len(parameters.padded["inputs"])
    check_memory(words, settings.size, 2 * parameters.rows / words)
    check_subwords(settings, cluster.size, trainer.spool.tokens)
    trainer.strategy = Rounds(cluster, parameters)
