from pathlib import Path

import pytest


@pytest.mark.parametrize("alpha", [2, 50, 1e30])
@pytest.mark.parametrize("flags", ["", "-share-negatives 0", "-checkpoint run -checkpoint-every 0"])
def test_divergence_stops_early_and_writes_nothing(fw2v, corpus, alpha, flags):
    outcome = fw2v(
        f"train -train corpus.txt -alpha {alpha} -iter 100000 -sample 0 {flags}", status=1
    )
    assert "lower -alpha" in outcome.err
    assert not Path("vectors.txt").exists()
