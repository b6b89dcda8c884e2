from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fw2v.formats.questions import Section, read_questions

words = st.text("abcÉé\u00a0中#", min_size=1, max_size=4)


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
