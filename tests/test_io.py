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
    st.dictionaries(spellings, st.integers(0, 2**62), min_size=1),
    st.sampled_from([b"\n", b"\r\n", b"\r", b" \n\n"]),
    st.sampled_from([b"", BOM]),
)
def test_a_vocabulary_reads_the_same_however_it_is_saved(counts, line_end, mark):
    io.write_vocabulary("vocab", counts.items())
    Path("vocab").write_bytes(mark + Path("vocab").read_bytes().replace(b"\n", line_end))
    assert io.read_vocabulary("vocab") == counts


@pytest.mark.parametrize("line", ["word", "word 1.5", "word -1", "two words 3", "word " + "9" * 30])
def test_a_faulty_vocabulary_line_is_named(line):
    Path("vocab").write_text(f"fine 9\n{line}\n")
    with pytest.raises(Fw2vError, match="vocab, line 2"):
        io.read_vocabulary("vocab")
