import heapq

import numpy as np
import pytest
import reference
from corpora import paths_of
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=50).map(lambda more: [3, 1, *more]))
def test_the_tree_is_optimal_and_its_probabilities_sum_to_1(counts):
    paths, scores = paths_of(counts), np.random.default_rng(0).normal(size=len(counts))
    turns = [[(1 - 2 * side) * scores[node] for node, side in path] for path in paths.values()]
    assert sum(reference.sigmoid(np.array(path)).prod() for path in turns) == pytest.approx(1)
    heap, least_cost = sorted(filter(None, counts)), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        least_cost += joined
    assert sum(counts[word] * len(path) for word, path in paths.items()) == least_cost
