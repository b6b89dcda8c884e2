"""A corner of the grid, where batches and threads' copies are most at risk."""

from statistics import mean

import pytest
from bench.grid import Cell, falls_behind, score_of_gensim, score_of_ours
from data.planted import Shape
from peer import needs_gensim

FEW_WORDS = Cell(Shape(words=64, tokens=300_000, from_group=0.3))
RUNS = Cell(Shape(words=200, tokens=100_000, from_group=0.5, repeats=0.3), window=20, rate=2)
ONE_TOKEN = Cell(
    Shape(words=50, tokens=150_000, from_group=0.9, dominant=0.8), 10, rate=2, sample=0
)
SEEDS = (1, 2, 3)


def lead_over_gensim(cell, model, threads):
    return mean(
        score_of_ours(cell, model, k, threads) - score_of_gensim(cell, model, k, 1) for k in SEEDS
    )


@pytest.mark.parametrize("model", ["skip-gram", "cbow", "tree"])
@pytest.mark.parametrize(("cell", "threads"), [(FEW_WORDS, 16), (RUNS, 1), (ONE_TOKEN, 1)])
@needs_gensim
def test_odd_corpora_train_as_well_as_in_gensim(cell, model, threads):
    assert lead_over_gensim(cell, model, threads) > -4


def test_noise_is_not_taken_for_falling_behind():
    assert falls_behind([90, 91, 92], [95, 96, 97])
    assert not falls_behind([85, 91, 99], [95, 96, 97]) and not falls_behind([95, 95], [95.5, 95.5])
