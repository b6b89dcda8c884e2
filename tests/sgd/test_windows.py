import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_binomial

from fw2v.sgd.windows import Windows, draw_windows, keep_thresholds
from fw2v.types import LINE_END

COUNTS = np.array([0, 50_000, 9_000, 9_000, 800, 70, 6, 1])


def windows_of(ids, keep, window, shrink, block=None):
    windows = Windows.allocate(len(ids))
    block = block or (0, len(ids))
    start, stop = draw_windows(np.array(ids, np.int32), *block, 0, keep, window, shrink, 5, windows)
    return windows, start, stop


@pytest.mark.parametrize("sample", [1e-2, 1e-4])
def test_subsampling_follows_its_formula(sample):
    ids = np.tile(np.arange(1, 8), 100_000)
    windows, start, stop = windows_of(ids, keep_thresholds(COUNTS, sample), 5, True)
    ratio = sample / (COUNTS[1:] / COUNTS.sum())
    kept = np.bincount(windows.words[start:stop], minlength=8)[1:]
    assert_binomial(kept, 100_000, np.minimum(np.sqrt(ratio) + ratio, 1))


def test_radii_are_uniform_or_fixed():
    ids, keep = [1] * 100_010, keep_thresholds(COUNTS, 0)
    for shrink, chances in ((True, [0, 0.2, 0.2, 0.2, 0.2, 0.2]), (False, [0, 0, 0, 0, 0, 1])):
        windows, *_ = windows_of(ids, keep, 5, shrink)
        centres = np.arange(5, 100_005)
        radii = windows.lasts[centres] - centres
        assert np.array_equal(radii, centres - windows.firsts[centres])
        assert_binomial(np.bincount(radii), len(centres), np.array(chances))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(1, 12), st.integers(1, 9))
def test_blocks_cover_each_pair_of_a_line_once(line_lengths, window, block_length):
    ids, expected = [], []
    for length in line_lengths:
        line = range(len(ids), len(ids) + length)
        expected += [(a, b) for a in line for b in line if 0 < abs(a - b) <= window]
        ids += [*line, LINE_END]
    keep, pairs = keep_thresholds(np.ones(len(ids), int), 0), []
    for at in range(0, len(ids), block_length):
        block = (at, min(at + block_length, len(ids)))
        (words, firsts, lasts, _), start, stop = windows_of(ids, keep, window, False, block)
        for centre in range(start, stop):
            others = [k for k in range(firsts[centre], lasts[centre] + 1) if k != centre]
            pairs += [(words[centre], words[k]) for k in others]
    assert pairs == expected
