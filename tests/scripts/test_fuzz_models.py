"""A few changed files of each format, and the harness that tries them."""

import textwrap
from pathlib import Path

import pytest
from checks.fuzzing.harness import FORMATS, fuzz
from peer import needs_gensim
from systems import linux_only

NEEDS = {"gensim": needs_gensim}  # to make the samples


@pytest.mark.early
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=NEEDS.get(name, ())) for name in FORMATS]
)
def test_a_changed_file_answers_or_is_refused(name, tmp_path):
    tally = fuzz(FORMATS[name], range(150), tmp_path)
    assert tally.faults == {}
    assert tally.outcomes["opened"] > 0
    assert tally.outcomes["refused"] > 0


@linux_only
def test_the_harness_names_the_seed_of_each_kind_of_fault(tmp_path, monkeypatch):
    source = """
        import os, signal, time
        from pathlib import Path
        import fw2v

        def refuse():
            raise fw2v.Fw2vError("It is damaged.")

        LOADS = {
            "error": lambda: [][0],
            "signal": lambda: os.kill(os.getpid(), signal.SIGSEGV),
            "refusal": refuse,
            "memory": lambda: bytearray(1 << 30),
            "hang": lambda: time.sleep(600),
        }

        def samples(folder):
            return list(map(Path, LOADS))

        def changed(sample, random, folder):
            fw2v.load = lambda path: LOADS[sample.name]()
            return folder / sample
    """
    Path("faulty.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    tally = fuzz("faulty", range(5), tmp_path, seconds=1)
    assert tally.outcomes == {"fault": 4, "refused": 1}
    signs = {0: "IndexError", 1: "Segmentation fault", 3: "MemoryError", 4: "Timeout"}
    assert all(sign in tally.faults[seed] for seed, sign in signs.items())
