import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fw2v.formats.decimals import format_rows, parse_rows


@given(arrays(np.float32, (3, 5), elements=st.floats(width=32) | st.floats(-2, 2, width=32)))
def test_decimals_are_those_of_printf(rows):
    assert format_rows(rows) == [b"%f " * 5 % tuple(row) + b"\n" for row in rows.tolist()]


@given(
    st.floats(2.0**-100, 2.0**100, width=32), st.sampled_from(["%f", "-%r", "%e", "%.3G", "-%.25f"])
)
def test_the_kernel_reads_numbers_as_python_does(number, style):
    words, rows = parse_rows(f"word {style % number}\t1 \r\n".encode(), 2)
    assert words == [b"word"] and rows.tolist() == [[np.float32(float(style % number)), 1]]


@settings(max_examples=300)
@given(st.text("01.-+eE x", max_size=7))
def test_the_kernel_accepts_only_what_python_does(text):
    if parsed := parse_rows(f"word {text}\n".encode(), 1):
        with np.errstate(over="ignore"):
            assert parsed[1][0, 0] == np.float32(float(text))
