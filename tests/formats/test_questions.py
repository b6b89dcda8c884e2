from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fw2v.errors import Fw2vError
from fw2v.formats.questions import Section, read_questions

words = st.text("abcÉé\u00a0中#", min_size=1, max_size=4).filter("#".__ne__)


questions = st.lists(st.lists(words, min_size=4, max_size=4), min_size=1, max_size=4)


@given(
    st.lists(st.builds(Section, words, questions), min_size=1, max_size=3),
    st.sampled_from([" ", "\t", " \t "]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_questions_read_the_same_however_they_are_saved(sections, space, line_end, encoding):
    lines = [space.join(line) for name, fours in sections for line in [[":", name], *fours]]
    Path("questions.txt").write_bytes(line_end.join(lines).encode(encoding))
    assert read_questions("questions.txt") == sections


@pytest.mark.parametrize(
    "above", ["Copyright 2013 Google Inc", "# a b c", "word1 word2 word3 word4"]
)
def test_a_line_of_four_words_that_is_no_question_is_skipped(above, caplog):
    Path("questions.txt").write_text(f"{above}\n: trees\noak elm fir ash\n")
    assert read_questions("questions.txt") == [Section("trees", [["oak", "elm", "fir", "ash"]])]
    assert "line 1\n" in caplog.text


def test_a_file_without_questions_shows_a_line():
    Path("questions.txt").write_text("oak,elm,fir,ash\n")
    with pytest.raises(Fw2vError, match="unlike 'oak,elm,fir,ash'"):
        read_questions("questions.txt")
