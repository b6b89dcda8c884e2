"""A graph in memory, as each node's sorted list of neighbours."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.errors import Fw2vError
from fw2v.sources.graph.edges import Edges
from fw2v.system.scratch import Scratch
from fw2v.tokens.counting import WordCounts
from fw2v.types import Doubles, Ids, Longs

_AT_ONCE = 1 << 17  # edges or arcs
_NO_WEIGHTS = np.empty(0)


class Adjacency(NamedTuple):
    """Node n has the arcs `starts[n]` to `starts[n + 1]`, in the order of their targets."""

    starts: Longs
    targets: Ids
    # These are empty if all weights are equal.
    cumulative: Doubles  # each arc's weight, plus those of its node's earlier arcs
    heaviest: Doubles  # each node's greatest weight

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
def _gallop(targets: Ids, arc: int, stop: int, node: int) -> int:
    """Return the first arc after `arc` whose target is `node` or later, or else `stop`."""
    stride = 1
    while arc + stride < stop and targets[np.uint64(arc + stride)] < node:
        arc, stride = arc + stride, 2 * stride
    return search(targets, arc + 1, min(arc + stride, stop), node - 1)


@helper
def next_common(
    graph: Adjacency, arc: int, stop: int, other: int, other_stop: int
) -> tuple[int, int]:
    """Return the next two arcs with one target, in two nodes' ranges of arcs.

    If there are none, the first is `stop`.
    """
    while arc < stop and other < other_stop:
        ours, theirs = graph.targets[np.uint64(arc)], graph.targets[np.uint64(other)]
        if ours == theirs:
            return arc, other
        if ours < theirs:
            arc = _gallop(graph.targets, arc, stop, theirs)
        else:
            other = _gallop(graph.targets, other, other_stop, ours)
    return stop, other


@kernel
def _place_arcs(arcs: Ids, weights: Doubles, filled: Longs, targets: Ids, placed: Doubles) -> None:
    for arc in range(len(arcs)):
        at = filled[arcs[arc, 0]]
        filled[arcs[arc, 0]], targets[at] = at + 1, arcs[arc, 1]
        if len(weights):
            placed[at] = weights[arc]


@kernel
def _accumulate(starts: Longs, weights: Doubles, heaviest: Doubles) -> None:
    for node in range(len(heaviest)):
        total = 0.0
        for arc in range(starts[node], starts[node + 1]):
            heaviest[node], total = max(heaviest[node], weights[arc]), total + weights[arc]
            weights[arc] = total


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
        _accumulate(starts, weights, heaviest := np.zeros(len(degrees)))
        return Adjacency(starts, targets[:filled], weights, heaviest)
    return Adjacency(starts, targets[:filled], _NO_WEIGHTS, _NO_WEIGHTS)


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
