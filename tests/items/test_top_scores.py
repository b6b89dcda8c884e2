import numpy as np
import pytest

from fw2v.items import top_scores


@pytest.mark.lanes
@pytest.mark.parametrize("first_scores", [0, -20, -200, -np.inf])
def test_the_log_sum_is_right_however_low_the_first_scores_are(first_scores):
    scores = np.random.default_rng(0).normal(size=(3, 1501)).astype(np.float32)
    scores[:, :1200] += first_scores
    expected = np.logaddexp.reduce(scores.astype(float), axis=1)
    assert top_scores.log_sums(scores) == pytest.approx(expected, abs=1e-5)
