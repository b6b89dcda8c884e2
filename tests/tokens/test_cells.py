import csv

import pytest

from fw2v.tokens.cells import split_line, split_rows


def test_a_row_knows_the_lines_that_it_covers():
    lines = ["a, b \n", "\n", '"c\n', 'd","e,""f"""\n']
    assert list(split_rows(lines, ",")) == [
        (["a", "b"], 1, 1),
        ([], 2, 2),
        (["c\nd", 'e,"f"'], 3, 4),
    ]


def test_a_delimiter_may_be_longer_than_one_character():
    assert list(split_rows(["1::a: b::c"], "::")) == [(["1", "a: b", "c"], 1, 1)]


def test_the_rows_end_before_a_huge_cell():
    lines = ["a,b", "c" * (csv.field_size_limit() + 1), "d,e"]
    assert [row.cells for row in split_rows(lines, ",")] == [["a", "b"]]


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ('"a,b", c\t,', ["a,b", "c", ""]),
        ('"a, b,c', ['"a', "b", "c"]),
        ('"a"b,c', ['"a"b', "c"]),
        ("\xa0a,b", ["\xa0a", "b"]),
    ],
)
def test_a_lone_line_keeps_the_quotation_marks_that_enclose_no_cell(line, cells):
    assert split_line(line, ",") == cells
