from pathlib import Path

import numpy as np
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
    ("name", "binary", "warned"),
    [
        *[(name, False, True) for name in ("v.bin", "v.BIN.gz", "v.npy", "v.csv")],
        *[(name, True, True) for name in ("v.txt", "v.kv")],
        *[(name, False, False) for name in ("v", "v.txt.xz", "v.vec", "v.300d")],
        ("v.bin", True, False),
    ],
)
def test_a_name_never_changes_the_format_but_may_get_a_warning(name, binary, warned, caplog):
    io.write_vectors(name, ["a"], np.array([[1, 2]], np.float32), binary)
    assert io.read_vectors(name, "binary" if binary else "text")[1].tolist() == [[1, 2]]
    assert ("despite its name" in caplog.text) == warned


def test_numbers_that_are_not_counts_are_pointed_out(caplog):
    Path("vocab").write_text("a 0\nb 0\n")
    with pytest.raises(Fw2vError, match="Every count in vocab is 0"):
        io.read_vocabulary("vocab")
    Path("vocab").write_text("a 7\nb 6\nc 5\n")
    assert io.read_vocabulary("vocab") and not caplog.text
    Path("vocab").write_text("a 0\nb 1\nc 2\n")
    assert io.read_vocabulary("vocab") and "look like ids" in caplog.text
