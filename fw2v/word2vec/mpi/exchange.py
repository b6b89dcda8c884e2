"""Keeping the ranks' copies of one matrix in sync.

Each row that is due has an owner, which combines the ranks' changes and sends the result to all. A
rank's traffic thus does not grow with the number of ranks.
"""

import numpy as np

from fw2v.engine.cluster import Cluster
from fw2v.types import Floats, Ids
from fw2v.word2vec.mpi.exchange_kernels import adopt, combine, pack_changed, record_sent

HOT_ROWS = 1024  # So many of the most used rows are due in every round.
LONGEST_WAIT = 64  # rounds
_NUMBERS_AT_ONCE = 1 << 21


def due_rows(by_use: Ids, round_: int) -> Ids:
    """Return the rows to exchange in a round, given all rows with the most used first.

    Each further tier of rows is as large as all before it, and waits twice as long.
    """
    due = []
    tier_start = 0
    wait = 1
    while tier_start < len(by_use):
        tier_stop = HOT_ROWS * wait if wait < LONGEST_WAIT else len(by_use)
        tier = by_use[tier_start:tier_stop]
        due.append(tier[round_ % wait :: wait])
        tier_start = tier_stop
        wait *= 2
    return np.concatenate(due)


class SharedMatrix:
    """One rank's copy of a matrix that all ranks train."""

    def __init__(self, cluster: Cluster, live: Floats, size: int, by_use: Ids) -> None:
        """Begin to track a matrix, which must now be the same on every rank.

        :param live: The matrix that this rank's threads train.
        :param size: The number of its columns that are not padding.
        :param by_use: The rows that training can change, the most used first.
        """
        self._cluster = cluster
        self._live = live
        self._by_use = by_use
        self._synced = live[:, :size].copy()  # It stays the same on every rank.
        packets_at_once = 2 + _NUMBERS_AT_ONCE // size
        self._outbox = np.empty((packets_at_once, size + 1), np.float32)
        self._merged = np.empty_like(self._outbox)

    def exchange(self, max_norm: float, round_: int | None = None) -> None:
        """Exchange the rows that are due in `round_`, while threads train, or all rows if None."""
        rows = self._by_use if round_ is None else due_rows(self._by_use, round_)
        for start in range(0, len(rows), len(self._outbox)):
            self._exchange(rows[start : start + len(self._outbox)], max_norm)

    def _pack_for_owners(self, rows: Ids) -> list[int]:
        """Fill the outbox with the changed `rows`, by owner, and return how many each one gets."""
        ranks = self._cluster.size
        counts: list[int] = []
        for owner in range(ranks):
            owned_rows = rows[owner::ranks].copy()  # The kernel takes a contiguous array.
            free_space = self._outbox[sum(counts) :]
            counts.append(pack_changed(self._live, self._synced, owned_rows, free_space))
        return counts

    def _exchange(self, rows: Ids, max_norm: float) -> None:
        """Send each changed row to its owner, and adopt what all the owners have combined."""
        counts = self._pack_for_owners(rows)
        sent = self._outbox[: sum(counts)]
        received = self._cluster.all_to_all(sent, counts)
        row_numbers = received.view(np.int32)[:, -1]
        merged_count = combine(
            packets=received,
            order=np.argsort(row_numbers, kind="stable"),
            synced=self._synced,
            merged=self._merged,
            max_norm=max_norm,
        )
        combined = self._cluster.all_gather(self._merged[:merged_count])
        record_sent(self._synced, sent)
        adopt(self._live, self._synced, combined)
