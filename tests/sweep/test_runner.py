import csv
import gc
import json
import os
import weakref
from pathlib import Path

import pytest
from corpora import run_process, topic_questions
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from fw2v.errors import Fw2vError
from fw2v.sweep.folder import SweepFolder
from fw2v.word2vec.trainer import Word2vecTrainer

SWEEP = "sweep -train corpus.txt -questions questions -dir runs -size 8 -iter 1 -sample 0"


@pytest.fixture(autouse=True)
def _questions(corpus):
    Path("questions").write_text(topic_questions())


@pytest.fixture
def trainers(monkeypatch):
    """A weak reference to each trainer that a sweep makes. No two may be alive at once."""
    made, original = [], Word2vecTrainer.__init__

    def make(trainer, **arguments):
        assert not any(earlier() for earlier in made)
        original(trainer, **arguments)
        made.append(weakref.ref(trainer))

    monkeypatch.setattr(Word2vecTrainer, "__init__", make)
    gc.disable()
    yield made
    gc.enable()


def results():
    return [json.loads(line) for line in Path("runs/results.jsonl").read_text().splitlines()]


def report(fw2v, flags=""):
    outcome = fw2v(f"sweep-report runs -format csv {flags}")
    return {row[0]: row[1:] for row in csv.reader(outcome.out.splitlines())}


def test_each_run_equals_the_lone_command_on_one_reading_of_a_pipe(fw2v, corpus):
    line = (
        SWEEP.replace("corpus.txt", "-") + " -threads 1 -sigma2 off,2 -max-vocab 90,none -seeds 2"
    )
    assert run_process(line, input=corpus.read_bytes()).returncode == 0 and len(results()) == 8
    for run in results():
        flags = {k: "off" if v is None and k == "sigma2" else v for k, v in run["settings"].items()}
        typed = " ".join(f"-{name} {value}" for name, value in flags.items() if value is not None)
        fw2v(f"train -train corpus.txt -binary 1 -report report {typed}")
        lone = json.loads(fw2v("eval-analogy vectors.bin -questions questions -format json").out)
        assert all(run[key] == lone[key] for key in ("correct", "answered", "sections"))
        assert run["loss_per_epoch"] == json.loads(Path("report").read_text())["loss_per_epoch"]
    assert "different sets of questions" in fw2v("sweep-report runs").out


