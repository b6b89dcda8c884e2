"""Keeping the ranks' copies of one matrix in sync.

Each row that is due has an owner, which combines the ranks' changes and sends the result to all. A
rank's traffic thus does not grow with the number of ranks.
"""

import numpy as np

from fw2v.engine.cluster import Cluster
from fw2v.types import Floats, Ids
from fw2v.word2vec.mpi.exchange_kernels import adopt, combine, pack_changed, record_sent

HOT_ROWS = 1024  # due in every round
LONGEST_WAIT = 64  # rounds
_NUMBERS_AT_ONCE = 1 << 21


def due_rows(by_use: Ids, round_: int) -> Ids:
    """Return the rows to exchange in a round, given all rows with the most used first.

    Each further tier of rows is as large as all before it, and waits twice as long.
    """
    parts, start, wait = [], 0, 1
    while start < len(by_use):
        stop = HOT_ROWS * wait if wait < LONGEST_WAIT else len(by_use)
        parts.append(by_use[start:stop][round_ % wait :: wait])
        start, wait = stop, 2 * wait
    return np.concatenate(parts)


class SharedMatrix:
    """One rank's copy of a matrix that all ranks train.

    `live` may be padded beyond `size` columns, and `by_use` lists its rows, the most used first.
    """

    def __init__(self, cluster: Cluster, live: Floats, size: int, by_use: Ids) -> None:
        self._cluster, self._live, self._by_use = cluster, live, by_use
        self._synced = live[:, :size].copy()  # the same on every rank
        self._outbox, self._merged = np.empty((2, 2 + _NUMBERS_AT_ONCE // size, size + 1), "f4")

    def exchange(self, max_norm: float, round_: int | None = None) -> None:
        """Exchange the rows that are due in `round_`, while threads train, or all rows if None."""
        rows = self._by_use if round_ is None else due_rows(self._by_use, round_)
        for start in range(0, len(rows), len(self._outbox)):
            self._exchange(rows[start : start + len(self._outbox)], max_norm)

    def _exchange(self, rows: Ids, max_norm: float) -> None:
        cluster, live, synced = self._cluster, self._live, self._synced
        counts: list[int] = []
        for owner in range(cluster.size):
            free, owned = self._outbox[sum(counts) :], rows[owner :: cluster.size].copy()
            counts.append(pack_changed(live, synced, owned, free))
        sent = self._outbox[: sum(counts)]
        received = cluster.all_to_all(sent, counts)
        order = np.argsort(received.view(np.int32)[:, -1], kind="stable")
        merged = combine(received, order, synced, self._merged, max_norm)
        combined = cluster.all_gather(self._merged[:merged])
        record_sent(synced, sent)
        adopt(live, synced, combined)
