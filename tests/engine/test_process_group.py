import os

import pytest
from systems import linux_only

from fw2v.engine.process_group import SINGLE_PROCESS
from fw2v.system import machine


@linux_only
@pytest.mark.skipif(machine.usable_cores() < 2, reason="there is no core to leave idle")
def test_a_rank_that_open_mpi_bound_says_so_and_stays_bound(monkeypatch, caplog):
    cores = machine.allowed_cores()
    os.sched_setaffinity(0, {min(cores)})
    try:
        SINGLE_PROCESS.warn_if_bound()
        assert not caplog.text  # the user's own taskset
        monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "1")
        SINGLE_PROCESS.warn_if_bound()
        assert "to 1 of the" in caplog.text and "--bind-to none" in caplog.text
        assert machine.allowed_cores() == {min(cores)}
    finally:
        os.sched_setaffinity(0, cores)
