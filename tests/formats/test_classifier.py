"""A classifier whose stored numbers do not fit is refused as it is opened."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fw2v as api

SAMPLE = Path(__file__).parents[1] / "released" / "classifier-2"


def rewrite(member, change, sample=SAMPLE):
    """Copy the sample to `model` with one member changed, under valid checksums."""
    with zipfile.ZipFile(sample) as old, zipfile.ZipFile("model", "w") as new:
        for name in old.namelist():
            if name != "checksums.json":  # Without it, those of the zip serve.
                new.writestr(name, change(old.read(name)) if name == member else old.read(name))


def assert_refused(cause):
    with pytest.raises(api.Fw2vError, match=f"damaged.*{cause}"):
        api.load("model")


def test_an_unchanged_copy_opens():
    rewrite("record.json", bytes)
    assert api.load("model").labels == api.load(SAMPLE).labels


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("floret_hashes", 10**7, "hash count"),
        ("floret_hashes", 1, "hash count"),
        ("minn", 0, "minn"),
        ("maxn", 2.0, "maxn"),
        ("bucket", 0, "number of buckets"),
        ("bucket", 2**32, "number of buckets"),
        ("bucket", 7, "name bucket"),
        ("word_ngrams", 10**9, "word n-grams"),
        ("rare_buckets", -1, "rare words"),
        ("rare_buckets", 2**31 - 1, "rare words"),
        ("rare_buckets", 0, "name bucket"),
        ("labels", ["a", "b"], "labels differ"),
        ("labels", "abc", "labels are not"),
        ("labels", ["a", "b", "\ud800"], "labels are not"),
        ("prefix", 3, "prefix"),
        ("loss", "other", "loss"),
        ("examples", 0, "examples"),
        ("mean_scale", "1", "scale"),
        ("link", [0, float("nan")], "calibration"),
        ("link", [0, 1.5], "ceiling"),
        ("link", [0, 1, -2], "reorder"),
        ("spellings", "6100", "spellings"),
    ],
)
def test_a_misfit_in_the_record_is_named(name, value, cause):
    def change(content):
        record = json.loads(content)
        scheme = record["classifier"]["scheme"]
        (scheme if name in scheme else record["classifier"])[name] = value
        return json.dumps(record)

    rewrite("record.json", change)
    assert_refused(cause)


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("buckets.i64", lambda values: values[::-1], "out of order"),
        ("buckets.i64", lambda values: values + 2**32, "name bucket"),
        ("buckets.i64", lambda values: values[1:], "vectors for"),
        ("label_counts.i64", lambda values: 0 * values, "counts of labels"),
        ("counts.i64", lambda values: values[1:], "counts"),
        ("squares.f32", lambda values: -values, "weights"),
    ],
)
def test_a_misfit_in_an_array_is_named(member, change, cause):
    dtype = "<i8" if member.endswith("i64") else "<f4"
    rewrite(member, lambda content: change(np.frombuffer(content, dtype)).tobytes())
    assert_refused(cause)


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("inputs_positions.i64", lambda values: values[::-1], "out of order"),
        ("inputs_positions.i64", lambda values: values - 100, "outside"),
        ("inputs_positions.i64", lambda values: values[1:], "differ in number"),
        ("labels_positions.i64", lambda values: values + 1, "outside"),
        ("label_counts.i64", lambda values: np.tile(values, 1000), "number of labels"),
        ("buckets.i64", lambda values: values[1:], "outside"),
    ],
)
def test_a_misfit_in_a_pruned_classifier_is_named(member, change, cause):
    rewrite(
        member,
        lambda content: change(np.frombuffer(content, "<i8")).tobytes(),
        sample=SAMPLE.with_name("classifier-2-pruned"),
    )
    assert_refused(cause)
