"""`LineSentence` on paths and open files."""

import bz2
import gzip
import lzma
import tempfile
from pathlib import Path

import pytest
from peer import gensim

from fw2v.compat.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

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


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_text8_is_cut_as_gensim_cuts_it_whatever_its_lines(piece, monkeypatch):
    monkeypatch.setattr("fw2v.compat.sentences._CHARACTERS_AT_ONCE", piece)
    Path("text").write_text("red\ngrün  blue \n" * 9 + "end", "utf-8")
    wanted = list(gensim.models.word2vec.Text8Corpus("text", 5))
    assert list(Text8Corpus("text", 5)) == wanted
    with open("text", "rb") as file:
        assert list(Text8Corpus(file, 5)) == wanted


def test_a_program_may_choose_among_a_folder_s_files():
    Path("texts").mkdir()
    for name in "abc":
        Path("texts", name).write_text(name)
    sentences = PathLineSentences("texts")
    sentences.input_files = sentences.input_files[:0:-1]
    assert list(sentences) == [["c"], ["b"]]
