"""Compiling kernels, and their cache."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpora import empty_cache, run_process
from systems import limiting

import fw2v as package
from fw2v.compute import cpu, jit


def copy_package():
    shutil.copytree(Path(package.__file__).parent, "fw2v", ignore=shutil.ignore_patterns("__py*"))


def test_only_an_edit_to_what_is_compiled_in_recompiles(tmp_path):
    copy_package()
    sources = {
        "one/deep/constant": "HELP = 'Help.'\nFACTOR = 2",
        "two/helper": "import fw2v.one.deep.constant as constant\n"
        f"from {jit.__name__} import helper\n"
        "@helper\ndef scaled(x): return constant.FACTOR * x",
        "three/kernel": "from ..two.helper import scaled\n"
        f"from {jit.__name__} import kernel\n"
        "@kernel\ndef answer(x: int): return scaled(x)",
    }
    for name, source in sources.items():
        Path("fw2v", name).parent.mkdir(parents=True)
        Path("fw2v", f"{name}.py").write_text(source)

    def answer_and_cache_hits():
        program = "from fw2v.three.kernel import answer as a; print(a(10), len(a.stats.cache_hits))"
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed = subprocess.check_output([sys.executable, "-B", "-c", program], env=env)
        return tuple(map(int, printed.split()))

    assert answer_and_cache_hits() == (20, 0)
    assert answer_and_cache_hits() == (20, 1)
    Path("fw2v/two/helper.py").write_text(sources["two/helper"].replace("*", "+"))
    assert answer_and_cache_hits() == (12, 0)
    Path("fw2v/one/deep/constant.py").write_text("FACTOR = 3")
    assert answer_and_cache_hits() == (13, 0)
    Path("fw2v/one/deep/constant.py").write_text("HELP = 'Other help.'\nFACTOR = 3")
    Path("fw2v/three/kernel.py").write_text("# This moves each line.\n" + sources["three/kernel"])
    assert answer_and_cache_hits() == (13, 1)
    # No name leads from a kernel to the operators of tiles, so any edit to their folder counts.
    tiles = Path("fw2v/compute/tiles.py")
    tiles.write_bytes(tiles.read_bytes().replace(b'"fsub"', b'"fadd"'))
    assert answer_and_cache_hits() == (13, 0)


def test_an_install_with_nowhere_to_cache_works(corpus):
    # Files where the folders should be stop even root from writing.
    copy_package()
    Path("fw2v/__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{corpus}/folder")
    done = run_process("train -train corpus.txt -save-vocab vocab", nowhere)
    assert done.returncode == 0
    assert b"Compiling" in done.stderr


def test_first_runs_at_once_on_two_kinds_of_cpu_share_a_cache(corpus, tmp_path):
    kinds = [{}, {}, {"NUMBA_CPU_NAME": "generic"}]
    envs = [{**kind, "NUMBA_CACHE_DIR": str(tmp_path / "cache")} for kind in kinds]
    line = "train -train corpus.txt -save-vocab"
    with ThreadPoolExecutor(len(envs)) as pool:
        lines = [f"{line} vocab{number}" for number in range(len(envs))]
        for first_run in pool.map(run_process, lines, envs):
            assert first_run.returncode == 0, first_run.stderr
    for number in (1, 2):
        again = run_process(f"{line} -", envs[number])
        assert again.stdout == Path(f"vocab{number}").read_bytes()
        assert b"Compiling" not in again.stderr


def test_only_a_first_run_or_a_damaged_cache_costs_a_compilation(corpus, tmp_path):
    line = "train -train corpus.txt -save-vocab -"
    env = empty_cache(tmp_path / "c")
    runs = [run_process(line, env)]
    entries = sorted(Path("c").rglob("*.nbc"))
    for number, entry in enumerate(entries):
        whole = entry.read_bytes()
        partly_zeroed = whole[:-900] + bytes(400) + whole[-500:]
        entry.write_bytes(b"" if number % 2 else partly_zeroed)
    runs += [run_process(line, env), run_process(line, env)]
    assert len(entries) > 1
    assert {(run.returncode, run.stdout) for run in runs} == {(0, runs[0].stdout)}
    assert [b"Compiling" in run.stderr for run in runs] == [True, True, False]


def test_a_full_cache_costs_only_a_warning(tmp_path):
    Path("text").write_text("a b\n" * 5)
    env = {**empty_cache(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = run_process("train -train text -save-vocab -", env, preexec_fn=limiting("FSIZE", 5000))
    assert done.stdout == b"</s> 5\na 5\nb 5\n"
    assert done.stderr.count(b"NUMBA_CACHE_DIR") == 1


def test_other_uses_of_numba_are_compiled_as_usual():
    """A program may use Numba itself, with the same records and for its own model of CPU."""
    program = """if True:
        import collections, numba, numpy as np
        from fw2v.compute.random import shuffled
        Pair = collections.namedtuple("Pair", "left right")
        inner = numba.njit(lambda pair: min(pair.left.sum(), pair.right))
        outer = numba.njit(lambda order: inner(Pair(order * 2, 100)))
        print(outer(shuffled(4, key=1)), outer.targetctx.codegen().magic_tuple()[1])
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["12", cpu.CPU_NAME]
