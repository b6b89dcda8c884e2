"""Periods, the course of a word through them, and passages."""

import csv
import datetime
import json
import re
from pathlib import Path

import pytest
from corpora import topic_text
from hypothesis import given
from hypothesis import strategies as st

import fw2v as api
from fw2v.comparing import originals, passages
from fw2v.comparing.groups import grouping_of
from fw2v.settings.files import GroupFiles

MODEL = "-size 16 -sample 0 -iter 2 -threads 1 -lowercase 1 -tokenize words"
TABLE = f"drift -train years.csv -field text -by year -cuts 1910,1920,1930 {MODEL}"


def prose(year):
    """From 1920, t0w9 stands for the far commoner t1w0."""
    text = topic_text(150, 14, seed=year)
    text = re.sub(r"t1w0\b", "t0w9", text) if year >= 1920 else text
    return [f"{line.capitalize().replace(' ', ', ', 1)}." for line in text.splitlines()]


@pytest.fixture
def years():
    rows = [(year, " ".join(prose(year))) for year in range(1939, 1899, -1)]
    with open("years.csv", "w", newline="") as stream:
        csv.writer(stream).writerows([("year", "text"), (1905, ""), *rows])
    return [None, None, *rows]


def test_a_word_turns_at_its_cut_and_is_quoted_from_its_rows(fw2v, years):
    found = json.loads(fw2v(f"{TABLE} -format json -passages 2 -plot course.svg").out)
    names = ["before 1910", "1910 to 1920", "1920 to 1930", "from 1930"]
    assert [(own["name"], own["units"]) for own in found["groups"]] == [(x, 10) for x in names]
    word = found["words"][0]
    assert (word["word"], word["turn"]) == ("t0w9", "1920")
    first, second, third, last = word["by_group"]
    assert max(first["high"], second["high"]) < min(third["low"], last["low"])
    assert "turned at 1920" in Path("course.svg").read_text("utf-8")
    for period, usage in enumerate(word["by_group"]):
        assert len({own["source"] for own in usage["passages"]}) == 2
        for own in usage["passages"]:
            year, text = years[int(own["source"].removeprefix("years.csv, row "))]
            assert own["text"] in text and (year - 1900) // 10 == period
            assert re.fullmatch(r"T\dw\d+, .*\.", own["text"]) and "t0w9" in own["text"].lower()
            assert ("t1w" in own["text"]) == (year >= 1920)
    table = fw2v(f"{TABLE} -passages 1 -top 1").out
    assert re.search(
        r"t0w9 .* 1920 .*\n  before 1910: +\d+ uses.* t0w.*\n    > T0.*row \d+]", table
    )


@pytest.mark.parametrize(("unit", "ending"), [("line", "\r\n"), ("paragraph", "\n\n\n")])
def test_passages_name_their_lines_and_change_no_result(fw2v, unit, ending):
    texts = {}
    for name, first in ("before", 1900), ("after", 1920):
        texts[name] = [line for year in range(first, first + 20) for line in prose(year)]
        Path(name).write_bytes(ending.join(texts[name]).encode("utf-8-sig"))
    line = f"drift -before before -after after {MODEL} -unit {unit} -format json"
    plain, quoted = (json.loads(fw2v(f"{line} -passages {n}").out)["words"] for n in (0, 3))
    assert [own["change"] for own in plain] == [own["change"] for own in quoted]
    for usage in (usage for word in quoted for usage in word["by_group"]):
        assert len(usage["passages"]) == 3
        for own in usage["passages"]:
            number = int(own["source"].removeprefix(f"{usage['group']}, {unit} "))
            assert own["text"] == texts[usage["group"]][number - 1]


def test_texts_that_can_be_read_only_once_are_quoted():
    sides = [(x for year in range(y, y + 15) for x in prose(year)) for y in (1900, 1920)]
    found = api.drift(texts=sides, size=16, threads=1, lowercase=True, passages=1, words="t0w9")
    (old,), (new,) = (own.passages for own in found.words[0].by_group)
    assert old.text.startswith("T0w") and new.source.startswith("after, line ")


@given(
    st.lists(
        st.sampled_from(["word ", "é", "x" * 300, ". ", "; ", "。", "\n", "\r\n"]), max_size=400
    )
)
def test_quotations_cover_the_text_wherever_it_is_cut(parts):
    text = "".join(parts)
    with pytest.MonkeyPatch.context() as patch, originals.Originals() as kept:
        kept.append(text.encode())
        whole = originals.Original("name", 0, 0, kept.length)
        found = list(passages._quotations(kept, whole, True))
        patch.setattr(originals, "_PIECE", 97)
        assert found == list(passages._quotations(kept, whole, True))
    assert "".join(own.text for own in found).replace(" ", "") == "".join(text.split())
    assert all(own.text in text.splitlines()[own.line - 1] for own in found)


def periods(values, cuts, **flags):
    grouping = grouping_of(values, GroupFiles(by="when", cuts=cuts, **flags))
    return [list(grouping.starts).index(grouping.group_of[value]) for value in values]


@pytest.mark.parametrize(
    ("values", "cuts", "expected"),
    [
        (["9", "10.0", "-3", "100"], "10,99.5", [0, 1, 0, 2]),
        (["1899-12-31", "1900-01-01", "1950-06-01 10:00"], "1900,1950-06", [0, 1, 2]),
        (["31/12/2019", "01/02/2020", "13/03/2020"], "2020,2020-03-01", [0, 1, 2]),
        (["March 4, 1861", "8 Jan 1790", "Dec 1, 1862"], "1800,1862", [1, 0, 2]),
        (["2019-12", "2020-01", "2020-11"], "2020,2020-06", [0, 1, 2]),
    ],
)
def test_a_cut_starts_a_period_of_numbers_or_dates(values, cuts, expected):
    assert periods(values, cuts) == expected


def test_dates_that_could_be_read_two_ways_are_refused():
    values = ["01/07/2020", "07/01/2020"]
    with pytest.raises(api.Fw2vError, match="-date-order"):
        periods(values, "2020-06")
    assert periods(values, "2020-06", date_order="dmy") == [1, 0]


@given(
    st.lists(
        st.dates(datetime.date(1700, 1, 1), datetime.date(2020, 1, 1)), min_size=1, max_size=9
    ),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%B %d, %Y", "%Y/%m/%d 08:30"]),
)
def test_dates_fall_in_their_periods_however_they_are_written(dates, form):
    dates += [datetime.date(1699, 12, 31), datetime.date(2021, 1, 31)]
    expected = [(date.year >= 1800) + (date >= datetime.date(1900, 7, 2)) for date in dates]
    assert periods([date.strftime(form) for date in dates], "1800,1900-07-02") == expected
