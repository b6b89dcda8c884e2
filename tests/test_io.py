from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fw2v import io
from fw2v.errors import Fw2vError

BOM = b"\xef\xbb\xbf"


spellings = st.text(
    st.characters(codec="utf-8", min_codepoint=33, max_codepoint=0xFE00), min_size=1
)


@given(
    st.dictionaries(spellings, st.integers(1, 2**62), min_size=1),
    st.sampled_from([b"\n", b"\r\n", b"\r", b" \n\n"]),
    st.sampled_from([b"", BOM]),
)
def test_a_vocabulary_reads_the_same_however_it_is_saved(counts, line_end, mark):
    io.write_numbered("vocab", list(counts), counts.values())
    Path("vocab").write_bytes(mark + Path("vocab").read_bytes().replace(b"\n", line_end))
    assert io.read_vocabulary("vocab") == counts


@pytest.mark.parametrize("line", ["word", "word 1.5", "word -1", "two words 3", "word " + "9" * 30])
def test_a_faulty_vocabulary_line_is_named(line):
    Path("vocab").write_text(f"fine 9\n{line}\n")
    with pytest.raises(Fw2vError, match="vocab, line 2"):
        io.read_vocabulary("vocab")


@pytest.mark.parametrize(
    "numbers",
    [[0, 1, 2], [3, 1, 2], range(1000, 1030), range(0, 300, 10), [k * 7 % 40 for k in range(30)]],
)
def test_ids_in_place_of_counts_are_refused(numbers):
    Path("vocab").write_text("".join(f"w{n} {n}\n" for n in numbers))
    with pytest.raises(Fw2vError, match="look like ids"):
        io.read_vocabulary("vocab")


@pytest.mark.parametrize("numbers", [[7, 6, 5], [5, 7, 6], range(50, 0, -1), [1, 1, *range(2, 40)]])
def test_counts_in_any_order_are_read(numbers):
    Path("vocab").write_text("".join(f"w{k} {n}\n" for k, n in enumerate(numbers)))
    assert list(io.read_vocabulary("vocab").values()) == list(numbers)


def test_a_vocabulary_without_counts_or_in_another_encoding_is_refused(caplog):
    Path("vocab").write_text("a 0\nb 0\n")
    with pytest.raises(Fw2vError, match="Every count in vocab is 0"):
        io.read_vocabulary("vocab")
    Path("vocab").write_bytes(b"tea 900\ncaf\xe9 1\n")
    with pytest.raises(Fw2vError, match="not valid UTF-8"):
        io.read_vocabulary("vocab")
    Path("vocab").write_bytes(b"tea 9000\ncaf\xe9 1\n")
    assert io.read_vocabulary("vocab") == {"tea": 9000} and "Left out 1" in caplog.text
