"""Compiling kernels, and their cache."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpora import run_process
from systems import limiting

import fw2v as package
from fw2v.compute import jit


def copy_package():
    shutil.copytree(Path(package.__file__).parent, "fw2v", ignore=shutil.ignore_patterns("__py*"))


def test_editing_a_helper_recompiles_and_editing_a_command_does_not(tmp_path):
    copy_package()
    sources = {
        "one/deep/constant": "FACTOR = 2",
        "two/helper": "from fw2v.one.deep.constant import FACTOR\n"
        f"from {jit.__name__} import helper\n"
        "@helper\ndef scaled(x): return FACTOR * x",
        "three/kernel": "from fw2v.two.helper import scaled\n"
        f"from {jit.__name__} import kernel\n"
        "@kernel\ndef answer(x): return scaled(x)",
    }
    for name, source in sources.items():
        Path("fw2v", name).parent.mkdir(parents=True)
        Path("fw2v", f"{name}.py").write_text(source)

    def answer_and_cache_hits():
        program = "from fw2v.three.kernel import answer as a; print(a(10), len(a.stats.cache_hits))"
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed = subprocess.check_output([sys.executable, "-B", "-c", program], env=env)
        return tuple(map(int, printed.split()))

    assert [answer_and_cache_hits(), answer_and_cache_hits()] == [(20, 0), (20, 1)]
    Path("fw2v/two/helper.py").write_text(sources["two/helper"].replace("*", "+"))
    assert answer_and_cache_hits() == (12, 0)
    Path("fw2v/one/deep/constant.py").write_text("FACTOR = 3")
    assert answer_and_cache_hits() == (13, 0)
    Path("fw2v/commands/train.py").write_text("# a file that the kernel does not import")
    assert answer_and_cache_hits() == (13, 1)


def test_an_install_with_nowhere_to_cache_works(corpus):
    # Files where the folders should be stop even root from writing.
    copy_package()
    for module in list(Path("fw2v").rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{corpus}/folder")
    done = run_process("train -train corpus.txt -save-vocab vocab", nowhere)
    assert done.returncode == 0 and b"Compiling" in done.stderr


def test_first_runs_at_once_on_two_kinds_of_cpu_share_a_cache(corpus, tmp_path):
    kinds = [{}, {}, {"NUMBA_CPU_NAME": "generic"}]
    envs = [{**kind, "NUMBA_CACHE_DIR": str(tmp_path / "cache")} for kind in kinds]
    line = "train -train corpus.txt -save-vocab"
    with ThreadPoolExecutor(3) as pool:
        for done in pool.map(lambda k, env: run_process(f"{line} {k}", env), range(3), envs):
            assert done.returncode == 0, done.stderr
    for k, env in enumerate(envs[1:]):
        again = run_process(f"{line} -", env)
        assert again.stdout == Path(str(k)).read_bytes() and b"Compiling" not in again.stderr


def test_only_a_first_run_or_a_damaged_cache_costs_a_compilation(corpus, tmp_path):
    line, env = "train -train corpus.txt -save-vocab -", {"NUMBA_CACHE_DIR": str(tmp_path / "c")}
    runs = [run_process(line, env)]
    entries = sorted(Path("c").rglob("*.nbc"))
    for number, entry in enumerate(entries):
        whole = entry.read_bytes()
        entry.write_bytes([whole[:-900] + bytes(400) + whole[-500:], b""][number % 2])
    runs += [run_process(line, env), run_process(line, env)]
    assert len(entries) > 1 and {(run.returncode, run.stdout) for run in runs} == {
        (0, runs[0].stdout)
    }
    assert [b"Compiling" in run.stderr for run in runs] == [True, True, False]


def test_a_full_cache_costs_only_a_warning(tmp_path):
    Path("text").write_text("a b\n" * 5)
    env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = run_process("train -train text -save-vocab -", env, preexec_fn=limiting("FSIZE", 5000))
    assert done.stdout == b"</s> 5\na 5\nb 5\n" and done.stderr.count(b"NUMBA_CACHE_DIR") == 1
