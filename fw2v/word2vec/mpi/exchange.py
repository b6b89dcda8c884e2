"""Keeping the ranks' copies of one matrix together.

Each row that is due has an owner, which combines the ranks' changes and tells all the result. A
rank's traffic thus does not grow with the number of ranks.
"""

import numpy as np

from fw2v.engine.cluster import Cluster
from fw2v.types import Floats, Ids
from fw2v.word2vec.mpi.exchange_kernels import adopt, combine, note_sent, pack_changed

HOT_ROWS = 1024  # due in every round
LONGEST_WAIT = 64  # rounds
_NUMBERS_AT_ONCE = 1 << 21


def due_rows(by_use: Ids, round_: int) -> Ids:
    """Each further tier of rows is as large as all before it, and waits twice as long."""
    parts, start, wait = [], 0, 1
    while start < len(by_use):
        stop = HOT_ROWS * wait if wait < LONGEST_WAIT else len(by_use)
        parts.append(by_use[start:stop][round_ % wait :: wait])
        start, wait = stop, 2 * wait
    return np.concatenate(parts)


class SharedMatrix:
    """`live` may be padded beyond `size`, and `by_use` lists its rows, the busiest first."""

    def __init__(self, cluster: Cluster, live: Floats, size: int, by_use: Ids) -> None:
        self._cluster, self._live, self._by_use = cluster, live, by_use
        self._agreed = live[:, :size].copy()  # the same on every rank
        self._outbox, self._merged = np.empty((2, 2 + _NUMBERS_AT_ONCE // size, size + 1), "f4")

    def exchange(self, reach: float, round_: int | None = None) -> None:
        """The rows that are due in a round, while threads train; or else all rows."""
        rows = self._by_use if round_ is None else due_rows(self._by_use, round_)
        for start in range(0, len(rows), len(self._outbox)):
            self._exchange(rows[start : start + len(self._outbox)], reach)

    def _exchange(self, rows: Ids, reach: float) -> None:
        cluster, live, agreed = self._cluster, self._live, self._agreed
        counts: list[int] = []
        for owner in range(cluster.size):
            room, owned = self._outbox[sum(counts) :], rows[owner :: cluster.size].copy()
            counts.append(pack_changed(live, agreed, owned, room))
        sent = self._outbox[: sum(counts)]
        received = cluster.deal(sent, counts)
        order = np.argsort(received.view(np.int32)[:, -1], kind="stable")
        merged = combine(received, order, agreed, self._merged, reach)
        settled = cluster.pool(self._merged[:merged])
        note_sent(agreed, sent)
        adopt(live, agreed, settled)
