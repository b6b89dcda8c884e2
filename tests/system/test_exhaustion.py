import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from corpora import run_process
from systems import limiting, linux_only

from fw2v.errors import Fw2vError
from fw2v.system import exhaustion, limits, machine, parallel

pytestmark = linux_only


@pytest.fixture
def pids(monkeypatch):
    """Put the process in a cgroup that allows 20 threads, and has so many."""
    Path("membership").write_text("0::/job")
    Path("job").mkdir()
    Path("job/pids.max").write_text("20\n")
    monkeypatch.setattr(machine, "_CGROUPS", Path())
    monkeypatch.setattr(machine, "_MEMBERSHIP", Path("membership"))
    return lambda in_use: Path("job/pids.current").write_text(f"{in_use}\n")


@pytest.mark.parametrize("megabytes", [90, 250])
def test_too_little_address_space_is_one_error_with_its_figures(corpus, megabytes):
    limit = limiting("AS", megabytes * 1_000_000)
    ended = run_process(f"train -train {corpus} -debug 0", preexec_fn=limit, text=True)
    (line,) = ended.stderr.splitlines()
    figures = re.search(r"allows (\d+) MB of address space, and up to (\d+) MB", line)
    assert ended.returncode == 1 and line.startswith("Error: Out of memory")
    assert 10 < int(figures[2]) <= int(figures[1]) == megabytes


def test_many_threads_finish_in_little_address_space(corpus):
    line = f"train -train {corpus} -size 16 -iter 1 -threads 32"
    ended = run_process(line, preexec_fn=limiting("AS", 750_000_000))
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(
    ("fills", "action", "status", "said"),
    [
        (True, "os.abort()", 1, "Error: Out of memory. ulimit -v"),
        (True, "import scipy.linalg", 1, "Loading scipy.linalg needs"),
        (False, "os.abort()", -6, ""),
    ],
)
def test_only_a_failure_at_the_limit_is_blamed_on_it(fills, action, status, said):
    program = f"""
import mmap, os
from fw2v.system import exhaustion, limits
with exhaustion.within_limits():
    filler = mmap.mmap(-1, limits.spare_address_space() - (20 << 20) if {fills} else 1)
    {action}
"""
    ended = subprocess.run(
        [sys.executable, "-c", program],
        preexec_fn=limiting("AS", 500_000_000),
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert ended.returncode == status and said in ended.stderr
    assert said or not ended.stderr


def test_other_errors_are_left_as_they_are():
    assert exhaustion.explanation(ValueError("a fault of ours")) is None
    assert exhaustion.explanation(Fw2vError("can't start new thread is no word")) is None


@pytest.mark.parametrize(("in_use", "most_threads"), [(20, 1), (17, 1 + 3)])
def test_a_map_makes_do_with_the_spare_threads(pids, in_use, most_threads):
    pids(in_use)
    threads = set()

    def square(number):
        threads.add(threading.get_ident())
        threading.Event().wait(0.002)  # An idle thread would be used again, and no other started.
        return number**2

    assert list(parallel.map_in_order(square, range(40), 16)) == [n**2 for n in range(40)]
    assert len(threads) <= most_threads


def test_a_thread_that_cannot_start_names_the_limit(fw2v, corpus, pids, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    pids(20)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    outcome = fw2v(f"train -train {corpus} -size 16 -debug 0", status=1)
    assert "pids.max allows 20 threads, and 20 are in use" in outcome.err


def test_ulimit_u_counts_the_threads_of_one_user(monkeypatch):
    for process, (user, threads) in enumerate([(7, 3), (8, 50), (7, 4)]):
        Path(f"{process}").mkdir()
        Path(f"{process}/status").write_text(f"Uid:\t{user}\t{user}\nThreads:\t{threads}\n")
    Path("loadavg").write_text("0.1 0.1 0.1 2/57 99\n")
    monkeypatch.setattr(limits, "_PROCESSES", Path())
    monkeypatch.setattr(limits.os, "getuid", lambda: 7)
    monkeypatch.setattr("resource.getrlimit", lambda _: (10, 10))
    assert limits.thread_limit(wanted=3) is None
    assert str(limits.thread_limit(wanted=4)) == "ulimit -u allows 10 threads, and 7 are in use"
