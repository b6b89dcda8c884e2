"""The random walks of DeepWalk, and of node2vec (Grover and Leskovec 2016).

A step from `node`, after `previous`, takes an arc in proportion to its weight times a bias: 1 / p
back to `previous`, 1 to a neighbour of `previous`, and 1 / q to any other. It is drawn exactly, by
rejection. Once the failures have cost about as much as listing the neighbours that both nodes have,
those are listed instead. So no step costs much more than the lesser of the two nodes' degrees.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import fill_permutation, random_halves, random_key
from fw2v.settings.graph import WalkSettings
from fw2v.sources.graph.adjacency import Adjacency, degree, find_arc, next_common, search
from fw2v.types import LINE_END, Ids

_STEPS_AT_ONCE = 1 << 16
_FEWEST_TRIALS, _ARCS_PER_TRIAL = 3, 12


class _Choice(NamedTuple):
    """The arcs of one node as intervals of a line, from which the arc back is cut out."""

    first: int
    stop: int
    back: int  # the arc to the previous node, or -1
    back_start: float
    back_weight: float
    length: float  # of the line, without that arc


@helper
def _uniform(key: int, counter: int) -> float:
    high, low = random_halves(key, counter)
    return float(high << 21 | low >> 11) / 2.0**53


@helper
def _weight_before(graph: Adjacency, first: int, arc: int) -> float:
    """Return the total weight of a node's arcs from its `first` up to `arc`."""
    if not len(graph.cumulative):
        return float(arc - first)
    return float(graph.cumulative[arc - 1]) if arc > first else 0.0


@helper
def _weight(graph: Adjacency, first: int, arc: int) -> float:
    return _weight_before(graph, first, arc + 1) - _weight_before(graph, first, arc)


@helper
def _choice(graph: Adjacency, node: int, back: int) -> _Choice:
    first, stop = int(graph.starts[node]), int(graph.starts[node + 1])
    total = _weight_before(graph, first, stop)
    if back < 0:
        return _Choice(first, stop, back, total, 0.0, total)
    start, end = _weight_before(graph, first, back), _weight_before(graph, first, back + 1)
    return _Choice(first, stop, back, start, end - start, start + (total - end))


@helper
def _arc_at(graph: Adjacency, choice: _Choice, place: float) -> int:
    """Return the arc whose interval holds this `place` of the line."""
    if place >= choice.back_start:
        place += choice.back_weight
    if not len(graph.cumulative):
        return min(choice.first + int(place), choice.stop - 1)
    return search(graph.cumulative, choice.first, choice.stop - 1, place)


@kernel
def _counted_step(
    graph: Adjacency, previous: int, node: int, choice: _Choice, p: float, q: float, key: int
) -> int:
    """Draw an arc by weighing the three kinds: back, to a common neighbour, and further away."""
    common, count, stop, other_stop = 0.0, 0, choice.stop, graph.starts[previous + 1]
    arc, other = next_common(graph, choice.first, stop, graph.starts[previous], other_stop)
    first_common = arc, other
    while arc < stop:
        if arc != choice.back:
            common, count = common + _weight(graph, choice.first, arc), count + 1
        arc, other = next_common(graph, arc + 1, stop, other, other_stop)
    has_further = count + (choice.back >= 0) < degree(graph, node)
    further = max(choice.length - common, 0.0) * has_further
    kind = _uniform(key, -1) * (choice.back_weight / p + common + further / q)
    if kind < choice.back_weight / p:
        return choice.back
    is_common = kind < choice.back_weight / p + common or further == 0
    place, last = _uniform(key, -2) * (common if is_common else further), choice.first
    arc, other = first_common
    while arc < stop:
        if arc != choice.back:
            weight, last = _weight(graph, choice.first, arc), arc
            start = _weight_before(graph, choice.first, arc)
            if place < (weight if is_common else start - choice.back_weight * (arc > choice.back)):
                break
            # To reach a node further away, the common neighbours are cut out of the line too.
            place += -weight if is_common else weight
        arc, other = next_common(graph, arc + 1, stop, other, other_stop)
    return last if is_common else _arc_at(graph, choice, place)


