"""Batches of edges, from cells of text or from a program's pairs and triples."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fw2v.errors import Fw2vError, SettingError, brief
from fw2v.sources.rows import as_token_lines
from fw2v.types import SENTENCE_END, Doubles, Longs

EDGES_AT_ONCE = 50_000
_MAX_WEIGHT = 1e100


class Places(NamedTuple):
    """Where the edges of a batch are, for a message."""

    unit: str
    numbers: Longs
    origin: str

    def name(self, at: int) -> str:
        return f"{self.unit} {self.numbers[at]:,} of {self.origin}"


class Edges(NamedTuple):
    """Some edges: a line for the source and then the target of each, and any weights."""

    nodes: bytes
    weights: Doubles | None


def _as_number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def checked_weights(cells: Sequence[Any], places: Places) -> Doubles:
    """Return the `cells` as numbers, or refuse the first that cannot be a weight."""
    try:
        weights = np.fromiter(map(float, cells), float, len(cells))
    except (TypeError, ValueError, OverflowError):
        weights = np.fromiter(map(_as_number, cells), float, len(cells))
    is_valid = (weights >= 0) & (weights <= _MAX_WEIGHT)
    if not is_valid.all():
        at = int(is_valid.argmin())
        cell = cells[at].decode(errors="replace") if isinstance(cells[at], bytes) else cells[at]
        found = "no weight" if cell in (None, "") else f"the weight {brief(cell)}"
        raise Fw2vError(
            f"{places.name(at)} has {found}. Every edge needs a number from 0 to "
            f"{_MAX_WEIGHT:g}, or none may have one."
        )
    return weights


def edges_of_cells(nodes: Sequence[str], weights: Sequence[Any] | None, places: Places) -> Edges:
    """Return the edges whose sources and targets alternate in `nodes`."""
    stripped = list(map(str.strip, nodes))
    for fault, cell in ("lacks a node", ""), (f"has the node {SENTENCE_END}", SENTENCE_END):
        if cell in stripped:
            raise Fw2vError(f"{places.name(stripped.index(cell) // 2)} {fault}. Mend or remove it.")
    return Edges(
        as_token_lines(stripped), None if weights is None else checked_weights(weights, places)
    )


def _as_id(node: Any) -> str:
    if isinstance(node, str):
        return node
    if node is None or (isinstance(node, float) and np.isnan(node)):
        return ""
    is_whole = isinstance(node, numbers.Real) and not isinstance(node, int) and node % 1 == 0
    return str(int(node) if is_whole else node)  # an array with weights has 7.0 for the id 7


def _cells_of(edge: Any, number: int) -> tuple[Any, ...]:
    is_listed = isinstance(edge, Iterable) and not isinstance(edge, str | bytes | Mapping)
    cells = tuple(edge) if is_listed else ()
    if len(cells) not in (2, 3):
        raise SettingError(
            f"Item {number:,} of the edges is {brief(edge)}, and not (source, target) or (source, "
            "target, weight)."
        )
    if len(cells) == 3 and isinstance(cells[2], Mapping):  # NetworkX's attributes
        return (*cells[:2], cells[2]["weight"]) if "weight" in cells[2] else cells[:2]
    return cells


def edges_of_program(given: Iterable[Any]) -> Iterator[Edges]:
    """Yield the edges of pairs, or of triples with a weight."""
    rows = map(_cells_of, given, itertools.count())
    for first in itertools.count(0, EDGES_AT_ONCE):
        if not (batch := list(itertools.islice(rows, EDGES_AT_ONCE))):
            return
        nodes = [_as_id(node) for cells in batch for node in cells[:2]]
        is_weighted = any(len(cells) == 3 for cells in batch)
        weights = [(*cells, None)[2] for cells in batch] if is_weighted else None
        yield edges_of_cells(
            nodes, weights, Places("Item", first + np.arange(len(batch)), "the edges")
        )
