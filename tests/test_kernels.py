import numpy as np
import pytest
import reference
from corpora import paths_of

from fw2v.kernels import Stretch
from fw2v.models.word2vec import parameters
from fw2v.models.word2vec.parameters import Word2vecParameters, Word2vecWorker
from fw2v.settings.models import TrainSettings
from fw2v.sgd.noise import draw_noise, noise_table
from fw2v.sgd.windows import Windows, draw_windows, keep_thresholds
from fw2v.types import LINE_END

pytestmark = pytest.mark.lanes

# So few words that contexts and noise repeat within every batch, in a tree deeper than a tile.
COUNTS = np.array([0, 90, 40, 20, 10, 5, 3, 1, 1])
KEY = 7
LOSSES = [{}, {"hs": 1, "negative": 0}, {"hs": 1}, {"softmax": 1}]


class Experiment:
    """A model with random vectors, and the windows of some text."""

    def __init__(self, ids, scale=1.0, **settings):
        self.settings = settings = TrainSettings(**settings)
        self.model = Word2vecParameters(COUNTS, settings)
        for seed, matrix in enumerate(self.model.matrices.values()):
            spread = scale / settings.size**0.25
            matrix[:] = np.random.default_rng(seed).normal(0, spread, matrix.shape)
        self.rows = {name: matrix.astype(float) for name, matrix in self.model.matrices.items()}
        self.windows = Windows.allocate(len(ids))
        keep, ids = keep_thresholds(COUNTS, 0), np.array(ids, np.int32)
        _, self.centres = draw_windows(
            ids, 0, len(ids), 0, keep, settings.window, settings.shrink_window, KEY, self.windows
        )
        self.stream = np.empty(200_000, np.int32)
        draw_noise(noise_table(COUNTS, 0.75), KEY, 0, self.stream)
        self.paths = paths_of(COUNTS) if settings.hs else {}

    def train(self, first_rate, last_rate, start=0, stop=None, worker=None):
        stretch = Stretch(self.windows, start, stop or self.centres, first_rate, last_rate, KEY)
        return (worker or Word2vecWorker(self.model)).train(stretch)

    def train_reference(self, first_rate, last_rate):
        (words, firsts, lasts), listed = self.windows, []
        for at, rate in enumerate(np.linspace(first_rate, last_rate, self.centres, endpoint=False)):
            others = np.array([k for k in range(firsts[at], lasts[at] + 1) if k != at])
            listed.append((words[at], words[others], abs(others - at), rate))
        count = sum(len(reference.predictions(window, self.settings)) for window in listed)
        if self.settings.softmax:
            return reference.softmax(self.rows, listed, self.settings, np.arange(1, 9)), count
        return reference.decisions(self.rows, listed, self.settings, self.stream, self.paths), count

    def greatest_difference(self):
        return max(abs(self.rows[name] - rows).max() for name, rows in self.model.matrices.items())


def random_text(lengths):
    rng = np.random.default_rng(0)
    return [word for length in lengths for word in (*rng.integers(1, 9, length), LINE_END)]


def assert_matches_reference(experiment, rate=0.01):
    expected = experiment.train_reference(rate, rate / 2)
    assert experiment.greatest_difference() > 1e-3
    assert experiment.train(rate, rate / 2) == pytest.approx(expected, rel=1e-4)
    assert experiment.greatest_difference() < 2e-5
    assert not any(m[:, experiment.settings.size :].any() for m in experiment.model.padded.values())


@pytest.mark.parametrize("share", [1, 0])
@pytest.mark.parametrize("size", [1, 16, 50, 301])
@pytest.mark.parametrize("cbow", [0, 1])
@pytest.mark.parametrize("loss", [*LOSSES, *({"negative": n} for n in (1, 6, 11, 25))], ids=str)
def test_every_model_at_any_size(share, size, cbow, loss):
    settings = {"size": size, "cbow": cbow, "share_negatives": share, "sigma2": 10}
    assert_matches_reference(Experiment(random_text([2, 14, 1, 7]), **settings, **loss))


