import os
import signal
import time
from pathlib import Path

import pytest
from corpora import run_process, start_process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_stops_training_and_leaves_nothing(corpus, tmp_path, number):
    process = start_process(
        "train -train corpus.txt -iter 1000000", b"Read", {"TMPDIR": str(tmp_path)}
    )
    time.sleep(0.5)
    process.send_signal(number)
    assert process.communicate(timeout=60)[1].endswith(f"Stopped by {number.name}.\n".encode())
    assert process.returncode == 128 + number and os.listdir() == ["corpus.txt"]


def test_a_signal_while_compiling_is_no_traceback(corpus, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = start_process("train -train corpus.txt -iter 1000000", b"Compiling", cache)
    time.sleep(0.3)
    process.terminate()
    assert b"Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 143


@pytest.mark.parametrize("module", ["click", "numpy", "numba"])
def test_a_signal_during_an_import_is_no_traceback(corpus, module):
    Path(f"{module}.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    done = run_process("train -train corpus.txt")
    assert (done.returncode, done.stderr) == (130, b"Stopped by SIGINT.\n")
