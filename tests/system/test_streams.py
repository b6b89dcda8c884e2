import bz2
import gzip
import lzma
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from corpora import run_process
from systems import open_terminal
from xopen import xopen

from fw2v.errors import Fw2vError
from fw2v.system.streams import read_pieces

FIRST, SECOND = (np.random.default_rng(seed).bytes(30_000) for seed in (0, 1))


def zstd(content):
    with xopen("frame.zst", "wb", threads=0) as stream:
        stream.write(content)
    return Path("frame.zst").read_bytes()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


def unpacked(name, content):
    Path(name).write_bytes(content)
    return b"".join(read_pieces(name))


@pytest.mark.parametrize("length", [100, len(SECOND)])
@pytest.mark.parametrize("kind", PACKERS)
def test_a_later_stream_is_read_or_else_refused(kind, length):
    first, second = map(PACKERS[kind], (FIRST, SECOND[:length]))
    assert unpacked(f"text.{kind}", first + second) == FIRST + SECOND[:length]
    for at in [0] if kind == "zst" else [0, 5, 20, len(second) // 2]:  # ours has no checksum
        with pytest.raises(Fw2vError, match=f"text.{kind}"):
            unpacked(f"text.{kind}", first + second[:at] + b"damage" + second[at + 6 :])


@pytest.mark.parametrize("kind", ["xz", "bz2"])
def test_padding_between_streams(kind):
    padded = b"".join(PACKERS[kind](part) + bytes(8) for part in (FIRST, SECOND))
    assert unpacked("text", padded) == FIRST + SECOND
    for size in 7, 1000, 30_000:
        *whole, last = read_pieces("text", size)
        assert set(map(len, whole)) == {size} and b"".join([*whole, last]) == FIRST + SECOND


def test_the_skippable_frames_of_pzstd():
    frame = zstd(FIRST)
    assert (
        unpacked("text.zst", (struct.pack("<3I", 0x184D2A50, 4, len(frame)) + frame) * 2)
        == FIRST * 2
    )


@pytest.mark.parametrize(
    "line",
    [
        "distance v a",
        "eval-analogy v -questions q -format word2vec",
        "convert v -",
        "distance v title",
    ],
)
def test_no_escape_code_reaches_a_terminal_but_a_pipe_keeps_it(line):
    Path("v").write_text("a 1 0\nb 0 1\nc 1 1\nd 1 2\n\x1b]title\x9b 2 1\n", "utf-8")
    Path("q").write_text(": \x1b]title\x9b\na b c d\n", "utf-8")
    ours, theirs = open_terminal()
    run_process(line, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 9999)
    os.close(ours), os.close(theirs)
    assert b"\x1b" not in shown and b"?]title?" in shown
    assert b"\x1b]title" in run_process("convert v -").stdout
