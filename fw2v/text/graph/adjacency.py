"""A graph in memory, as each node's sorted list of neighbours."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.errors import Fw2vError
from fw2v.system.scratch import Scratch
from fw2v.text.counting import WordCounts
from fw2v.text.graph.edges import Edges
from fw2v.types import Doubles, Ids, Longs

_AT_ONCE = 1 << 19  # edges or arcs
_NO_WEIGHTS = np.empty(0)


class Adjacency(NamedTuple):
    """Node n has the arcs `starts[n]` to `starts[n + 1]`, in the order of their targets."""

    starts: Longs
    targets: Ids
    cumulative: (
        Doubles  # each arc's weight, plus those of its node's earlier arcs; empty if all are equal
    )

    @property
    def nodes(self) -> int:
        return len(self.starts) - 1


@helper
def search(ascending: Ids | Doubles, first: int, stop: int, value: float) -> int:
    """Return the first place from `first` whose value is above `value`, or else `stop`."""
    length = stop - first
    while length > 1:
        half = length >> 1
        first += half * (ascending[np.uint64(first + half - 1)] <= value)
        length -= half
    return first + (length > 0 and ascending[np.uint64(first)] <= value)


@helper
def find_arc(graph: Adjacency, source: int, target: int) -> int:
    """Return the number of the arc from `source` to `target`, or -1 if there is none."""
    first = graph.starts[source]
    arc = search(graph.targets, first, graph.starts[source + 1], target) - 1
    return arc if arc >= first and graph.targets[arc] == target else -1


@helper
def degree(graph: Adjacency, node: int) -> int:
    return int(graph.starts[node + 1] - graph.starts[node])


@helper
def common_arc(graph: Adjacency, node: int, other: int, k: int) -> int:
    """Return the arc from `node` to the k-th neighbour in the shorter of two nodes' lists.

    Return -1 unless both nodes have that neighbour.
    """
    if degree(graph, node) <= degree(graph, other):
        arc = int(graph.starts[node]) + k
        return arc if find_arc(graph, other, graph.targets[arc]) >= 0 else -1
    return find_arc(graph, node, graph.targets[graph.starts[other] + k])


@kernel
def _place_arcs(arcs: Ids, weights: Doubles, filled: Longs, targets: Ids, placed: Doubles) -> None:
    for arc in range(len(arcs)):
        at = filled[arcs[arc, 0]]
        filled[arcs[arc, 0]], targets[at] = at + 1, arcs[arc, 1]
        if len(weights):
            placed[at] = weights[arc]


@kernel
def _accumulate(starts: Longs, weights: Doubles) -> None:
    for node in range(len(starts) - 1):
        for arc in range(starts[node] + 1, starts[node + 1]):
            weights[arc] += weights[arc - 1]


def _arcs(ends: Scratch, weights: Scratch, directed: bool) -> Iterator[tuple[Ids, Doubles]]:
    """Yield the arcs that can be walked, as pairs of nodes. An undirected loop is one arc."""
    for start in range(0, ends.length // 2, _AT_ONCE):
        stop = min(start + _AT_ONCE, ends.length // 2)
        pairs, own = ends.read(2 * start, 2 * stop).reshape(-1, 2), _NO_WEIGHTS
        if weights.length:
            own = weights.read(start, stop)
            pairs, own = pairs[own > 0], own[own > 0]
        yield pairs, own
        if not directed:
            is_link = pairs[:, 0] != pairs[:, 1]
            yield np.ascontiguousarray(pairs[is_link, ::-1]), own[is_link] if len(own) else own


def _merged(starts: Longs, targets: Ids, weights: Doubles) -> Adjacency:
    """Sort each node's arcs and add up those that are repeated, in place and in blocks of nodes."""
    cuts = np.unique([*np.searchsorted(starts, range(0, starts[-1], _AT_ONCE)), 0, len(starts) - 1])
    degrees, filled, is_weighted = np.diff(starts), 0, len(weights) > 0
    for first, stop in pairwise(cuts):
        arcs = slice(starts[first], starts[stop])
        keys = np.repeat(np.arange(stop - first), degrees[first:stop]) << 32 | targets[arcs]
        if is_weighted:
            keys, places = np.unique(keys, return_inverse=True)
            sums = np.bincount(places, weights[arcs])
        else:
            keys, sums = np.unique(keys, return_counts=True)
            if not len(weights) and sums.max(initial=1) > 1:
                weights = np.ones(len(targets))
        targets[filled : filled + len(keys)] = keys & 0xFFFFFFFF
        if len(weights):
            weights[filled : filled + len(keys)] = sums
        degrees[first:stop] = np.bincount(keys >> 32, minlength=stop - first)
        filled += len(keys)
    starts, weights = np.append(0, np.cumsum(degrees)), weights[:filled]
    if len(weights) and weights.min() < weights.max():
        _accumulate(starts, weights)
        return Adjacency(starts, targets[:filled], weights)
    return Adjacency(starts, targets[:filled], _NO_WEIGHTS)


def build_adjacency(
    batches: Iterable[Edges], nodes: WordCounts, directed: bool
) -> tuple[Adjacency, int]:
    """Return the graph and the number of its edges. Its `nodes` are numbered as they come."""
    content = "the graph's edges"
    with Scratch(np.int32, content, "node") as ends, Scratch(float, content, "weight") as weights:
        for edges in batches:
            ends.write(ends.length, nodes.insert(edges.nodes))
            if edges.weights is not None:
                weights.write(weights.length, edges.weights)
            if weights.length not in (0, ends.length // 2):
                raise Fw2vError(
                    "Some edges have a weight, and others none. Give one to all or none."
                )
        degrees = np.zeros(len(nodes), np.int64)
        for arcs, _ in _arcs(ends, weights, directed):
            np.add.at(degrees, arcs[:, 0], 1)
        starts = np.append(0, np.cumsum(degrees))
        targets, placed = (
            np.empty(starts[-1], np.int32),
            np.empty(starts[-1] * bool(weights.length)),
        )
        filled = starts.copy()
        for arcs, own in _arcs(ends, weights, directed):
            _place_arcs(arcs, own, filled, targets, placed)
        return _merged(starts, targets, placed), ends.length // 2
