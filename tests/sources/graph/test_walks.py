"""The steps of walks, against node2vec's definition."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.stats import chisquare

from fw2v.settings.graph import WalkSettings
from fw2v.sources.graph import adjacency, walks
from fw2v.sources.graph.edges import edges_of_program
from fw2v.tokens.counting import WordCounts


def walked(edges, **flags):
    nodes, settings = WordCounts(), WalkSettings(graph=True, **flags)
    graph, _ = adjacency.build_adjacency(edges_of_program(edges), nodes, settings.directed)
    names = np.array([*map(int, nodes.words(np.arange(len(nodes)))), -1])
    batches = (
        walks.draw_walks(graph, settings, *x) for x in walks.starts_of_walks(graph, settings)
    )
    return names[np.concatenate(list(batches))].tolist()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (3, 1), (1e9, 1e9), (1e30, 1e-30), (30, 30)]
)
def test_steps_have_the_frequencies_of_the_definition(monkeypatch, p, q, weighted, directed):
    monkeypatch.setattr(adjacency, "_AT_ONCE", 7)
    rng, weights = random.Random(1), defaultdict(Counter)
    pairs = [(rng.randrange(9), rng.randrange(9)) for _ in range(30)]  # with loops and repeats
    pairs += [(0, leaf) for leaf in range(1, 16)]  # and a hub
    edges = [(*pair, rng.choice([0, 0.5, 1, 7]))[: 2 + weighted] for pair in [*pairs, (3, 9)]]
    for source, target, weight in ((*edge, 1)[:3] for edge in edges):
        for a, b in {(source, target), (source, target) if directed else (target, source)}:
            weights[a] += {b: weight}
    ids = [-1, *walked(edges, p=p, q=q, directed=directed, walks=300, walk_length=30)]
    found = defaultdict(Counter)
    for previous, node, following in zip(ids, ids[1:], ids[2:], strict=False):
        if node >= 0 and following >= 0:
            found[previous, node][following] += 1
    assert len(found) > 15
    for (previous, node), counts in found.items():
        assert counts.keys() <= weights[node].keys()
        bias = {x: 1 if previous < 0 or x in weights[previous] else 1 / q for x in weights[node]}
        odds = np.array(
            [w * (1 / p if x == previous else bias[x]) for x, w in weights[node].items()]
        )
        expected, observed = odds / odds.sum() * counts.total(), np.array([counts[x] for x in bias])
        assert not observed[expected < 1e-4].any()
        if (is_tested := expected > 5).sum() > 1:
            scale = observed[is_tested].sum() / expected[is_tested].sum()
            assert chisquare(observed[is_tested], expected[is_tested] * scale).pvalue > 1e-5


def test_a_walk_ends_where_no_arc_leads_out():
    ids = walked([(1, 2), (2, 3)], directed=True, walks=1)
    assert sorted(" ".join(map(str, ids)).split("-1")[:-1], key=len)[0].strip() == "3"
    assert Counter(ids) == {1: 1, 2: 2, 3: 3, -1: 3}


@pytest.mark.parametrize(("p", "q"), [(1e100, 1e100), (1e100, 1e-100), (1e-100, 1e100)])
def test_extreme_values_at_a_hub_take_the_likeliest_kind_of_step(p, q):
    ids = walked([(0, leaf) for leaf in range(1, 20_001)], p=p, q=q, walks=1, walk_length=3)
    from_leaves = np.array([walk for walk in np.reshape(ids, (-1, 4)) if walk[0]])
    assert np.mean(from_leaves[:, 0] == from_leaves[:, 2]) == pytest.approx(int(p < 1), abs=1e-3)