@helper
def _biased_step(graph: Adjacency, previous: int, node: int, p: float, q: float, key: int) -> int:
    """Draw an arc from three parts: the step back, what every other arc weighs, and an excess.

    Common neighbours have the excess if q > 1, and the rest if not. It is drawn by rejection, among
    this node's arcs or, where that fails less, as at a hub, among the previous node's neighbours.
    """
    choice, earlier = _choice(graph, node, find_arc(graph, node, previous)), degree(graph, previous)
    heaviest = graph.heaviest[node] if len(graph.heaviest) else 1.0
    is_by_previous = q > 1 and earlier * heaviest < choice.length
    back = choice.back_weight / p
    certain = back + min(1.0, 1 / q) * choice.length
    excess = abs(1 - 1 / q) * (earlier * heaviest if is_by_previous else choice.length)
    for trial in range(_FEWEST_TRIALS + min(degree(graph, node), earlier) // _ARCS_PER_TRIAL):
        part, place = _uniform(key, 3 * trial) * (certain + excess), _uniform(key, 3 * trial + 1)
        if part < back:
            return choice.back
        if part >= certain and is_by_previous:
            arc = find_arc(
                graph, node, graph.targets[graph.starts[previous] + int(place * earlier)]
            )
            least = _uniform(key, 3 * trial + 2) * heaviest
            if arc >= 0 and arc != choice.back and _weight(graph, choice.first, arc) > least:
                return arc
        else:
            arc = _arc_at(graph, choice, place * choice.length)
            if part < certain or (find_arc(graph, previous, graph.targets[arc]) >= 0) == (q > 1):
                return arc
    return _counted_step(graph, previous, node, choice, p, q, key)


@kernel
def _walk(graph: Adjacency, p: float, q: float, key: int, walks: Ids) -> None:
    """Continue each row of `walks` from its first node, as far as it can go or has room.

    All the walks take each step together, so that their waits for memory overlap.
    """
    length = walks.shape[1] - 1
    for step in range(1, length):
        for number in range(len(walks)):
            walk = walks[number]
            node = walk[step - 1]
            if node == LINE_END or not degree(graph, node):
                continue
            high, low = random_halves(key, walk[0] * length + step)
            if step == 1 or (p == 1 and q == 1):
                choice = _choice(graph, node, -1)
                arc = _arc_at(graph, choice, _uniform(high << 32 | low, 0) * choice.length)
            else:
                arc = _biased_step(graph, walk[step - 2], node, p, q, high << 32 | low)
            walk[step] = graph.targets[arc]


def starts_of_walks(graph: Adjacency, settings: WalkSettings) -> Iterator[tuple[int, Ids]]:
    """Yield batches of the nodes at which walks start, each with the number of its round."""
    at_once = -(-_STEPS_AT_ONCE // settings.walk_length)
    for round_ in range(settings.walks):
        order = np.empty(graph.nodes, np.int32)
        fill_permutation(order, random_key(settings.seed, "walk order", round_))
        for first in range(0, graph.nodes, at_once):
            yield round_, order[first : first + at_once]


def draw_walks(graph: Adjacency, settings: WalkSettings, round_: int, nodes: Ids) -> Ids:
    """Return a walk from each of `nodes`, with a LINE_END after it."""
    walks = np.full((len(nodes), settings.walk_length + 1), LINE_END, np.int32)
    walks[:, 0] = nodes
    _walk(graph, settings.p, settings.q, random_key(settings.seed, "walks", round_), walks)
    ids = walks.ravel()
    return ids[np.append(True, (ids[1:] != LINE_END) | (ids[:-1] != LINE_END))]
