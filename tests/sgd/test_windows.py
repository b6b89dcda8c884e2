from concurrent.futures import wait

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fw2v.engine.dispatcher import Dispatcher
from fw2v.engine.schedule import Schedule
from fw2v.sgd.noise import draw_noise, noise_table
from fw2v.sgd.windows import Windows, draw_windows, keep_thresholds
from fw2v.types import LINE_END

COUNTS = np.array([0, 50_000, 9_000, 9_000, 800, 70, 6, 1])


def assert_binomial(observed, trials, chances):
    assert np.all(
        abs(observed - trials * chances) <= 4.5 * np.sqrt(trials * chances * (1 - chances))
    )


def windows_of(ids, keep, window, shrink, own=None):
    windows = Windows.allocate(len(ids))
    own = own or (0, len(ids))
    start, stop = draw_windows(np.array(ids, np.int32), *own, 0, keep, window, shrink, 5, windows)
    return windows, start, stop


@pytest.mark.parametrize("exponent", [0.75, 1, 0, -0.5])
def test_noise_follows_the_counts_to_a_power(exponent):
    draws = np.empty(1_000_000, np.int32)
    draw_noise(noise_table(COUNTS, exponent), 1, 0, draws)
    shares = np.array([0, *COUNTS[1:].astype(float) ** exponent])
    assert_binomial(np.bincount(draws, minlength=8), len(draws), shares / shares.sum())


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=40).filter(any))
def test_the_alias_table_holds_exactly_the_right_shares(counts):
    table = noise_table(np.array(counts), 0.75)
    stays = table[:, 0] / 2**32
    shares = (stays + np.bincount(table[:, 1], 1 - stays, len(counts))) / len(counts)
    weights = np.array(counts, float) ** 0.75
    assert np.allclose(shares, weights / weights.sum(), rtol=0, atol=1e-8)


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
        own = (at, min(at + block_length, len(ids)))
        (words, firsts, lasts), start, stop = windows_of(ids, keep, window, False, own)
        for centre in range(start, stop):
            others = [k for k in range(firsts[centre], lasts[centre] + 1) if k != centre]
            pairs += [(words[centre], words[k]) for k in others]
    assert pairs == expected


@pytest.mark.parametrize("threads", [1, 5])
def test_each_epoch_covers_the_corpus_once_as_the_rate_falls(threads):
    outcomes, schedule = [], Schedule(1003, 10, 3, 0.025, 1)
    with Dispatcher([lambda block: (0.0, 0)] * threads) as dispatcher:
        wait(dispatcher.give(schedule.blocks_from(0), outcomes.append, np.inf))
    blocks = sorted((outcome.block for outcome in outcomes), key=lambda block: -block.first_rate)
    orders = [
        [at for b in blocks if b.epoch == e for at in range(b.start, b.stop)] for e in range(3)
    ]
    assert all(sorted(order) == list(range(1003)) for order in orders)
    assert orders[0] != orders[1] != sorted(orders[1])
    rates = [block.first_rate for block in blocks] + [blocks[-1].last_rate]
    assert np.allclose(rates, np.linspace(0.025, 0.025e-4, 304))
