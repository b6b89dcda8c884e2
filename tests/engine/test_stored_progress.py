import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from fw2v.engine.stored_progress import check_plan
from fw2v.errors import SettingError
from fw2v.settings.models import TrainSettings
from fw2v.word2vec.plan import choose_plan


def test_every_plan_that_a_run_chooses_can_be_resumed():
    switches = "cbow", "hs", "softmax", "plain", "repeatable", "share_negatives", "maxn"
    algorithms = set()
    for values in itertools.product([0, 1], repeat=len(switches)):
        for negative, words in itertools.product([0, 1, 2, 5, 1000], [10, 10_000]):
            chosen = dict(zip(switches, values, strict=True))
            chosen["maxn"] *= 5
            try:
                settings = TrainSettings(negative=negative, window=5, iter=5, **chosen)
            except SettingError:
                continue
            plan = choose_plan(settings, kept=np.ones(words), rate=0.025)
            record = {"settings": settings.as_flags(), "progress": {"update": plan.record()}}
            check_plan(SimpleNamespace(record=record, words=range(words)))
            algorithms.add(plan.algorithm)
    assert len(algorithms) == 6


@pytest.mark.parametrize(
    "change", [{"shares_noise": False}, {"negatives_drawn": 5}, {"chunk_length": 0}], ids=str
)
def test_a_positional_plan_must_fill_the_kernel_s_tiles(change):
    settings = TrainSettings(positional=True)
    plan = choose_plan(settings, kept=np.ones(10), rate=0.025).record()
    record = {"settings": settings.as_flags(), "progress": {"update": plan}}
    checkpoint = SimpleNamespace(record=record, words=range(10))
    check_plan(checkpoint)
    plan.update(change)
    with pytest.raises(ValueError, match=next(iter(change))):
        check_plan(checkpoint)
