import os
from pathlib import Path

import duckdb
import numpy as np
import pytest

GROUP = "-train log -field item -group-by user"


def log_of(*times):
    """One user's items, saved last first."""
    rows = [f'u,{place},"{time}"' for place, time in enumerate(times)]
    Path("log").write_text("\n".join(["user,item,when", *reversed(rows)]))


def test_groups_span_shards_and_keep_the_order_of_the_files(tokenized):
    rng, baskets = np.random.default_rng(0), {}
    os.mkdir("log")
    for shard in "abc":
        rows = rng.integers(900, size=(60_000, 3)).tolist()
        for user, item, time in rows:
            baskets.setdefault(user, []).append((time, f"{item:03}"))
        Path("log", shard).write_text(
            "user,item,when\n" + "".join("{},{:03},{}\n".format(*r) for r in rows)
        )
    assert tokenized(GROUP) == [" ".join(item for _, item in b) for b in baskets.values()]
    ordered = (sorted(basket, key=lambda event: event[0]) for basket in baskets.values())
    assert tokenized(f"{GROUP} -order-by when") == [
        " ".join(item for _, item in b) for b in ordered
    ]


def test_each_value_is_one_token_and_ids_are_text(tokenized):
    Path("log").write_text("user,item\n7,whole milk\n007,NA\n,lost\n7, 007\n007,\nNA,tea\n")
    assert tokenized(GROUP, warned="2 row(s) with nothing") == ["whole_milk 007", "NA", "tea"]


@pytest.mark.parametrize(
    "times",
    [
        ("-10", "-2", "9", "10"),
        ("0.25", "0.5", "9", "1e3"),
        ("18446744073709551614", "18446744073709551615"),
        ("2023-12-31", "2024-1-2 9:05", "2024-01-02 10:00", "2024-10-01"),
        ("2024-01-02T10:00:00+02:00", "2024-01-02T09:00:00Z", "2024-01-02T08:00:00-05:00"),
        ("9:05", "10:00:30"),
        ("31/12/2023", "1/2/2024", "2/2/2024 9:05"),
        ("12/31/99", "2/1/24 11:00 AM", "2/1/24 1:00 PM"),
        ("02.01.2024", "01.02.2024"),
        ("01/01/2024", "01/02/2024"),
        ("Dec 31, 2023", "Feb 1, 2024", "April 1, 2024"),
    ],
)
def test_numbers_and_dates_order_as_such(tokenized, times):
    log_of(*times)
    assert tokenized(f"{GROUP} -order-by when") == [" ".join(map(str, range(len(times))))]


@pytest.mark.parametrize("kind", ["TIMESTAMP_NS", "TIMESTAMPTZ", "DATE"])
def test_the_times_of_parquet(tokenized, kind):
    rows = "VALUES (1, 'b', '2024-01-10'), (1, 'a', '2024-01-09'), (1, 'c', '2025-01-01')"
    duckdb.execute(
        f"COPY (SELECT u AS user, item, t::{kind} AS t FROM ({rows}) v(u, item, t)) "
        "TO 'log' (FORMAT parquet)"
    )
    assert tokenized(f"{GROUP} -order-by t") == ["a b c"]


@pytest.mark.parametrize(
    ("times", "warning"), [(("a", "b"), "ordered as text"), (("5", ""), "come last")]
)
def test_text_and_gaps_are_ordered_with_a_warning(tokenized, times, warning):
    log_of(*times)
    assert tokenized(f"{GROUP} -order-by when", warned=warning) == ["0 1"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (("01/02/2024", "02/01/2024"), "the day or the month first"),
        (("1", "n/a", "3"), "as 'n/a' shows"),
        (("1", "2", "n/a"), "as 'n/a' shows"),
        (("2024-01-01", "soon", "2024-01-03"), "as 'soon' shows"),
        (("1,5", "10,5"), "as '10,5' shows"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused(fw2v, times, message):
    log_of(*times)
    outcome = fw2v(f"tokenize {GROUP} -order-by when")
    assert outcome.status == 1 and message in outcome.err


@pytest.mark.parametrize(
    "flags",
    ["-group-by a", "-field a -order-by b", f"{GROUP} -tokenize words", f"{GROUP} -unit file"],
)
def test_flags_that_make_no_sense_together(fw2v, flags):
    log_of(1)
    assert fw2v(f"tokenize -train log {flags}").status == 2
