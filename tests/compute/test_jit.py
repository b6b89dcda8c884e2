"""Compiling kernels, and their cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fw2v as package
from fw2v.compute import jit


def copy_package():
    shutil.copytree(Path(package.__file__).parent, "fw2v", ignore=shutil.ignore_patterns("__py*"))


def test_editing_a_helper_or_a_constant_in_another_subpackage_recompiles(tmp_path):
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
