import json
from pathlib import Path

import numpy as np
import pytest

from fw2v.engine.checkpoint import Checkpoint
from fw2v.settings.models import TrainSettings
from fw2v.word2vec import plan
from fw2v.word2vec.mpi.rounds import rate_of_ranks

WORDS = 20_000


def plan_of(ranks=1, **flags):
    settings = TrainSettings(**flags)
    return plan.choose_plan(settings, np.ones(WORDS), rate_of_ranks(settings, ranks))


@pytest.mark.parametrize(
    ("window", "algorithm"), [(5, "window groups"), (6, "window groups"), (7, "batches")]
)
def test_windows_are_grouped_up_to_six(window, algorithm):
    assert plan_of(window=window).algorithm == algorithm


def test_the_guard_on_summed_steps_follows_the_rate_that_mpi_raises():
    assert plan_of(window=10).max_summed_rate is None
    raised = plan_of(8, window=10)
    assert 2 * 10 * raised.rate == pytest.approx(1.15, abs=0.01) and raised.max_summed_rate == 0.5


def test_a_checkpoint_resumes_with_its_own_plan(fw2v, stopped, corpus, monkeypatch):
    line = "train -train corpus.txt -size 8 -threads 1 -report report"
    fw2v(f"{line} -output whole")
    stopped(f"{line} -output resumed -checkpoint run", 3)
    assert Checkpoint("run").record["progress"]["update"]["algorithm"] == "small batches"
    monkeypatch.setattr(plan, "_MANY_WORDS", 0)  # as a later release might choose
    fw2v(f"{line} -output resumed -checkpoint run -resume 1")
    assert json.loads(Path("report").read_text())["update"]["algorithm"] == "small batches"
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()
    fw2v(f"{line} -output fresh")
    assert json.loads(Path("report").read_text())["update"]["algorithm"] == "window groups"


@pytest.mark.parametrize("other", ["-cbow 1", "-hs 1", "-maxn 4", "-init corpus.txt"])
def test_the_plain_kernel_refuses_what_it_would_ignore(fw2v, corpus, other):
    assert "-plain 1 trains only" in fw2v(f"train -train corpus.txt -plain 1 {other}", status=2).err