@pytest.mark.parametrize("share", [1, 0])
@pytest.mark.parametrize("fuzzy", [{}, {"sigma2": 50}, {"sigma2": 50, "fuzzy_update": "both"}])
@pytest.mark.parametrize("model", [*LOSSES, {"shrink_window": 0}, {"cbow": 1}], ids=str)
def test_wide_windows_and_each_weighting(share, fuzzy, model):
    settings = {"size": 20, "window": 40, "share_negatives": share}
    assert_matches_reference(
        Experiment(random_text([50]), **settings, **fuzzy, **model), rate=0.002
    )


def test_a_block_longer_than_one_stretch_of_noise():
    assert_matches_reference(Experiment(random_text([3000]), size=8, window=2), rate=0.002)


@pytest.mark.parametrize("interval", [7, 1000])
def test_a_thread_with_copies_of_the_busiest_rows_trains_alike(monkeypatch, interval):
    monkeypatch.setattr(parameters, "merge_interval", lambda threads: interval)
    experiment = Experiment(random_text([40]), size=20, hs=1)
    experiment.train_reference(0.01, 0.01)
    worker = Word2vecWorker(experiment.model, threads=4, block_length=3 * 256)
    experiment.train(0.01, 0.01, worker=worker)
    assert experiment.greatest_difference() < 2e-5


def test_equal_changes_to_a_copied_row_are_averaged_and_unrelated_ones_added():
    experiment = Experiment(random_text([40]), size=20)
    before = experiment.rows["inputs"].copy()
    experiment.train_reference(0.01, 0.01)
    changes = experiment.rows["inputs"] - before
    worker = Word2vecWorker(experiment.model, threads=2, block_length=3 * 256)
    at_right_angles = np.roll(changes[2].reshape(2, -1), 1, axis=0) * [[1], [-1]]
    experiment.model.matrices["inputs"][1:3] += [changes[1], at_right_angles.ravel()]
    experiment.train(0.01, 0.01, worker=worker)
    experiment.rows["inputs"][2] += at_right_angles.ravel()
    assert experiment.greatest_difference() < 2e-5


@pytest.mark.parametrize("model", [{}, {"cbow": 1}, {"cbow": 1, "sigma2": 2}], ids=str)
@pytest.mark.parametrize("kind", LOSSES, ids=str)
def test_the_step_is_the_gradient_of_the_loss(model, kind):
    experiment = Experiment([1, 2, 7, 2, 4], size=7, window=2, shrink_window=0, **model, **kind)
    rows, settings, contexts = experiment.rows, experiment.settings, [1, 2, 2, 4]
    noise = [word for word in experiment.stream[::5][:5] if word != 7]
    weights = reference.gaussian([2, 1, 1, 2], settings.sigma2)

    def loss():
        x = rows["inputs"][contexts]
        x = [np.average(x, axis=0, weights=weights)] if settings.cbow else x
        if settings.softmax:
            return np.sum(np.log(np.exp(x @ rows["outputs"][1:].T).sum(1)) - x @ rows["outputs"][7])
        signed = [(1 - 2 * side) * rows["tree"][node] for node, side in experiment.paths.get(7, [])]
        if settings.negative:
            signed += [rows["outputs"][7], *-rows["outputs"][noise]]
        return -np.log(reference.sigmoid(x @ np.transpose(signed))).sum()

    rate = 2e-4  # small, as each tile sees the step of the one before
    assert experiment.train(rate, rate, start=2, stop=3)[0] == pytest.approx(loss(), rel=2e-3)
    for name, after in experiment.model.matrices.items():
        # As in C, CBOW's error is not divided among the contexts.
        factor = weights.sum() if settings.cbow and name == "inputs" else 1
        gradient = factor * reference.numerical_gradient(loss, rows[name])
        assert np.allclose((rows[name] - after) / rate, gradient, atol=3e-3) and gradient.any()


def test_saturated_scores_give_whole_errors_and_a_finite_loss():
    experiment = Experiment(random_text([30]), scale=30, size=10)
    with np.errstate(over="ignore"):
        experiment.train_reference(1e-5, 1e-5)
    loss, pairs = experiment.train(1e-5, 1e-5)
    assert 10 * pairs < loss < np.inf and experiment.greatest_difference() < 2e-4
