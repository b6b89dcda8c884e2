import os
import stat
import threading
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process
from systems import WINDOWS, limiting, link, not_on_windows

import fw2v as api
from fw2v.system import outputs, pages


@pytest.mark.parametrize("flag", ["-output", "-save-vocab", "-save-context", "-report"])
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing/out", "its folder does not exist"),
        ("corpus.txt/out", "Cannot write corpus.txt/out"),
        (".", "names a folder"),
        ("./corpus.txt", "also an input"),
        ("link", "also an input"),
    ],
)
def test_a_hopeless_output_is_refused_before_reading(fw2v, corpus, flag, path, message):
    link("corpus.txt", "link")
    before = corpus.read_bytes()
    outcome = fw2v(f"train -train corpus.txt {flag} {path}", status=1)
    assert message in outcome.err and "tokens" not in outcome.err
    assert corpus.read_bytes() == before and sorted(os.listdir()) == ["corpus.txt", "link"]


def test_a_full_disk_leaves_the_earlier_file_intact(trained, corpus):
    earlier = trained("-train corpus.txt")

    line = "train -train corpus.txt -size 400 -output result.txt"
    done = run_process(line, preexec_fn=limiting("FSIZE", 200_000))
    assert done.returncode == 1 and b"Cannot write result.txt" in done.stderr
    assert Path("result.txt").read_bytes() == earlier
    assert sorted(os.listdir()) == ["corpus.txt", "result.txt"]


@not_on_windows("FIFOs, /dev or unprivileged links")
def test_links_pipes_and_devices_are_written_through(fw2v, trained, corpus):
    expected = trained("-train corpus.txt")
    line = "train -train corpus.txt -size 16 -iter 2 -threads 1 -output"
    os.symlink("target", "link")
    fw2v(line, "link")
    assert os.path.islink("link") and Path("target").read_bytes() == expected

    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.start()
    fw2v(line, "pipe")
    reader.join()
    assert received == [expected] and stat.S_ISFIFO(os.stat("pipe").st_mode)

    assert run_process(f"{line} /dev/stdout").stdout == expected


def test_the_null_device_is_written_through(fw2v, corpus):
    fw2v("train -train corpus.txt -size 4 -output", os.devnull)
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)


@pytest.mark.parametrize("copied", [0, 1 << 28])
def test_a_model_that_is_open_can_be_replaced_and_stays_whole(fw2v, corpus, monkeypatch, copied):
    monkeypatch.setattr(pages, "_MOST_COPIED", copied)
    line = "train -train corpus.txt -size 8 -save-model model -seed"
    fw2v(line, 1)
    held = api.load("model")
    before = held.matrix.copy()
    fw2v(line, 2)
    assert np.array_equal(held.matrix, before) != np.array_equal(api.load("model").matrix, before)
    held.save("model", output_format="model")
    assert np.array_equal(api.load("model").matrix, before)


@pytest.mark.skipif(not WINDOWS, reason="only Windows locks a file by opening it")
def test_a_file_that_another_program_holds_is_refused_before_reading(fw2v, corpus):
    with open("held", "wb"):
        outcome = fw2v("train -train corpus.txt -output held", status=1)
    assert "Cannot write held" in outcome.err and "Read" not in outcome.err


@not_on_windows("such permissions")
def test_a_replaced_file_keeps_its_permissions(trained, corpus):
    Path("result.txt").touch(0o600)
    trained("-train corpus.txt")
    assert stat.S_IMODE(os.stat("result.txt").st_mode) == 0o600


def test_what_a_killed_writer_left_is_cleared_and_a_live_one_is_not(trained, corpus):
    outputs._open_beside("result.txt").close()
    assert len(os.listdir()) == 2
    with outputs.open_output("result.txt") as live:
        live.write(b"still being written")
        live.flush()
        trained("-train corpus.txt")
    assert sorted(os.listdir()) == ["corpus.txt", "result.txt"]
    assert Path("result.txt").read_bytes() == b"still being written"
