import itertools

import numpy as np
import pytest
from corpora import spooled

from fw2v.comparing import contexts
from fw2v.comparing.courses import course_of
from fw2v.comparing.permutations import Permutations, q_values
from fw2v.settings.models import TrainSettings


def permutations_of(sizes, runs=99, seed=1):
    return Permutations(np.zeros((sum(sizes), 8), np.float32), np.array(sizes), runs, seed)


def test_contexts_match_a_plain_implementation(monkeypatch):
    monkeypatch.setattr(contexts, "_PIECE", 13)
    rng = np.random.default_rng(0)
    lines = [rng.integers(30, size=n).tolist() for n in rng.integers(1, 40, 60)]
    counts, matrix = np.bincount(np.concatenate(lines)), rng.normal(size=(30, 5)).astype("f4")
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    centred = units - np.average(units, axis=0, weights=counts)
    features = centred @ np.linalg.cholesky(np.linalg.inv(np.cov(units.T, fweights=counts)))
    expected, uses = np.zeros((30, 5)), np.zeros(30)
    for line in lines:
        for at, word in enumerate(line):
            near = [(k, w) for k, w in enumerate(line) if abs(k - at) <= 6 and w != word]
            if near:
                total = sum(
                    np.exp(-((k - at) ** 2) / 8) / abs(k - at) * features[w] for k, w in near
                )
                expected[word] += total / np.linalg.norm(total)
                uses[word] += 1
    with spooled(lines) as spool:
        settings = TrainSettings(window=3, sigma2=4, sample=0)
        (sums,), (found,) = contexts.ContextSpace(spool, matrix, counts, settings).summed(
            np.arange(30), [(0, spool.length)]
        )
    assert np.array_equal(found, uses)
    assert np.allclose(sums @ sums.T, expected @ expected.T, atol=0.01)  # up to a rotation


def words(count, before=30, after=30, shift=0, thinning=1, seed=0):
    """Bursty words, whose uses in one document are alike."""
    rng = np.random.default_rng(seed)
    late = np.arange(before + after) >= before
    for _ in range(count):
        uses = rng.poisson(rng.gamma(0.7, 8, len(late)) * np.where(late, thinning, 1))
        means = rng.normal(size=(len(late), 8)) * 0.5 + np.outer(late, np.eye(8)[0]) * shift
        noise = rng.normal(size=means.shape) * np.sqrt(uses)[:, None]
        yield (means * uses[:, None] + noise).astype("f4"), uses


def trials(permutations, some):
    return [permutations.test(own) for word in some if (own := permutations.sample(*word))]


def test_p_values_are_calibrated_whatever_the_sizes_and_frequencies():
    for before, after, thinning in (30, 30, 1), (15, 60, 1), (30, 30, 0.25):
        permutations = permutations_of([before, after])
        tried = trials(permutations, words(600, before, after, 0, thinning))
        scores = np.array([trial.scores for trial in tried])
        assert 0.02 < np.mean((scores[:, 1:] >= scores[:, :1]).sum(axis=1) < 5) < 0.08
        assert np.sum(q_values(tried) <= 0.05) <= 1


def test_a_shift_is_found_and_measured_unless_the_whole_corpus_made_it():
    permutations = permutations_of([30, 30])
    moved, rest = (
        trials(permutations, words(30, shift=1.5)),
        trials(permutations, words(300, seed=1)),
    )
    called = q_values(moved + rest) <= 0.05
    assert called[:30].all() and called[30:].sum() <= 5
    assert 1.3 < np.mean([trial.change for trial in moved]) < 1.6
    shifted = Permutations(
        np.outer(np.arange(60) >= 30, 1.5 * np.eye(8)[0]).astype("f4"), np.array([30, 30]), 99, 1
    )
    carried = trials(shifted, words(30, shift=1.5)) + trials(shifted, words(300, seed=1))
    assert q_values(carried).min() > 0.05


