import numpy as np
import pytest
from scipy import optimize, spatial

from fw2v.compat import KeyedVectors


def by_linear_program(first, second):
    costs = spatial.distance.cdist(first, second)
    sent = np.kron(np.eye(len(first)), np.ones(len(second)))
    received = np.kron(np.ones(len(first)), np.eye(len(second)))
    mass = [1 / len(first)] * len(first) + [1 / len(second)] * len(second)
    return optimize.linprog(costs.ravel(), A_eq=np.vstack([sent, received]), b_eq=mass).fun


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_the_distance_is_the_optimum_of_the_linear_program(on_a_grid):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40, 2))
    wv = KeyedVectors(2)
    wv.add_vectors(list(range(40)), vectors.round() if on_a_grid else vectors)  # A grid has ties.
    for _ in range(40):
        first, second = (rng.integers(40, size=rng.integers(1, 30)).tolist() for _ in range(2))
        wanted = by_linear_program(wv[first], wv[second])
        assert wv.wmdistance(first, second, norm=False) == pytest.approx(wanted, abs=1e-6)
        assert wv.wmdistance(first, first * 2) == 0


def test_a_vector_that_is_not_finite_gives_nan():
    wv = KeyedVectors(2)
    wv.add_vectors(["a", "b"], [[np.nan, 1], [0, 1]])
    assert np.isnan(wv.wmdistance(["a"], ["b"], norm=False))
