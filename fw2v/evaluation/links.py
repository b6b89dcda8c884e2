"""Link prediction: how well held-out edges are told from pairs of nodes that have none."""

from typing import Any

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.compute.random import random_halves, random_key, shuffled
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.settings.graph import WalkSettings
from fw2v.sources.graph.adjacency import Adjacency, find_arc, next_common
from fw2v.sources.graph.source import Graph, GraphSource
from fw2v.tokens.counting import WordCounts
from fw2v.types import Doubles, Flags, Ids, Longs
from fw2v.vectors.word_vectors import WordVectors
from fw2v.weights import score_corrections

_MAX_EDGES = 50_000  # a standard error of about 0.1 points
_DRAWS_PER_PAIR = 20  # enough unless nearly all pairs are edges
_PAIRS_AT_ONCE = 8192


@kernel
def _fill_pairs(pairs: Ids, nodes: int, key: int) -> None:
    for at in range(len(pairs)):
        first, second = random_halves(key, at)
        pairs[at, 0], pairs[at, 1] = first * nodes >> 32, second * nodes >> 32


@kernel
def _find_edges(graph: Adjacency, pairs: Ids, found: Flags) -> None:
    for at in range(len(pairs)):
        found[at] = find_arc(graph, pairs[at, 0], pairs[at, 1]) >= 0


@kernel
def _count_common(graph: Adjacency, pairs: Ids, counts: Doubles) -> None:
    for at in range(len(pairs)):
        arc, stop = graph.starts[pairs[at, 0]], graph.starts[pairs[at, 0] + 1]
        other, other_stop = graph.starts[pairs[at, 1]], graph.starts[pairs[at, 1] + 1]
        while arc < stop:
            arc, other = next_common(graph, arc, stop, other, other_stop)
            counts[at], arc = counts[at] + (arc < stop), arc + 1


def _are_new(graph: Adjacency, pairs: Ids) -> Flags:
    """Return which pairs are of two nodes that the graph does not link."""
    found = np.empty(len(pairs), np.bool_)
    _find_edges(graph, pairs, found)
    return ~found & (pairs[:, 0] != pairs[:, 1])


def _keys(pairs: Ids, directed: bool) -> Longs:
    ordered = (pairs if directed else np.sort(pairs, axis=1)).astype(np.int64)
    return ordered[:, 0] << 32 | ordered[:, 1]


def area_under_curve(positive: Doubles, negative: Doubles) -> float:
    """Return the chance that a `positive` score is above a `negative` one. A tie counts half."""
    ascending = np.sort(negative)
    below, up_to = (
        np.searchsorted(ascending, positive),
        np.searchsorted(ascending, positive, "right"),
    )
    return float((below + up_to).mean() / 2 / len(negative))


def _pair_scores(vectors: WordVectors, rows: Longs, directed: bool) -> tuple[Doubles, Doubles]:
    """Return each pair's cosine, and the log of how often the model expects it in a window."""
    assert vectors.counts is not None
    sources, targets = rows.T
    units = (vectors.unit_vectors(own.tolist()) for own in (sources, targets))
    cosines = np.einsum("ij,ij->i", *units, dtype=float)
    if (outputs := vectors.record.matrices.get("outputs")) is None:
        return cosines, cosines
    popularity = np.log(vectors.counts.clip(1))
    bias = score_corrections(vectors.counts, vectors.record.settings)
    ways = [(sources, targets)] if directed else [(sources, targets), (targets, sources)]
    scores = (
        np.einsum("ij,ij->i", vectors.inputs[a], outputs[b]) + popularity[a] + bias[b]
        for a, b in ways
    )
    return cosines, np.sum(list(scores), axis=0)


class LinkTest:
    """Held-out edges, and as many pairs of nodes without an edge. Every model gets the same."""

    def __init__(self, graph: Graph, held_out: GraphSource, settings: WalkSettings) -> None:
        self._nodes, self._directed, adjacency = graph.nodes, settings.directed, graph.adjacency
        edges, self._unknown = self._read(held_out, settings)
        edges = edges[np.unique(keys := _keys(edges, self._directed), return_index=True)[1]]
        is_new = _are_new(adjacency, edges)
        if not is_new.any():
            raise Fw2vError(
                "No edge of -valid joins two nodes of the graph that it does not already link, so "
                "nothing can be predicted. Hold those edges out of -train."
            )
        if trained := np.count_nonzero(~is_new & (edges[:, 0] != edges[:, 1])):
            log.warning(f"Left out {trained:,} edge(s) of -valid that are also in the graph.")
        edges = edges[is_new][shuffled(int(is_new.sum()), random_key("edges"))[:_MAX_EDGES]]
        drawn = np.empty((_DRAWS_PER_PAIR * max(len(edges), 100), 2), np.int32)
        _fill_pairs(drawn, adjacency.nodes, random_key("pairs"))
        others = drawn[_are_new(adjacency, drawn) & ~np.isin(_keys(drawn, self._directed), keys)]
        if not len(others):
            raise Fw2vError(
                "With the edges of -valid, nearly all nodes are linked, so no AUC can be found."
            )
        self._edges, self._pairs = len(edges), np.concatenate([edges, others[: len(edges)]])
        common = np.zeros(len(self._pairs))
        _count_common(adjacency, self._pairs, common)
        self._baseline = self._auc(common)

    def _read(self, held_out: GraphSource, settings: WalkSettings) -> tuple[Ids, int]:
        """Return the edges among the graph's nodes, and the number of the others."""
        listed, batches = WordCounts(), [np.empty((0, 2), np.int32)]
        for nodes, weights in held_out.edges(settings):
            pairs = listed.insert(nodes).reshape(-1, 2)
            batches.append(pairs if weights is None else pairs[weights > 0])
        edges = listed.positions_among(self._nodes)[np.concatenate(batches)]
        is_known = (edges >= 0).all(axis=1)
        return edges[is_known], int(np.count_nonzero(~is_known))

    def _auc(self, scores: Doubles) -> float:
        return area_under_curve(scores[: self._edges], scores[self._edges :])

    def score(self, vectors: WordVectors) -> dict[str, Any]:
        """Return the entry of the report. A pair with a node that lacks a vector ranks last."""
        rows = self._nodes.positions_in(vectors.words).astype(np.int64)[self._pairs]
        parts = np.split(rows.clip(0), range(_PAIRS_AT_ONCE, len(rows), _PAIRS_AT_ONCE))
        scores = np.hstack([_pair_scores(vectors, part, self._directed) for part in parts])
        scores[:, (rows < 0).any(axis=1)] = -np.inf
        return {
            "auc": self._auc(scores[1]),
            "cosine_auc": self._auc(scores[0]),
            "common_neighbors_auc": self._baseline,
            "edges": self._edges,
            "unknown": self._unknown,
            "scored_by": "input times output" if "outputs" in vectors.record.matrices else "cosine",
        }
