"""`LineSentence` on paths and open files."""

import bz2
import gzip
import lzma
import tempfile
from pathlib import Path

import pytest

from fw2v.compat import LineSentence

TEXT = "\ufeffa é\r\n\nb c\rd".encode()
SENTENCES = [["a", "é"], ["b", "c"], ["d"]]
PACKERS = {"txt": bytes, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


@pytest.mark.parametrize("kind", PACKERS)
def test_every_stream_of_a_path_is_read_each_time(kind):
    path = Path(f"text.{kind}")
    path.write_bytes(PACKERS[kind](TEXT[:6]) + PACKERS[kind](TEXT[6:]))
    sentences = LineSentence(path)
    assert list(sentences) == list(sentences) == SENTENCES


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz"])
def test_a_damaged_later_stream_is_not_dropped(kind):
    packed = PACKERS[kind](TEXT)
    Path(f"text.{kind}").write_bytes(packed + b"damage" + packed[6:])
    with pytest.raises((OSError, EOFError, lzma.LZMAError)):
        list(LineSentence(f"text.{kind}"))


def test_an_open_file_is_read_from_its_start():
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"a b\nc\n")
        assert list(LineSentence(file)) == [["a", "b"], ["c"]]


def test_a_missing_file_raises_as_in_gensim():
    with pytest.raises(FileNotFoundError):
        list(LineSentence("missing.txt"))
