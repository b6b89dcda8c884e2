import gc
import os
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from corpora import topic_text
from hypothesis import settings

from fw2v import cli
from fw2v.engine import resuming
from fw2v.engine.checkpoint import Checkpoint
from fw2v.runs.kinds import load_model
from fw2v.system import machine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # as the command does, since collections slow the compiler
# Each core has a test of its own, so idle BLAS and OpenMP threads would only spin against it.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a hundred processes import the package
# Otherwise the test of `fw2v compile` would store its code in the package. Numba is imported later.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent / "__pycache__"))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("early"))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def fresh_limits():
    """Forget the container's limits, for which a test may have given files of its own."""
    machine._limits_during.cache_clear()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _only_declared_types_reach_kernels():
    """Fail a test that called a kernel with types that `fw2v compile` would have missed."""
    yield
    noted = getattr(sys.modules.get("fw2v.compute.jit"), "UNDECLARED_CALLS", [])
    calls = "\n".join(noted)
    noted.clear()
    assert not calls, f"Annotate these as fw2v/types.py describes, or convert them:\n{calls}"


@pytest.fixture
def fw2v(capfd):
    """Run a command line, given as one string, in this process.

    It must end with `status`, or with one of them if that is a tuple.
    """

    def run(line, *more, status=0):
        capfd.readouterr()
        outcome = Outcome(cli.run([*line.split(), *map(str, more)]), *capfd.readouterr())
        expected = status if isinstance(status, tuple) else (status,)
        assert outcome.status in expected, outcome.err
        return outcome

    return run


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text(topic_text())
    return path


@pytest.fixture
def trained(fw2v, tmp_path):
    """Train briefly on one thread, and return the bytes of the vectors."""

    def run(flags):
        fw2v(f"train -size 16 -iter 2 -threads 1 -output result.txt {flags}")
        return (tmp_path / "result.txt").read_bytes()

    return run


@pytest.fixture
def tokenized(fw2v):
    """The lines that `tokenize` writes, with no warning unless one is `warned` of."""

    def run(flags, *more, warned=None):
        outcome = fw2v(f"tokenize -debug 0 {flags}", *more)
        assert warned in outcome.err if warned else not outcome.err
        return outcome.out.split("\n")[:-1]

    return run


@pytest.fixture
def stopped(fw2v, monkeypatch):
    """Run a command line until its `checkpoints`-th checkpoint, then send it SIGINT."""

    def run(line, checkpoints):
        countdown, write = iter(range(checkpoints - 1)), resuming.write_checkpoint

        def write_and_count(*arguments):
            if next(countdown, None) is None:
                signal.raise_signal(signal.SIGINT)
            write(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(resuming, "write_checkpoint", write_and_count)
            fw2v(f"{line} -checkpoint-every 0")
        return Checkpoint("run").record["progress"]["step"]

    return run


@pytest.fixture
def raw_model(fw2v):
    """The file `model`, trained on raw text with every kind of rule, and opened."""
    lines = ["The New York café, of course!", "Old York's tea: good tea.", "New tea isn't old"]
    Path("raw.txt").write_text("\n".join(lines * 60), "utf-8")
    Path("stop").write_text("the\nof\n")
    Path("phrases").write_text("New York\n")
    rules = "-tokenize words -lowercase 1 -stopwords stop -phrases phrases"
    line = f"train -train raw.txt {rules} -size 6 -sample 0 -threads 1 -save-model model"
    line += " -output vectors.txt"
    fw2v(line, "-checkpoint", "run")
    for name in ("stop", "phrases"):
        os.remove(name)
    return load_model("model")
