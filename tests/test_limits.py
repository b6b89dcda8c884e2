"""Signals, limits, divergence, and numbers past 2**31."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from corpora import COMMAND, run_process

import fw2v as package
from fw2v.engine.schedule import Schedule
from fw2v.kernels import Stretch
from fw2v.models.word2vec.parameters import Word2vecParameters, Word2vecWorker
from fw2v.settings.models import TrainSettings
from fw2v.sgd.hot_rows import Rows
from fw2v.sgd.windows import Windows, keep_thresholds
from fw2v.system import machine, outputs
from fw2v.text.counting import WordCounts, _tokenize_chunk
from fw2v.text.spool import Spool
from fw2v.types import LINE_END


def start(line, said, env=None):
    """A running command, once it has said `said`."""
    process = subprocess.Popen(
        [*COMMAND, *line.split()], stderr=subprocess.PIPE, env={**os.environ, **(env or {})}
    )
    assert any(said in line for line in process.stderr)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_training_and_leaves_nothing(corpus, tmp_path, number):
    process = start("train -train corpus.txt -iter 1000000", b"Read", {"TMPDIR": str(tmp_path)})
    time.sleep(0.5)
    process.send_signal(number)
    assert process.communicate(timeout=60)[1].endswith(f"Stopped by {number.name}.\n".encode())
    assert process.returncode == 128 + number and os.listdir() == ["corpus.txt"]


def test_a_signal_while_compiling_is_no_traceback(corpus, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = start("train -train corpus.txt -iter 1000000", b"Compiling", cache)
    time.sleep(0.3)
    process.terminate()
    assert b"Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 143


@pytest.mark.parametrize("alpha", [2, 50, 1e30])
@pytest.mark.parametrize("flags", ["", "-share-negatives 0", "-checkpoint run -checkpoint-every 0"])
def test_divergence_stops_early_and_writes_nothing(fw2v, corpus, alpha, flags):
    outcome = fw2v(f"train -train corpus.txt -alpha {alpha} -iter 100000 -sample 0 {flags}")
    assert outcome.status == 1 and "lower -alpha" in outcome.err
    assert not Path("vectors.txt").exists()


@pytest.mark.parametrize("flag", ["-size 10001", "-window 10001", "-negative 1001"])
def test_a_setting_past_its_limit_is_refused_with_the_limit(fw2v, flag):
    outcome = fw2v(f"train -train anything {flag}")
    assert outcome.status == 2 and f"to {int(flag.split()[1]) - 1:,}" in outcome.err


@pytest.mark.parametrize(
    "flags", ["-size 10000", "-window 10000", "-negative 1000", "-threads 1024"]
)
def test_a_setting_at_its_limit_trains(trained, corpus, flags):
    assert trained(f"-train corpus.txt {flags}").startswith(b"121 ")


def test_matrices_that_cannot_fit_are_refused_with_their_size(fw2v, monkeypatch):
    monkeypatch.setattr(machine, "usable_memory", lambda: 10**9)
    Path("text").write_text(" ".join(map(str, range(50_000))))
    outcome = fw2v("train -train text -min-count 1 -size 10000")
    assert outcome.status == 1 and "need 4.0 GB" in outcome.err


def test_a_full_temporary_folder_is_named(corpus):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run_process("train -train corpus.txt -save-vocab /dev/null")
    done = run_process("train -train corpus.txt", preexec_fn=limit_file_size)
    assert done.returncode == 1 and b"Set TMPDIR" in done.stderr


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}),
        (
            "3:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "2", "cpu,cpuacct/cpu.cfs_period_us": "1"},
        ),
    ],
)
def test_a_container_s_quota_limits_the_threads(monkeypatch, membership, files):
    for name, content in {**files, "membership": membership}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.setattr(machine, "_CGROUPS", Path())
    monkeypatch.setattr(machine, "_MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert TrainSettings().threads == 2


def test_an_install_with_nowhere_to_cache_works(corpus):
    # Files where the folders should be stop even root from writing.
    shutil.copytree(Path(package.__file__).parent, "fw2v", ignore=shutil.ignore_patterns("__py*"))
    for module in list(Path("fw2v").rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{corpus}/folder")
    done = run_process("train -train corpus.txt -save-vocab vocab", nowhere)
    assert done.returncode == 0 and b"Compiling" in done.stderr


def test_first_runs_at_once_on_two_kinds_of_cpu_share_a_cache(corpus, tmp_path):
    kinds = [{}, {}, {"NUMBA_CPU_NAME": "generic"}]
    envs = [{**kind, "NUMBA_CACHE_DIR": str(tmp_path / "cache")} for kind in kinds]
    line = "train -train corpus.txt -save-vocab"
    for process in [start(f"{line} {k}", b"Compiling", env) for k, env in enumerate(envs)]:
        process.communicate()
        assert process.returncode == 0
    for k, env in enumerate(envs[1:]):
        again = run_process(f"{line} -", env)
        assert again.stdout == Path(str(k)).read_bytes() and b"Compiling" not in again.stderr


def test_what_a_killed_writer_left_is_cleared_and_a_live_one_is_not(trained, corpus):
    outputs._open_beside("result.txt").close()
    assert len(os.listdir()) == 2
    with outputs.open_output("result.txt") as live:
        live.write(b"still being written")
        live.flush()
        trained("-train corpus.txt")
    assert sorted(os.listdir()) == ["corpus.txt", "result.txt"]
    assert Path("result.txt").read_bytes() == b"still being written"


def test_counts_offsets_and_the_schedule_pass_2_to_the_31():
    counts, chunk = WordCounts(), _tokenize_chunk(b"a b\n", lowercase=False)
    chunk.table.counts[:2] = [2**32, 2**22]
    for _ in range(2):
        counts.add(chunk.table)
    assert counts.counts.tolist() == [2**33, 2**23]
    assert keep_thresholds(counts.counts, 1e-3) / 2**32 == pytest.approx([0.03264, 1], rel=1e-3)
    with Spool() as spool:
        spool.length = 2**32  # the file is sparse
        spool.append(chunk.ids, np.array([7, 8], np.int32))
        assert spool.read(2**32, 2**32 + 3).tolist() == [7, 8, LINE_END]
    schedule = Schedule(2**33 + 5, 2**15, 5, 0.025, 1)
    (last,) = schedule.blocks_from(schedule.steps - 1)
    assert last.epoch == 4 and last.last_rate == pytest.approx(2.5e-6)
    assert max(schedule.blocks_from(4 * schedule.blocks))[:3] == (4, 2**33, 2**33 + 5)


def test_rows_past_2_to_the_31_numbers_are_the_ones_trained():
    model, rows = (
        Word2vecParameters(np.array([5, 5]), TrainSettings(size=1024, negative=1)),
        2**21 + 2,
    )
    syn0, syn1 = (np.memmap(name, np.float32, "w+", shape=(rows, 1024)) for name in "io")
    syn0[-2:] = 0.01
    model.architecture = model.architecture._replace(inputs=Rows.of(np.asarray(syn0)))
    model.loss = model.loss._replace(outputs=Rows.of(np.asarray(syn1)))
    windows = Windows(*np.array([[rows - 2, rows - 1, 0], [0, 0, 0], [1, 1, 0]], np.int32))
    Word2vecWorker(model).train(Stretch(windows, 0, 1, 1.0, 1.0, 0))
    assert np.allclose(syn1[-2], 0.005) and not syn1[-1].any()
    for sparse_file in "io":
        os.remove(sparse_file)


def test_the_tokenizer_stays_within_its_arrays():
    tests = Path(__file__).with_name("text") / "test_tokenizer.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    env = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout
