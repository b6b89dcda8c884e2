"""Training one word2vec model on the ranks of an MPI job.

The schedule is cut into rounds, and the ranks divide a round's blocks by their speed. While threads
train one round, the main thread exchanges what the round before it changed.
"""

import dataclasses
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.memory import check_room
from fw2v.engine.init import Inheritance
from fw2v.engine.schedule import Block
from fw2v.engine.trainer import BlockTrainer
from fw2v.errors import Fw2vError, SettingError
from fw2v.models.word2vec.trainer import Trainer
from fw2v.mpi.cluster import Cluster
from fw2v.mpi.exchange import SharedMatrix
from fw2v.settings.files import TrainFiles
from fw2v.settings.models import MACHINE_FLAGS, TrainSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.system import signals
from fw2v.system.streams import input_name, is_stream
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, describe_corpus
from fw2v.types import Doubles, Ids, Longs

_ROUNDS_A_RANK = 64  # at least, if there are blocks enough
_LONGEST_ROUND = 8  # blocks a thread, as a stop takes two rounds
_PACE_STEP = 0.1  # the weight of the latest block in a rank's running mean of seconds
# Combining shortens the ranks' steps, so each takes longer ones: by their number to this power.
_RATE_POWER = 0.4
_MOST_RANKS_IN_RATE = 8  # a still higher rate could diverge between exchanges


class _Outcome(NamedTuple):
    block: Block
    loss: float
    predictions: int
    seconds: float


def own_part(
    cluster: Cluster, files: TrainFiles, settings: TrainSettings
) -> tuple[TrainFiles, TrainSettings]:
    """What this rank is to write, and on how many threads it trains."""
    if settings.softmax:
        raise SettingError("-mpi 1 does not serve -softmax 1. Use -negative or -hs 1.")
    for path in filter(is_stream, [*files.train, *files.named(FILE).values()]):
        raise SettingError(
            f"Under -mpi 1 every rank reads the inputs, so {input_name(path)} cannot be a pipe."
        )
    threads = cluster.share_of_cores()
    if "threads" in settings.settled:
        settings = dataclasses.replace(settings, threads=threads)
    if not cluster.leads:
        written = (f.name for f in dataclasses.fields(files) if f.metadata["rule"] is OUTPUT)
        unwritten: dict[str, Any] = dict.fromkeys(written)
        unwritten["checkpoint"] = files.checkpoint  # which every rank resumes from
        files = dataclasses.replace(files, **unwritten)
    return files, settings


def _check_agreement(cluster: Cluster, terms: dict[str, Any]) -> None:
    first, *others = cluster.gather(terms)
    for rank, other in enumerate(others, 1):
        if differing := [name for name in first if first[name] != other.get(name)]:
            raise Fw2vError(
                f"Ranks 0 and {rank} differ in {' and '.join(differing)}. "
                "Give every rank the same command and the same files."
            )


def _rows_by_use(name: str, counts: Longs) -> Ids:
    if name == "tree":
        return np.arange(np.count_nonzero(counts) - 1, dtype=np.int32)[::-1]
    return np.argsort(-counts, kind="stable").astype(np.int32)


def block_owners(blocks: int, threads: Longs, seconds: Doubles) -> Longs:
    """For each block, the rank that would end it soonest, given the `seconds` that one takes there.

    Every rank gets one first, so that its speed stays known.
    """
    ends = (1 + np.arange(blocks)[:, np.newaxis] // threads) * seconds
    ends[0] = 0
    owners: Longs = np.argsort(ends, axis=None, kind="stable")[:blocks] % len(threads)
    return owners


class DistributedTrainer(Trainer):
    """Between calls of `run`, every rank holds the same model and the same losses."""

    def __init__(
        self,
        cluster: Cluster,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: TrainSettings,
        init: Inheritance | None,
    ) -> None:
        flags = {f"-{k}": v for k, v in settings.as_flags().items() if k not in MACHINE_FLAGS}
        corpus = describe_corpus(spool, vocabulary)
        _check_agreement(cluster, flags | {"their corpus": corpus, "-init": init and init.checksum})
        super().__init__(spool, vocabulary.counts, settings, init)
        check_room(len(vocabulary.counts), settings.size, 2 * len(self.matrices))
        rate = settings.alpha * min(cluster.size, _MOST_RANKS_IN_RATE) ** _RATE_POWER
        self.schedule = dataclasses.replace(self.schedule, alpha=rate)
        self._cluster, self._counts, self._rounds = cluster, vocabulary.counts, 0

    def traffic(self) -> dict[str, int]:
        received = self._cluster.gather(self._cluster.bytes_received)
        return {"ranks": len(received), "rounds": self._rounds, "bytes": sum(received)}

    def _round_length(self, at_once: int) -> int:
        rounds = _ROUNDS_A_RANK * self._cluster.size
        return at_once * max(1, min(round(self.schedule.steps / rounds / at_once), _LONGEST_ROUND))

    def _dispatch(
        self, workers: list[BlockTrainer], watch: Callable[[], None], seconds: float
    ) -> None:
        cluster, size = self._cluster, self.settings.size
        shared = [
            SharedMatrix(cluster, matrix, size, _rows_by_use(name, self._counts))
            for name, matrix in self.model.padded.items()
        ]
        blocks = self.schedule.blocks_from(self._steps_done)
        threads, paces = np.array(cluster.gather(len(workers))), np.full(cluster.size, 1e-9)
        length = self._round_length(int(threads.sum()))
        idle: queue.SimpleQueue[BlockTrainer] = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def train(block: Block) -> _Outcome:
            worker, began = idle.get(), time.monotonic()
            try:
                return _Outcome(block, *worker(block), time.monotonic() - began)
            finally:
                idle.put(worker)

        def begin_round() -> list[Future[_Outcome]]:
            owned = zip(block_owners(length, threads, paces), blocks, strict=False)
            return [pool.submit(train, block) for rank, block in owned if rank == cluster.rank]

        deadline, pausing = time.monotonic() + seconds, False
        pool = ThreadPoolExecutor(len(workers))
        with signals.deferred() as received, pool, cluster.in_step():
            running, ending = begin_round(), False
            while not ending:
                coming = [] if pausing else begin_round()
                outcomes = [future.result() for future in running]
                reports = cluster.gather((outcomes, time.monotonic() >= deadline))
                for rank, (done, _) in enumerate(reports):
                    for block, loss, predictions, taken in done:
                        self._tally(block, loss, predictions)
                        paces[rank] += _PACE_STEP * (taken - paces[rank])
                watch()
                running, ending = coming, pausing or self.finished
                pausing = cluster.stopping(received) or any(late for _, late in reports)
                for matrix in shared:
                    matrix.exchange(None if ending else self._rounds)
                self._rounds += 1
