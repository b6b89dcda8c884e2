"""Tags in every form in which they come: lists, columns of 0 and 1, and matrices."""

import csv
import json
from pathlib import Path

import duckdb
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import fw2v as api
from fw2v.sources import label_cells
from fw2v.sources.label_cells import as_written_list

NAMES = ["food", "music", "rain"]
MATRIX = (np.random.default_rng(0).random((300, 3)) < 0.25).astype(int)
TAGS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in MATRIX]
TEXTS = [" ".join([f"w{n % 7}", *(f"{tag}y" for tag in tags)]) for n, tags in enumerate(TAGS)]


def learned(*examples, **flags):
    return api.supervised(*examples, threads=1, strict=True, **flags).classify(TEXTS, top=0)


def write_csv(header, cells):
    with open("t.csv", "w", newline="") as table:
        rows = ([text, *row] for text, row in zip(TEXTS, cells, strict=True))
        csv.writer(table).writerows([["text", *header], *rows])


def write_lists(tags=TAGS):
    rows = ({"text": text, "tags": own} for text, own in zip(TEXTS, tags, strict=True))
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def clean():
    return learned(texts=TEXTS, labels=TAGS)


def test_a_text_with_no_tag_is_an_example_against_every_tag(clean):
    assert TAGS.count([]) > 100
    assert [sorted(tag for tag, p in ranking if p > 0.5) for ranking in clean] == TAGS


def test_one_tag_is_enough_beside_texts_without_it():
    tags = [own[:1] if own[:1] == ["food"] else [] for own in TAGS]
    found = api.supervised(texts=TEXTS, labels=tags).classify(TEXTS, top=0, threshold=0.5)
    assert [[tag for tag, _ in ranking] for ranking in found] == tags


def test_lists_in_any_table_train_the_same(clean):
    write_lists()
    duckdb.sql("COPY (FROM 't.jsonl') TO 't.parquet'")
    for table in "t.jsonl", "t.parquet":
        assert learned(table, field="text", label_field="tags") == clean
    for written in str, json.dumps, lambda tags: str(np.array(tags)):
        write_csv(["tags"], ([written(tags)] for tags in TAGS))
        assert learned("t.csv", field="text", label_field="tags") == clean


@pytest.mark.parametrize(
    "marks", [("0", "1"), ("0.0", "1E+00"), ("FALSE", "TRUE"), ("no", "Yes"), ("", "x"), ("", "1")]
)
def test_so_do_columns_of_marks(clean, marks):
    write_csv(NAMES, np.array(marks)[MATRIX])
    assert learned("t.csv", field="text", label_field=NAMES) == clean


class Frame:
    columns = NAMES

    def to_numpy(self):
        return MATRIX.astype(np.float32)


def test_so_do_matrices(clean):
    assert learned(texts=TEXTS, labels=Frame()) == clean
    by_name = (dict(zip(NAMES, row, strict=True)) for row in MATRIX)
    assert learned(texts=TEXTS, labels=by_name) == clean
    by_place = [[(str(NAMES.index(tag)), p) for tag, p in ranking] for ranking in clean]
    sparse = scipy.sparse.coo_matrix(MATRIX)
    for matrix in MATRIX, MATRIX > 0, MATRIX.tolist(), sparse, sparse.todense():
        assert learned(texts=TEXTS, labels=matrix) == by_place


def test_numbered_labels_are_no_marks():
    write_csv(["first", "second"], ((n % 5, n % 2) for n in range(300)))
    classifier = api.supervised("t.csv", field="text", label_field=["first", "second"])
    assert sorted(classifier.labels) == list("01234")
    assert sorted(api.supervised("t.csv", field="text", label_field="second").labels) == ["0", "1"]
    for labels in [[0], [1], [0, 1]] * 100, MATRIX[:, :1]:
        assert sorted(api.supervised(texts=TEXTS, labels=labels).labels) == ["0", "1"]


def test_a_column_of_marks_may_stand_beside_one_of_labels():
    write_csv(["topic", "urgent"], (("ab"[n % 2], int(n % 3 == 0)) for n in range(300)))
    classifier = api.supervised("t.csv", field="text", label_field=["topic", "urgent"])
    assert classifier.labels == ["a", "b", "urgent"]


@pytest.mark.parametrize("rows_judged", [50, 1000])
def test_a_stray_value_among_marks_is_refused_with_its_row(monkeypatch, rows_judged):
    monkeypatch.setattr(label_cells, "_ROWS_JUDGED", rows_judged)
    matrix = MATRIX.copy()
    matrix[199, 1] = 2
    write_csv(NAMES, matrix)
    with pytest.raises(api.Fw2vError, match=r"'music'.* row 200 has '2'"):
        api.supervised("t.csv", field="text", label_field=NAMES)
    with pytest.raises(api.Fw2vError, match="row 200 has '2'"):
        api.supervised(texts=TEXTS, labels=matrix)


@pytest.mark.parametrize("other", [-1, 0.25])
def test_so_are_columns_of_scores(other):
    write_csv(NAMES, np.where(MATRIX, 1, other))
    with pytest.raises(api.Fw2vError, match=f"has '{other}'"):
        api.supervised("t.csv", field="text", label_field=NAMES)


def test_a_missing_cell_is_skipped_and_an_empty_list_is_tested(fw2v):
    write_lists([None] * 9 + TAGS[9:])
    line = "supervised -train t.jsonl -field text -label-field tags -save-model model"
    assert "text(s) with no tag" in fw2v(f"{line} -loss softmax").err
    assert "Skipped 9 row(s)" in fw2v(f"{line} -valid t.jsonl").err
    scores = json.loads(fw2v("test model -input t.jsonl -format json").out)
    assert scores["examples"] == 291
    assert scores["precision"] == pytest.approx(np.mean([bool(tags) for tags in TAGS[9:]]))
    write_lists([tags[:1] if n < 99 else None for n, tags in enumerate(TAGS)])
    assert "an empty list, []" in fw2v(line, status=1).err


@given(st.lists(st.text("ab ,[]é", max_size=4) | st.integers(-9, 99), max_size=4))
def test_a_written_list_gives_its_items(items):
    for written in str(items), json.dumps(items, ensure_ascii=False):
        assert as_written_list(written) == list(map(str, items))


@pytest.mark.parametrize("cell", ["[other]", "[1, 2)", "[a, b]", "['a'] b", "[1.5]"])
def test_any_other_cell_is_one_label(cell):
    assert as_written_list(cell) == cell
