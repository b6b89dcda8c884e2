import numpy as np
import pytest

from fw2v.subwords.scheme import Scheme

USUAL = Scheme(minn=3, maxn=6, bucket=10, floret_hashes=0)


def test_sound_tables_pass():
    USUAL.check(rows=10, buckets=None)
    USUAL.check(rows=2, buckets=np.array([0, 9]))
    USUAL.check(rows=0, buckets=np.array([], np.int64))
    Scheme(minn=1, maxn=100, bucket=1, floret_hashes=4).check(rows=1, buckets=None)
    Scheme(minn=3, maxn=0, bucket=0, floret_hashes=0).check(rows=0, buckets=None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"minn": 0}, "minn is 0"),
        ({"minn": 3.0}, "minn is 3.0"),
        ({"maxn": 101}, "maxn is 101"),
        ({"maxn": -1}, "maxn is -1"),
        ({"maxn": True}, "maxn is True"),
        ({"floret_hashes": 5}, "hash count is 5"),
        ({"floret_hashes": -1}, "hash count is -1"),
        ({"bucket": 0}, "buckets is 0"),
        ({"bucket": 2**31}, "buckets is 2147483648"),
        ({"bucket": "10"}, "buckets is '10', and must be a whole number"),
        ({"bucket": 11}, "10 vectors for 11 buckets"),
    ],
)
def test_a_number_out_of_bounds_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        USUAL._replace(**change).check(rows=10, buckets=None)


@pytest.mark.parametrize(
    ("buckets", "cause"),
    [
        ([-1, 3], "bucket -1"),
        ([3, 10], "bucket 10"),
        ([3, 3], "twice"),
        ([4, 3], "out of order"),
        ([3], "2 vectors for 1 buckets"),
    ],
)
def test_stored_buckets_rise_within_the_table(buckets, cause):
    with pytest.raises(ValueError, match=cause):
        USUAL.check(rows=2, buckets=np.array(buckets))


def test_word_ngrams_need_buckets_and_have_a_limit():
    with pytest.raises(ValueError, match="buckets is 0"):
        USUAL._replace(maxn=0, bucket=0).check(rows=0, buckets=None, word_ngrams=2)
    with pytest.raises(ValueError, match="word n-grams is 101"):
        USUAL.check(rows=10, buckets=None, word_ngrams=101)