def test_only_what_is_missing_is_run(fw2v, trainers, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        add = SweepFolder.add
        patch.setattr(
            SweepFolder, "add", lambda *given: add(*given) or len(results()) < 3 or stop()
        )
        fw2v(f"{SWEEP} -window 2,3 -seeds 2 -threads 1")
    plan = fw2v(f"{SWEEP} -window 2,3 -seeds 2 -plan 1").out.splitlines()
    assert [line.split()[0] for line in plan] == ["done"] * 3 + ["new"]
    assert plan[-1].endswith("-window 3 -seed 2")
    for flags, total in (("2,3 -seeds 2", 4), ("3,2 -seeds 2", 4), ("2,3,4 -seeds 3", 9)):
        outcome = fw2v(f"{SWEEP} -window {flags}")
        assert len(trainers) == len(results()) == total
    assert "Run 5 of 5" in outcome.err and "left." in outcome.err
    assert report(fw2v)["seeds"] == ["3", "3", "3", ""]


@pytest.mark.parametrize(
    ("changed", "flags", "message"),
    [
        ("corpus.txt", "", "their corpus"),
        ("corpus.txt", "-window 2", "their corpus"),
        ("questions", "", "their questions"),
        ("unused", "-restrict 50", "their scoring"),
    ],
)
def test_results_of_another_subject_are_never_reused(fw2v, changed, flags, message):
    fw2v(SWEEP)
    before = results()
    with open(changed, "a") as file:
        file.write("t0w0 t0w1 t1w0 t1w1\n")
    outcome = fw2v(f"{SWEEP} {flags}", status=1)
    assert message in outcome.err and results() == before


def test_a_run_that_diverges_is_recorded_and_the_rest_go_on(fw2v, trainers):
    for _ in range(2):
        fw2v(f"{SWEEP} -alpha 50,0.025 -negative 0,5")
    assert ["error" in run for run in results()] == [True, False] and len(trainers) == 2
    assert report(fw2v)["failed"] == ["0", "1", ""]
    fw2v("sweep-report runs -output figure.png")


def test_two_sweeps_do_not_share_a_folder_at_once(fw2v):
    with SweepFolder("runs").locked():
        assert "Another sweep" in fw2v(SWEEP, status=1).err


@pytest.mark.parametrize(
    "flags",
    [
        "-window 5,0",
        "-window 5,",
        "-seed 1,2 -seeds 2",
        "-negative 0",
        "-seeds 1000 -window 1,2,3,4 -hs 0,1 -cbow 0,1",
    ],
)
def test_a_grid_that_makes_no_sense(fw2v, flags):
    fw2v(f"{SWEEP} {flags}", status=2)
    assert not os.path.exists("runs")


def write_results(scores, name="family"):
    os.makedirs("runs")
    with open("runs/results.jsonl", "w") as file:
        for (window, sigma2), counts in scores.items():
            for seed, correct in enumerate(counts, 1):
                score = {"correct": correct, "answered": 1000}
                flags = {"window": window, "sigma2": sigma2, "seed": seed}
                run = {"format_version": 1, "settings": flags, "seconds": seed, **score}
                print(json.dumps(run | {"sections": [{"name": name, **score}]}), file=file)


def test_means_and_intervals_are_scipy_s(fw2v):
    plain, weighted = [400, 410, 395], [412, 415, 409]
    write_results({(15, 9.0): weighted, (15, None): plain, (5, None): [300] * 3, (5, 9.0): [301]})
    rows = report(fw2v)
    assert rows["sigma2"] == ["off", "9", "off", "9", ""] and rows["window"][1:3] == ["5", "15"]
    assert rows["family"] == rows["total"] == ["300.0", "301.0", "401.7", "412.0", "1000"]
    assert rows["difference"] == ["", "+0.10", "", "+1.03", ""]
    low, high = stats.ttest_rel(weighted, plain).confidence_interval()
    assert [rows["95% from"][3], rows["95% to"][3]] == [f"{low / 10:+.2f}", f"{high / 10:+.2f}"]
    assert rows["95% from"][1] == "" and rows["seconds"][0] == "2.0"
    assert report(fw2v, "-baseline 1")["difference"][2] == "+10.17"
    fw2v("sweep-report runs -output figure.svg -against window")
    assert (
        "window, sigma2" in fw2v("sweep-report runs -output figure.svg -against size", status=2).err
    )


@pytest.mark.parametrize(
    ("layout", "shown"),
    [
        ("csv", "'=1+1|<b>$x_{%\x1b"),
        ("markdown", r"| =1+1\|\<b\>\$x\_{%"),
        ("latex", r"=1+1\textbar{}\textless{}b\textgreater{}\$x\_\{\%"),
        ("table", "=1+1|<b>$x_{%?"),
    ],
)
def test_a_section_s_name_stays_text(fw2v, layout, shown):
    write_results({(5, None): [1]}, name="=1+1|<b>$x_{%\x1b")
    assert f"\n{shown}" in fw2v(f"sweep-report runs -format {layout}").out


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 150))
def test_a_line_cut_anywhere_is_named(kept):
    if not os.path.exists("runs"):
        write_results({(5, None): [1, 2]})
        os.rename("runs/results.jsonl", "whole")
    first, second = Path("whole").read_text().splitlines()
    Path("runs/results.jsonl").write_bytes(f"{first}\r\n{second[:kept]}".encode())
    with pytest.raises(Fw2vError, match="line 2 is damaged"):
        SweepFolder("runs").runs()


def test_a_folder_inside_a_corpus_directory_is_refused(fw2v, corpus):
    os.renames("corpus.txt", "shards/0")
    for folder in ("shards", "shards/runs"):
        outcome = fw2v(f"sweep -train shards -questions questions -dir {folder}", status=2)
        assert "lies in a -train directory" in outcome.err


def test_max_distinct_tells_runs_apart_only_if_it_prunes(fw2v):
    for cap, runs in [("auto", 1), (5000, 1), (100, 2), (110, 3), (100, 3)]:
        fw2v(f"{SWEEP} -threads 1 -max-distinct {cap}")
        assert len(results()) == runs
    assert report(fw2v)["max-distinct"][:3] == ["none", "100", "110"]
