import numpy as np
import pytest

from fw2v.word2vec.mpi import exchange
from fw2v.word2vec.mpi.exchange_kernels import adopt, combine, pack_changed, record_sent


@pytest.mark.parametrize("max_norm", [0.0, 10.0, 100.0])
def test_changes_are_combined_as_the_equation_says(max_norm):
    rng, rows = np.random.default_rng(0), np.arange(5, dtype=np.int32)
    synced = rng.normal(size=(5, 20)).astype(np.float32)
    changes = rng.normal(size=(3, 5, 20)).astype(np.float32)
    changes[:, 0], changes[1:, 1], changes[:, 2] = 0, 0, changes[0, 2]
    changes[1, 3] = -changes[0, 3]
    changes[:, 4] += 2
    outboxes, merged = np.empty((3, 5, 21), np.float32), np.empty((5, 21), np.float32)
    sent = [
        box[: pack_changed(synced + change, synced, rows, box)]
        for change, box in zip(changes, outboxes, strict=True)
    ]
    assert list(map(len, sent)) == [4, 3, 3]
    packets = np.concatenate(sent)
    count = combine(packets, np.argsort(packets.view(np.int32)[:, -1]), synced, merged, max_norm)
    total = changes.sum(axis=0)[1:]
    factors = np.minimum(1, (changes**2).sum(axis=(0, 2))[1:] / (total**2).sum(axis=1))
    factors = np.maximum(factors, np.minimum(1, max_norm / np.linalg.norm(total, axis=1)))
    expected = synced + np.vstack([np.zeros(20), factors[:, None] * total])

    live = synced + changes[1] + 0.5  # training went on during the exchange
    record_sent(synced, sent[1])
    adopt(live, synced, merged[:count])
    assert np.allclose(synced, expected, atol=1e-5) and np.allclose(live, expected + 0.5, atol=1e-5)


def test_frequent_rows_are_due_more_often_and_none_is_forgotten():
    rows, rounds = np.arange(200_000, dtype=np.int32), exchange.LONGEST_WAIT
    due = np.bincount(np.concatenate([exchange.due_rows(rows, k) for k in range(rounds)]))
    assert len(due) == len(rows) and (due[0], due[-1]) == (rounds, 1) and (np.diff(due) <= 0).all()
