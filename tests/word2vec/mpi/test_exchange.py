import numpy as np
import pytest

from fw2v.word2vec.mpi import exchange
from fw2v.word2vec.mpi.exchange_kernels import adopt, combine, note_sent, pack_changed


@pytest.mark.parametrize("reach", [0.0, 10.0, 100.0])
def test_changes_are_combined_as_the_equation_says(reach):
    rng, rows = np.random.default_rng(0), np.arange(5, dtype=np.int32)
    agreed = rng.normal(size=(5, 20)).astype(np.float32)
    changes = rng.normal(size=(3, 5, 20)).astype(np.float32)
    changes[:, 0], changes[1:, 1], changes[:, 2] = 0, 0, changes[0, 2]
    changes[1, 3] = -changes[0, 3]
    changes[:, 4] += 2
    outboxes, merged = np.empty((3, 5, 21), np.float32), np.empty((5, 21), np.float32)
    sent = [
        box[: pack_changed(agreed + change, agreed, rows, box)]
        for change, box in zip(changes, outboxes, strict=True)
    ]
    assert list(map(len, sent)) == [4, 3, 3]
    parcels = np.concatenate(sent)
    count = combine(parcels, np.argsort(parcels.view(np.int32)[:, -1]), agreed, merged, reach)
    total = changes.sum(axis=0)[1:]
    shares = np.minimum(1, (changes**2).sum(axis=(0, 2))[1:] / (total**2).sum(axis=1))
    shares = np.maximum(shares, np.minimum(1, reach / np.linalg.norm(total, axis=1)))
    expected = agreed + np.vstack([np.zeros(20), shares[:, None] * total])

    live = agreed + changes[1] + 0.5  # training went on during the exchange
    note_sent(agreed, sent[1])
    adopt(live, agreed, merged[:count])
    assert np.allclose(agreed, expected, atol=1e-5) and np.allclose(live, expected + 0.5, atol=1e-5)


def test_frequent_rows_are_due_more_often_and_none_is_forgotten():
    rows, rounds = np.arange(200_000, dtype=np.int32), exchange.LONGEST_WAIT
    due = np.bincount(np.concatenate([exchange.due_rows(rows, k) for k in range(rounds)]))
    assert len(due) == len(rows) and (due[0], due[-1]) == (rounds, 1) and (np.diff(due) <= 0).all()
