import os
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from corpora import COMMAND, run_process
from data.sample_data import datapath
from peer import KeyedVectors
from systems import open_terminal

from fw2v.formats import word2vec
from fw2v.io import write_vectors
from fw2v.system import machine

MODEL = datapath("euclidean_vectors.bin")


def listed(printed):
    rows = [line.split("\t\t") for line in printed.splitlines() if "\t" in line]
    return [(word.strip(), pytest.approx(float(cosine), abs=2e-6)) for word, cosine in rows]


@pytest.fixture(scope="module")
def theirs():
    return KeyedVectors.load_word2vec_format(MODEL, binary=True)


def test_answers_equal_gensims(fw2v, theirs):
    assert listed(fw2v("distance", MODEL, "war").out) == theirs.most_similar("war", topn=40)
    expected = theirs.most_similar(["war", "city"], topn=3)
    assert listed(fw2v("distance -top 3", MODEL, "war", "city").out) == expected
    expected = theirs.most_similar(["his", "she"], ["he"], topn=40)
    assert listed(fw2v("word-analogy", MODEL, "he", "his", "she").out) == expected


def test_an_unknown_word_gets_the_nearest_spellings(fw2v):
    for typed in ("goverment", "GOVERNMENT"):
        outcome = fw2v("distance", MODEL, typed, status=1)
        assert "spellings: government" in outcome.err and not outcome.out


def test_a_pipe_is_answered_line_by_line_until_exit(theirs):
    queries = b"\xef\xbb\xbfhe his she\r\n\nhe his\nhe his zzzz\n she\ther he\nEXIT\nhe his she"
    done = run_process(f"word-analogy {MODEL} -top 1", input=queries)
    expected = theirs.most_similar(["his", "she"], ["he"], 1) + theirs.most_similar(
        ["her", "he"], ["she"], 1
    )
    assert done.returncode == 0 and listed(done.stdout.decode()) == expected
    assert b"three words" in done.stderr and b"zzzz is not" in done.stderr


def test_a_prompt_has_history():
    keyboard, terminal = open_terminal()
    env = {**os.environ, "TERM": "xterm", "INPUTRC": os.devnull}
    process = subprocess.Popen(
        [*COMMAND, "distance", MODEL], stdin=terminal, stdout=terminal, env=env
    )
    shown = b""
    for prompts, keys in enumerate((b"war\n", b"\x1b[A\n", b"\x04"), 1):
        while shown.count(b"EXIT to break") < prompts:
            shown += os.read(keyboard, 1 << 16)
        os.write(keyboard, keys)
    assert process.wait(60) == 0 and shown.count(b"Word: war") == 2


def test_words_are_utf8_in_any_locale_and_no_score_is_nan():
    Path("model").write_text("école 1 0\nzero 0 0\nbad nan 1\n中文 1 1\n", "utf-8")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = run_process("distance model école", env).stdout.decode()
    assert listed(printed) == [("中文", 0.5**0.5)]
    assert b"nan" not in run_process("distance model zero bad").stdout


@pytest.mark.parametrize("line", ["distance big w1", "eval-analogy big -questions questions"])
@pytest.mark.parametrize("binary", [0, 1])
def test_no_second_copy_of_the_matrix_is_made(fw2v, monkeypatch, line, binary):
    monkeypatch.setattr(word2vec, "_PIECE_BYTES", 1 << 17)
    monkeypatch.setattr(word2vec, "_MAX_ROW_BYTES", 1 << 17)
    monkeypatch.setattr(word2vec, "_MIN_KERNEL_BYTES", 0)
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    matrix = np.random.default_rng(0).normal(size=(4000, 1000)).astype(np.float32)
    write_vectors("big", [f"w{row}" for row in range(4000)], matrix, binary)
    Path("questions").write_text("w1 w2 w3 w4")
    fw2v(line)
    tracemalloc.start()
    fw2v(line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.nbytes < peak < 1.4 * matrix.nbytes


def test_compute_accuracy_is_eval_analogy_with_c_s_defaults(fw2v):
    questions = ["-questions", datapath("questions-words.txt")]
    for cut in ([], ["1000"]):
        flags = f"-protocol word2vec -format word2vec -restrict {cut[0] if cut else 0}"
        expected = fw2v(f"eval-analogy {flags}", MODEL, *questions)
        assert fw2v("compute-accuracy", MODEL, *cut, *questions) == expected
