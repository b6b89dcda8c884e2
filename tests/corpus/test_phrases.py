from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from corpora import run_process, topic_text
from hypothesis import given
from hypothesis import strategies as st

from fw2v.corpus import phrases
from fw2v.settings.files import PhraseFiles
from fw2v.settings.text import PhraseSettings
from fw2v.sources import source as sources
from fw2v.tokens import spool


def joined_in_python(lines, threshold, min_count):
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    for line in lines:
        text, taken = "".join(line[:1]), False
        for a, b in pairwise(line):
            score = (pairs[a, b] - min_count) * words.total() / (words[a] * words[b])
            taken = not taken and score > threshold
            text += ("_" if taken else " ") + b
        yield text + "\n"


lines = st.lists(st.sampled_from(["a", "b", "a_b", "c", "é", "x" * 99]), max_size=12)


@given(
    st.lists(lines, min_size=1, max_size=12).filter(any),
    st.sampled_from([0, 0.317, 1.013, 3.001]),
    st.integers(0, 3),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 30),
)
def test_joins_follow_the_formula_wherever_pieces_end(lines, threshold, min_count, line_end, piece):
    Path("in").write_bytes("".join("  ".join(line) + line_end for line in lines).encode())
    settings = PhraseSettings(threshold=threshold, min_count=min_count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "CHUNK_BYTES", piece)
        patch.setattr(spool, "_PIECE", piece)
        patch.setattr("fw2v.corpus.pairs._PAIRS_AT_ONCE", piece)
        phrases.join_phrases(PhraseFiles(train="in", output="out"), settings)
    assert Path("out").read_bytes().decode() == "".join(
        joined_in_python(lines, threshold, min_count)
    )


def test_a_second_pass_through_a_pipe_finds_longer_phrases():
    text = (topic_text() + "t0w0 new york times t1w0\n" * 20).encode()
    for expected in (b" new_york times ", b" new_york_times "):
        text = run_process("word2phrase -train - -output -", input=text).stdout
        assert text.count(expected) == 20 and text.startswith(topic_text().encode())


def test_no_word_is_ever_lost_to_pruning_or_to_its_encoding(fw2v):
    Path("in").write_bytes(
        b"caf\xe9 " + b" ".join(b"%d" % number for number in range(2000)) + b"\n"
    )
    outcome = fw2v("word2phrase -train in -output out -max-distinct 100", status=1)
    assert "-max-distinct" in outcome.err and not Path("out").exists()
    assert "not valid UTF-8" in fw2v("word2phrase -train in -output out").err
    assert Path("out").read_bytes() == Path("in").read_bytes()


def test_an_empty_corpus_is_an_error(fw2v):
    Path("in").write_text("\n\n")
    assert "is empty" in fw2v("word2phrase -train in -output out", status=1).err
