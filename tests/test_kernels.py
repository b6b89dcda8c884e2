import os
import subprocess
import sys

import numpy as np
import pytest
import reference

from fw2v import simd
from fw2v.kernels import Workspace, train_windows
from fw2v.model import build_model
from fw2v.sampling import LINE_END, Windows, draw_noise, draw_windows, keep_thresholds
from fw2v.settings import TrainSettings

# So few words that contexts and noise repeat within every batch.
COUNTS = np.array([0, 40, 20, 10, 5, 5, 3, 2, 1])
KEY = 7


class Experiment:
    """A model with random vectors, and the windows of some text."""

    def __init__(self, ids, scale=1.0, **settings):
        self.settings = settings = TrainSettings(**settings)
        self.model = build_model(COUNTS, settings)
        self.syn0 = self.model.inputs[:, : settings.size]
        self.syn1 = self.model.outputs[:, : settings.size]
        for seed, matrix in enumerate((self.syn0, self.syn1)):
            spread = scale / settings.size**0.25
            matrix[:] = np.random.default_rng(seed).normal(0, spread, matrix.shape)
        self.windows = Windows.allocate(len(ids))
        keep, ids = keep_thresholds(COUNTS, 0), np.array(ids, np.int32)
        _, self.centres = draw_windows(
            ids, 0, len(ids), 0, keep, settings.window, settings.shrink_window, KEY, self.windows
        )
        self.stream = np.empty(200_000, np.int32)
        draw_noise(self.model.noise.table, KEY, 0, self.stream)

    def copies(self):
        return self.syn0.astype(float), self.syn1.astype(float)

    def listed_windows(self, first_rate, last_rate):
        words, firsts, lasts = self.windows
        rates = np.linspace(first_rate, last_rate, self.centres, endpoint=False)
        for at, rate in enumerate(rates):
            others = np.array([k for k in range(firsts[at], lasts[at] + 1) if k != at])
            yield words[at], words[others], abs(others - at), rate

    def train(self, first_rate, last_rate, start=0, stop=None):
        workspace, stop = Workspace.allocate(self.model), stop or self.centres
        return train_windows(
            self.model, workspace, self.windows, start, stop, first_rate, last_rate, KEY
        )


def random_text(lengths):
    rng = np.random.default_rng(0)
    return [word for length in lengths for word in (*rng.integers(1, 9, length), LINE_END)]


def assert_matches_reference(experiment, rate=0.01):
    settings, (syn0, syn1) = experiment.settings, experiment.copies()
    order = reference.batched if settings.share_negatives else reference.pair_by_pair
    windows = list(experiment.listed_windows(rate, rate / 2))
    expected_loss = order(syn0, syn1, windows, experiment.stream, settings)
    assert abs(syn0 - experiment.syn0).max() > 1e-3
    loss, pairs = experiment.train(rate, rate / 2)
    assert np.allclose(experiment.syn0, syn0, rtol=0, atol=2e-5)
    assert np.allclose(experiment.syn1, syn1, rtol=0, atol=2e-5)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert pairs == sum(len(contexts) for _, contexts, _, _ in windows)
    assert not experiment.model.inputs[:, settings.size :].any()
    assert not experiment.model.outputs[:, settings.size :].any()


@pytest.mark.parametrize("share", [1, 0])
@pytest.mark.parametrize("size", [1, 16, 50, 301])
@pytest.mark.parametrize("negative", [1, 5, 6, 11, 25])
def test_any_size_and_any_number_of_negatives(share, size, negative):
    settings = {"size": size, "negative": negative, "share_negatives": share, "sigma2": 10}
    assert_matches_reference(Experiment(random_text([2, 14, 1, 7]), **settings))


@pytest.mark.parametrize("share", [1, 0])
@pytest.mark.parametrize("fuzzy", [{}, {"sigma2": 50}, {"sigma2": 50, "fuzzy_update": "both"}])
@pytest.mark.parametrize("shrink", [1, 0])
def test_wide_windows_and_each_weighting(share, fuzzy, shrink):
    settings = {"size": 20, "window": 40, "shrink_window": shrink, "share_negatives": share}
    assert_matches_reference(Experiment(random_text([75]), **settings, **fuzzy), rate=0.002)


def test_a_block_longer_than_one_stretch_of_noise():
    assert_matches_reference(Experiment(random_text([3000]), size=8, window=2), rate=0.002)


def numerical_gradient(loss, matrix):
    gradient = np.zeros_like(matrix)
    for index in np.ndindex(matrix.shape):
        for step in (1e-5, -1e-5):
            matrix[index] += step
            gradient[index] += loss() / (2 * step)
            matrix[index] -= step
    return gradient


def test_the_unweighted_step_is_the_gradient_of_the_loss():
    experiment = Experiment([1, 2, 3, 2, 4], size=7, window=2, shrink_window=0)
    syn0, syn1 = experiment.copies()
    noise = [word for word in experiment.stream[::5][:5] if word != 3]

    def loss():
        x = syn0[[1, 2, 2, 4]]
        likely = np.log(reference.sigmoid(x @ syn1[3])).sum()
        return -likely - np.log(reference.sigmoid(-x @ syn1[noise].T)).sum()

    reported, _ = experiment.train(1.0, 1.0, start=2, stop=3)
    assert reported == pytest.approx(loss(), rel=1e-5)
    assert np.allclose(syn0 - experiment.syn0, numerical_gradient(loss, syn0), atol=1e-4)
    assert np.allclose(syn1 - experiment.syn1, numerical_gradient(loss, syn1), atol=1e-4)


def test_saturated_scores_give_whole_errors_and_a_finite_loss():
    experiment = Experiment(random_text([30]), scale=30, size=10)
    syn0, syn1 = experiment.copies()
    windows = experiment.listed_windows(1e-5, 1e-5)
    with np.errstate(over="ignore"):
        reference.batched(syn0, syn1, windows, experiment.stream, experiment.settings)
    loss, pairs = experiment.train(1e-5, 1e-5)
    assert 10 * pairs < loss < np.inf
    assert np.allclose(experiment.syn0, syn0, rtol=0, atol=2e-4)


@pytest.mark.skipif("FW2V_LANES" in os.environ, reason="this is the run at another width")
@pytest.mark.parametrize("lanes", sorted({4, 8, 16} - {simd.LANES}))
def test_the_other_register_widths(lanes):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    env = {**os.environ, "FW2V_LANES": str(lanes)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout
