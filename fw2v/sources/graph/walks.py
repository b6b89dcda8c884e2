"""The random walks of DeepWalk, and of node2vec (Grover and Leskovec 2016).

A step from `node`, after `previous`, takes an arc in proportion to its weight times a bias: 1 / p
back to `previous`, 1 to a neighbour of `previous`, and 1 / q to any other. It is drawn exactly, by
rejection. Once the failures have cost about as much as listing the neighbours that both nodes have,
those are listed instead. So no step costs much more than the lesser of the two nodes' degrees.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel, subroutine
from fw2v.compute.random import fill_permutation, random_halves, random_key
from fw2v.settings.graph import WalkSettings
from fw2v.sources.graph.adjacency import Adjacency, degree, find_arc, next_common, search
from fw2v.types import LINE_END, Ids, Matrix

_STEPS_AT_ONCE = 1 << 16
_FEWEST_TRIALS = 3
# One trial of rejection counts as much as this many arcs in a listing of common neighbours.
_ARCS_PER_TRIAL = 12
_DRAWS_PER_TRIAL = 3


class _Choice(NamedTuple):
    """The arcs of one node as intervals of a line, from which the arc back is cut out.

    Each interval is as long as its arc's weight.
    """

    first: int  # The node has the arcs from `first` up to `stop`.
    stop: int
    back: int  # The arc to the previous node, or -1.
    back_start: float  # The place on the line at which that arc was cut out.
    back_weight: float
    length: float  # The length of the line without that arc.


@helper
def _uniform(key: int, counter: int) -> float:
    """Return a random number from 0 up to 1, with all the 53 bits that a double holds."""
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
    """Return the weight of `arc`, which belongs to the node whose arcs start at `first`."""
    return _weight_before(graph, first, arc + 1) - _weight_before(graph, first, arc)


@helper
def _choice(graph: Adjacency, node: int, back: int) -> _Choice:
    """Return the line of the arcs of `node`, without the arc `back` unless that is -1."""
    first = int(graph.starts[node])
    stop = int(graph.starts[node + 1])
    total = _weight_before(graph, first, stop)
    if back < 0:
        return _Choice(first, stop, back, back_start=total, back_weight=0.0, length=total)
    back_start = _weight_before(graph, first, back)
    back_end = _weight_before(graph, first, back + 1)
    return _Choice(
        first,
        stop,
        back,
        back_start=back_start,
        back_weight=back_end - back_start,
        length=back_start + (total - back_end),
    )


@helper
def _arc_at(graph: Adjacency, choice: _Choice, place: float) -> int:
    """Return the arc whose interval holds this `place` of the line."""
    if place >= choice.back_start:
        place += choice.back_weight
    if not len(graph.cumulative):
        return min(choice.first + int(place), choice.stop - 1)
    return search(graph.cumulative, choice.first, choice.stop - 1, place)


@helper
def _next_common(
    graph: Adjacency, choice: _Choice, previous: int, arc: int, previous_arc: int
) -> tuple[int, int]:
    """Return the next arc of `choice` and the next of `previous` that lead to one node."""
    return next_common(graph, arc, choice.stop, previous_arc, graph.starts[previous + 1])


@helper
def _weigh_common(
    graph: Adjacency, choice: _Choice, previous: int, arc: int, previous_arc: int
) -> tuple[float, int]:
    """Return the weight and the number of the arcs to common neighbours, from the first such."""
    weight = 0.0
    count = 0
    while arc < choice.stop:
        if arc != choice.back:
            weight += _weight(graph, choice.first, arc)
            count += 1
        arc, previous_arc = _next_common(graph, choice, previous, arc + 1, previous_arc)
    return weight, count


@helper
def _common_arc_at(
    graph: Adjacency, choice: _Choice, previous: int, arc: int, previous_arc: int, place: float
) -> int:
    """Return the arc at `place` on a line that has only the arcs to common neighbours."""
    chosen = choice.first
    while arc < choice.stop:
        if arc != choice.back:
            chosen = arc
            weight = _weight(graph, choice.first, arc)
            if place < weight:
                break
            place -= weight
        arc, previous_arc = _next_common(graph, choice, previous, arc + 1, previous_arc)
    return chosen


@helper
def _further_arc_at(
    graph: Adjacency, choice: _Choice, previous: int, arc: int, previous_arc: int, place: float
) -> int:
    """Return the arc at `place` on the line, once the arcs to common neighbours are cut out too."""
    while arc < choice.stop:
        if arc != choice.back:
            start = _weight_before(graph, choice.first, arc)
            if arc > choice.back:
                start -= choice.back_weight
            if place < start:
                break
            place += _weight(graph, choice.first, arc)
        arc, previous_arc = _next_common(graph, choice, previous, arc + 1, previous_arc)
    return _arc_at(graph, choice, place)


@subroutine
def _counted_step(
    graph: Adjacency, previous: int, node: int, choice: _Choice, p: float, q: float, key: int
) -> int:
    """Draw an arc by weighing the three kinds: back, to a common neighbour, and further away."""
    arc, previous_arc = _next_common(graph, choice, previous, choice.first, graph.starts[previous])
    common_weight, common_count = _weigh_common(graph, choice, previous, arc, previous_arc)
    back_count = 1 if choice.back >= 0 else 0
    # The arcs are counted, because rounding may leave some length over where there is no arc.
    has_further = common_count + back_count < degree(graph, node)
    further_weight = max(choice.length - common_weight, 0.0) if has_further else 0.0

    # The counters are negative, as the trials of `_biased_step` have used those from 0 up.
    back_mass = choice.back_weight / p
    kind = _uniform(key, -1) * (back_mass + common_weight + further_weight / q)
    if kind < back_mass:
        return choice.back
    fraction = _uniform(key, -2)
    if kind < back_mass + common_weight or further_weight == 0:
        return _common_arc_at(graph, choice, previous, arc, previous_arc, fraction * common_weight)
    return _further_arc_at(graph, choice, previous, arc, previous_arc, fraction * further_weight)


@helper
def _biased_step(graph: Adjacency, previous: int, node: int, p: float, q: float, key: int) -> int:
    """Draw an arc from three parts: the step back, what every other arc weighs, and an excess.

    Common neighbours have the excess if q > 1, and the rest if not. It is drawn by rejection, among
    this node's arcs or, where that fails less, as at a hub, among the previous node's neighbours.
    """
    choice = _choice(graph, node, find_arc(graph, node, previous))
    previous_degree = degree(graph, previous)
    heaviest = graph.heaviest[node] if len(graph.heaviest) else 1.0
    favours_common = q > 1
    # The arcs to common neighbours can weigh no more than this.
    common_bound = previous_degree * heaviest
    draws_by_previous = favours_common and common_bound < choice.length

    back_mass = choice.back_weight / p
    # A draw below this mass is never rejected.
    certain_mass = back_mass + min(1.0, 1 / q) * choice.length
    excess_mass = abs(1 - 1 / q) * (common_bound if draws_by_previous else choice.length)

    trials = _FEWEST_TRIALS + min(degree(graph, node), previous_degree) // _ARCS_PER_TRIAL
    for trial in range(trials):
        counter = _DRAWS_PER_TRIAL * trial
        mass = _uniform(key, counter) * (certain_mass + excess_mass)
        fraction = _uniform(key, counter + 1)
        if mass < back_mass:
            return choice.back
        if mass >= certain_mass and draws_by_previous:
            neighbour = graph.targets[graph.starts[previous] + int(fraction * previous_degree)]
            arc = find_arc(graph, node, neighbour)
            threshold = _uniform(key, counter + 2) * heaviest
            if arc >= 0 and arc != choice.back and _weight(graph, choice.first, arc) > threshold:
                return arc
        else:
            arc = _arc_at(graph, choice, fraction * choice.length)
            if mass < certain_mass:
                return arc
            is_common = find_arc(graph, previous, graph.targets[arc]) >= 0
            if is_common == favours_common:
                return arc
    return _counted_step(graph, previous, node, choice, p, q, key)


@kernel
def _walk(graph: Adjacency, p: float, q: float, key: int, walks: Matrix[Ids]) -> None:
    """Continue each row of `walks` from its first node, as far as it can go or has room.

    All the walks take each step together, so that their waits for memory overlap.
    """
    length = walks.shape[1] - 1  # The last column keeps its LINE_END.
    for step in range(1, length):
        for number in range(len(walks)):
            walk = walks[number]
            node = walk[step - 1]
            if node == LINE_END or not degree(graph, node):
                continue
            # The key follows from the walk's first node, so the batches do not affect the result.
            high, low = random_halves(key, walk[0] * length + step)
            step_key = high << 32 | low
            if step == 1 or (p == 1 and q == 1):
                choice = _choice(graph, node, back=-1)
                arc = _arc_at(graph, choice, _uniform(step_key, 0) * choice.length)
            else:
                previous = walk[step - 2]
                arc = _biased_step(graph, previous, node, p, q, step_key)
            walk[step] = graph.targets[arc]


def starts_of_walks(graph: Adjacency, settings: WalkSettings) -> Iterator[tuple[int, Ids]]:
    """Yield batches of the nodes at which walks start, each after the number of its round."""
    walks_at_once = math.ceil(_STEPS_AT_ONCE / settings.walk_length)
    for round_ in range(settings.walks):
        order = np.empty(graph.nodes, np.int32)
        fill_permutation(order, random_key(settings.seed, "walk order", round_))
        for first in range(0, graph.nodes, walks_at_once):
            yield round_, order[first : first + walks_at_once]


def draw_walks(graph: Adjacency, settings: WalkSettings, round_: int, nodes: Ids) -> Ids:
    """Return a walk from each of `nodes` in this round, with one LINE_END after each."""
    walks = np.full((len(nodes), settings.walk_length + 1), LINE_END, np.int32)
    walks[:, 0] = nodes
    key = random_key(settings.seed, "walks", round_)
    _walk(graph, p=settings.p, q=settings.q, key=key, walks=walks)
    # A walk that met a dead end is followed by several LINE_ENDs, of which only the first stays.
    ids = walks.ravel()
    is_node = ids != LINE_END
    return ids[np.append(True, is_node[1:] | is_node[:-1])]
