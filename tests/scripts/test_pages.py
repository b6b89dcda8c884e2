"""The manual against the results that are kept beside it, and against itself."""

import re
from pathlib import Path

import pytest
from bench import results
from manual import pages

each_page = pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)


@each_page
def test_a_page_holds_what_the_kept_results_give(page):
    text = page.read_text("utf-8")
    assert pages.fill_tables(text) == text
    assert pages.fill_tables(text.replace("\n<!-- end -->", " 50.00\n<!-- end -->")) == text


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_a_row_that_is_measured_again_takes_the_place_of_the_old(monkeypatch):
    monkeypatch.setenv("RESULTS", "kept")
    monkeypatch.setattr(pages, "RESULTS", Path("kept"))
    results.save_row("times", "first", seconds=9.0, speed=2.0)
    results.save_row("times", "second", seconds=1234.56, speed=13.333)
    results.save_row("times", "first", seconds=3.0, speed=None)
    rows = pages.fill_tables("<!-- make times -->\n<!-- end -->").splitlines()[3:-1]
    assert rows == ["| first | 3.0 |  |", "| second | 1,234.6 | 13.3× |"]
