import json
import os
import signal
import zipfile
from pathlib import Path

import pytest
from checks.kill_test import survive_kills
from corpora import run_process, start_process, topic_purity, topic_text
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from systems import WINDOWS, limiting

from fw2v.engine.checkpoint import Checkpoint
from fw2v.errors import Fw2vError
from fw2v.runs.kinds import load_model

RUN = "train -train corpus.txt -size 20 -iter 2 -sample 0 -checkpoint run -report report"


def results():
    return Path("vectors.txt").read_bytes(), json.loads(Path("report").read_text())[
        "loss_per_epoch"
    ]


@pytest.mark.parametrize("flags", ["-sigma2 9", "-share-negatives 0", "-init earlier"])
def test_any_number_of_stops_ends_in_the_same_bytes(fw2v, stopped, corpus, flags):
    fw2v("train -train corpus.txt -size 20 -max-vocab 50 -output earlier")
    line = f"{RUN} -threads 1 -resume 1 {flags}"
    fw2v(line.replace("-checkpoint run", "").replace("-resume 1", ""))
    unbroken = results()
    os.remove("vectors.txt")
    assert [stopped(line, count) for count in (1, 30, 34, 9)] == [1, 31, 65, 74]
    assert not Path("vectors.txt").exists()
    for _ in range(2):  # the second finds the run finished
        outcome = fw2v(line)
        assert "Resuming" in outcome.err and results() == unbroken


def test_kills_at_random_moments(corpus, tmp_path):
    (tmp_path / "kills").mkdir()
    flags = ["-train", str(corpus), "-size", "3000", "-iter", "8"]
    assert survive_kills(flags, tmp_path / "kills", kills=1, seed=0)["runs"] == 1


def test_no_block_is_lost_on_other_threads_and_another_cpu(fw2v, stopped, corpus):
    fw2v(f"{RUN} -threads 1")
    unbroken = Checkpoint("run").record["progress"]
    assert 10 <= stopped(f"{RUN} -threads 4", 10) < unbroken["step"]
    assert run_process(f"{RUN} -threads 3 -resume 1", {"FW2V_LANES": "4"}).returncode == 0
    assert Checkpoint("run").record["progress"]["predictions"] == unbroken["predictions"]
    assert topic_purity(load_model("vectors.txt")) == 1
    assert zipfile.ZipFile("run").getinfo("inputs.f32").file_size == 121 * 20 * 4


def test_a_signal_between_checkpoints_writes_one(fw2v, corpus, monkeypatch):
    from fw2v.commands import train

    def interrupt(progress):
        if progress.phase == "Training" and progress.words:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(train, "show_progress", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fw2v(f"{RUN} -iter 10000")
    record = Checkpoint("run").record
    assert record["progress"]["step"] > 0 and not record["finished"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "-resume 1 -size 30 -sigma2 4",
            "-sigma2 was off and is now 4; -size was 20 and is now 30",
        ),
        ("-resume 1 -train more.txt", "the corpus or its vocabulary differs"),
        ("-resume 1 -init earlier", "-init differ"),
        ("", "unfinished run. Add -resume 1"),
    ],
)
def test_another_run_does_not_touch_the_checkpoint(fw2v, stopped, corpus, flags, message):
    Path("more.txt").write_text("t0w0 t0w1\n")
    Path("earlier").write_text("word" + " 0.5" * 20)
    stopped(RUN, 3)
    before = Path("run").read_bytes()
    outcome = fw2v(f"{RUN} {flags}", status=1)
    assert message in outcome.err and Path("run").read_bytes() == before


def test_the_same_words_in_another_order_are_another_corpus(fw2v, stopped, corpus):
    stopped(RUN, 3)
    corpus.write_text("".join(reversed(topic_text().splitlines(keepends=True))))
    assert "the corpus or its vocabulary differs" in fw2v(f"{RUN} -resume 1", status=1).err


@pytest.mark.parametrize("resume", [0, 1])
def test_a_damaged_checkpoint_is_refused_by_name_and_kept(fw2v, corpus, resume):
    fw2v(RUN)
    whole = Path("run").read_bytes()
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for content in (whole[:-30], flipped, b"notes of my own", *[b""] * resume):
        Path("run").write_bytes(content)
        outcome = fw2v(f"{RUN} -resume {resume}", status=1)
        assert "run is damaged" in outcome.err
        assert Path("run").read_bytes() == content


@pytest.fixture
def tiny_checkpoint(fw2v, corpus):
    fw2v(f"{RUN} -size 1 -max-vocab 3")
    return Path("run").read_bytes(), Checkpoint("run")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tiny_checkpoint, place, change):
    content, original = bytearray(tiny_checkpoint[0]), tiny_checkpoint[1]
    content[int(place * len(content))] ^= change
    Path("run").write_bytes(content)
    try:
        read = Checkpoint("run")
    except Fw2vError as refusal:
        assert "run is damaged" in str(refusal)
    else:
        assert (read.record, read.words) == (original.record, original.words)


def test_a_later_format_asks_for_an_upgrade(fw2v, corpus):
    with zipfile.ZipFile("run", "w") as archive:
        archive.writestr("record.json", '{"format": "fw2v checkpoint", "format_version": 99}')
    assert "Upgrade fw2v" in fw2v(f"{RUN} -resume 1", status=1).err


@pytest.mark.parametrize(
    "flags", ["-resume 1", "-freeze 1", "-checkpoint -", f"-checkpoint {os.devnull}"]
)
def test_flags_that_cannot_work_are_usage_errors(fw2v, corpus, flags):
    fw2v(f"train -train corpus.txt {flags}", status=2)


def test_the_vectors_are_written_though_the_last_checkpoint_does_not_fit(fw2v, corpus):
    line = "train -train corpus.txt -size 200 -iter 1 -threads 1 -binary 1"
    fw2v(f"{line} -output expected")
    done = run_process(f"{line} -checkpoint run", preexec_fn=limiting("FSIZE", 150_000))
    assert done.returncode == 1 and b"The last checkpoint was not written" in done.stderr
    assert Path("vectors.bin").read_bytes() == Path("expected").read_bytes()
    assert sorted(os.listdir()) == ["corpus.txt", "expected", "vectors.bin"]


def test_two_live_runs_cannot_share_a_checkpoint(fw2v, corpus):
    first = start_process(f"{RUN} -iter 1000000", b"Read")
    if not WINDOWS:
        os.symlink("run", "alias")
    try:
        second = fw2v(f"{RUN} -checkpoint {'RUN' if WINDOWS else 'alias'}", status=1)
    finally:
        first.kill()
        first.communicate()
    assert "Another run is using the checkpoint" in second.err
    fw2v(RUN)