def test_one_odd_document_is_no_evidence():
    permutations, some = permutations_of([30, 30]), list(words(200))
    for sums, uses in some[:20]:
        sums[40], uses[40] = 5000, 1000
    assert q_values(trials(permutations, some)).min() > 0.05


def test_the_interval_covers_the_true_distance():
    moved = trials(permutations_of([30, 30], 39), words(300, shift=0.6))
    low, high = np.transpose([trial.interval for trial in moved])
    assert np.mean((low < 0.6) & (high > 0.6)) > 0.9 and np.mean(high - low) < 1.1


@pytest.mark.parametrize("runs", [5, 39])
def test_words_that_move_together_are_seldom_found_in_a_random_split(runs):
    rng, found = np.random.default_rng(0), 0
    for seed in range(60):
        styles = rng.normal(size=(20, 1, 8)) + 0.3 * rng.normal(size=(20, 40, 8))
        some = ((own.astype("f4"), np.ones(20, int)) for own in styles.swapaxes(0, 1))
        permutations = permutations_of([10, 10], runs, seed)
        found += q_values(trials(permutations, some)).min() <= 0.05
    assert found <= (7 if runs > 5 else 0)


@pytest.mark.parametrize("sizes", [[7, 13], [4, 1, 9, 6]])
def test_the_statistic_and_the_change_match_a_plain_statement(sizes):
    permutations = permutations_of(sizes, 30)
    sample = permutations.sample(*next(words(1, 10, 10, shift=2, seed=4)))
    docs, groups, means, weights = sample
    departures, probs = means * weights[:, None], weights / weights.sum()
    products = departures @ departures.T * (abs(docs[:, None] - docs) > 1)
    scores, squares = [], []
    for ranks in permutations._ranks[:, docs]:
        dealt = groups[np.argsort(np.argsort(ranks))]
        shares = np.bincount(dealt, probs)
        terms = products * ((dealt[:, None] == dealt) / shares[dealt] - 1)
        scores.append(terms.sum() / np.sqrt((terms**2).sum()))
        centres = {g: np.average(means, 0, probs * (dealt == g)) for g in set(dealt)}
        pairs = list(itertools.combinations(centres, 2))
        distances = [np.sum((centres[g] - centres[h]) ** 2) for g, h in pairs]
        squares.append(np.average(distances, weights=[shares[g] * shares[h] for g, h in pairs]))
    found = permutations.test(sample)
    assert np.allclose(found.scores, scores, atol=1e-3)
    assert found.change == pytest.approx((squares[0] - np.mean(squares[1:21])) ** 0.5, 1e-3)


def test_among_many_groups_chance_is_not_called_and_one_that_differs_is():
    permutations = permutations_of([2, 10, 18, 10, 20])
    still = trials(permutations, words(600))
    scores = np.array([trial.scores for trial in still])
    assert 0.02 < np.mean((scores[:, 1:] >= scores[:, :1]).sum(axis=1) < 5) < 0.08
    called = q_values(trials(permutations, words(30, 40, 20, shift=2, seed=1)) + still) <= 0.05
    assert called[:30].sum() >= 27 and called[30:].sum() <= 5


def test_a_course_shows_a_step_where_there_is_one_and_nowhere_else():
    permutations = permutations_of([12] * 5)

    def courses(shift):
        samples = (permutations.sample(*word) for word in words(200, 24, 36, shift))
        return [course_of(sample, True, 3) for sample in samples]

    moved = courses(1.5)
    assert np.mean([own.group == 2 for own in moved]) > 0.95
    positions, lows, highs = np.array([list(own.positions.values()) for own in moved]).T
    truth = np.array([[0], [0], [1.5], [1.5], [1.5]])
    assert np.allclose(positions.mean(axis=1), truth[:, 0], atol=0.2)
    assert np.mean((lows < truth) & (truth < highs)) > 0.85
    assert np.mean([own.positions[4][0] for own in courses(0)]) < 0.3
