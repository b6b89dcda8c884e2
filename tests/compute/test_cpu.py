"""Kernels under other conditions than this machine's own."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fw2v.compute import cpu

TESTS = Path(__file__).parents[1]


def run_tests(selection, **env):
    """Run some of the tests in a process of their own, and return what it printed."""
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *selection]
    pytest_run = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, cwd=TESTS
    )
    assert pytest_run.returncode == 0, pytest_run.stdout
    return pytest_run.stdout


@pytest.mark.early
@pytest.mark.parametrize("lanes", sorted({4, 8, 16} - {cpu.LANES}))
def test_every_model_at_the_other_register_widths(lanes):
    places = ["test_kernels.py", "glove", "nnlm", "vectors/test_all_pairs.py"]
    printed = run_tests(["-m", "lanes", *places, __file__], FW2V_LANES=str(lanes))
    assert all(place in printed.replace(os.sep, "/") for place in places)


@pytest.mark.lanes
def test_the_report_gives_the_width_that_was_forced_or_that_the_cpu_has(fw2v, corpus):
    core = "numpy._core" if np.__version__ >= "2" else "numpy.core"
    features = importlib.import_module(f"{core}._multiarray_umath").__cpu_features__
    if features.get("AVX512F"):
        widest = 16
    elif features.get("AVX"):
        widest = 8
    else:
        widest = 4
    fw2v("train -train corpus.txt -save-vocab vocab -report report")
    reported = json.loads(Path("report").read_text())["machine"]["lanes"]
    assert reported == int(os.environ.get("FW2V_LANES", widest))


@pytest.mark.early
def test_the_tokenizer_stays_within_its_arrays():
    assert " passed" in run_tests(["tokens/test_tokenizer.py"], NUMBA_BOUNDSCHECK="1")
