import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_binomial

from fw2v.sgd.noise import draw_noise, noise_table

COUNTS = np.array([0, 50_000, 9_000, 9_000, 800, 70, 6, 1])


@pytest.mark.parametrize("exponent", [0.75, 1, 0, -0.5])
def test_noise_follows_the_counts_to_a_power(exponent):
    draws = np.empty(1_000_000, np.int32)
    draw_noise(noise_table(COUNTS, exponent), 1, 0, draws)
    probabilities = np.array([0, *COUNTS[1:].astype(float) ** exponent])
    assert_binomial(
        np.bincount(draws, minlength=8), len(draws), probabilities / probabilities.sum()
    )


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=40).filter(any))
def test_the_alias_table_holds_exactly_the_right_probabilities(counts):
    table = noise_table(np.array(counts), 0.75)
    stays = table[:, 0] / 2**32
    probabilities = (stays + np.bincount(table[:, 1], 1 - stays, len(counts))) / len(counts)
    weights = np.array(counts, float) ** 0.75
    assert np.allclose(probabilities, weights / weights.sum(), rtol=0, atol=1e-8)
