"""The reader of pickles takes runs of words and of their rows at once."""

import pickle

from hypothesis import given, settings
from hypothesis import strategies as st

from fw2v.formats.allowance import Allowance
from fw2v.formats.pickles import read_pickle

# The first has the bytes that stand between two pickled words.
ODD_WORDS = "\u450c", "", "a\0b", "é" * 127, "x" * 256, "\ud800", "x" * 148, 7


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    count=st.sampled_from([0, 15, 17, 1001, 2500]),
    length=st.sampled_from([0, 40, 200]),
    first_row=st.sampled_from([0, 65_000]),
    odd=st.lists(st.tuples(st.integers(0, 2500), st.sampled_from(ODD_WORDS))),
)
def test_a_vocabulary_is_read_as_python_reads_it(count, length, first_row, odd):
    words = [f"{'w' * length}{row}" for row in range(count)]
    for at, word in odd:
        words.insert(at, word)
    value = [words, {word: first_row + row for row, word in enumerate(words)}, words[::-7]]
    content = pickle.dumps(value, protocol=4)
    assert read_pickle(memoryview(content), Allowance(len(content))) == value
