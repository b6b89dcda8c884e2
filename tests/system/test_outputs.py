import os
import resource
import stat
import threading
from pathlib import Path

import pytest
from corpora import run_process

from fw2v.system import outputs


@pytest.mark.parametrize("flag", ["-output", "-save-vocab", "-save-context", "-report"])
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing/out", "its folder does not exist"),
        ("corpus.txt/out", "Not a directory"),
        (".", "names a folder"),
        ("./corpus.txt", "also an input"),
        ("link", "also an input"),
    ],
)
def test_a_hopeless_output_is_refused_before_reading(fw2v, corpus, flag, path, message):
    os.symlink("corpus.txt", "link")
    before = corpus.read_bytes()
    outcome = fw2v(f"train -train corpus.txt {flag} {path}")
    assert outcome.status == 1 and message in outcome.err and "tokens" not in outcome.err
    assert corpus.read_bytes() == before and sorted(os.listdir()) == ["corpus.txt", "link"]


def test_a_full_disk_leaves_the_earlier_file_intact(trained, corpus):
    earlier = trained("-train corpus.txt")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    line = "train -train corpus.txt -size 400 -output result.txt"
    done = run_process(line, preexec_fn=limit_file_size)
    assert done.returncode == 1 and b"Cannot write result.txt" in done.stderr
    assert Path("result.txt").read_bytes() == earlier
    assert sorted(os.listdir()) == ["corpus.txt", "result.txt"]


def test_links_pipes_and_devices_are_written_through(fw2v, trained, corpus):
    expected = trained("-train corpus.txt")
    line = "train -train corpus.txt -size 16 -iter 2 -threads 1 -output"
    os.symlink("target", "link")
    assert fw2v(line, "link").status == 0
    assert os.path.islink("link") and Path("target").read_bytes() == expected

    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.start()
    assert fw2v(line, "pipe").status == 0
    reader.join()
    assert received == [expected] and stat.S_ISFIFO(os.stat("pipe").st_mode)

    assert run_process(f"{line} /dev/stdout").stdout == expected
    assert fw2v(line, os.devnull).status == 0 and stat.S_ISCHR(os.stat(os.devnull).st_mode)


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
