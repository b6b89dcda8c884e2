from concurrent.futures import wait

import numpy as np
import pytest

from fw2v.engine.dispatcher import Dispatcher
from fw2v.engine.schedule import Schedule


@pytest.mark.parametrize("threads", [1, 5])
def test_each_epoch_covers_the_corpus_once_as_the_rate_falls(threads):
    outcomes, schedule = [], Schedule(1003, 10, 3, 0.025, 1)
    with Dispatcher([lambda block: (0.0, 0)] * threads) as dispatcher:
        wait(dispatcher.submit(schedule.blocks_from(0), outcomes.append, np.inf))
    blocks = sorted((outcome.block for outcome in outcomes), key=lambda block: -block.first_rate)
    orders = [
        [at for b in blocks if b.epoch == e for at in range(b.start, b.stop)] for e in range(3)
    ]
    assert all(sorted(order) == list(range(1003)) for order in orders)
    assert orders[0] != orders[1] != sorted(orders[1])
    rates = [block.first_rate for block in blocks] + [blocks[-1].last_rate]
    assert np.allclose(rates, np.linspace(0.025, 0.025e-4, 304))
