"""`-propagate 1`: smoothing the trained node vectors X over their graph.

    Y = unit((P + P² + P³) X)        vectors = unit(Y W)        W = (Yᵀ D Y)^(-1/4)

`unit` scales each row to length 1. P takes the weighted mean of a node and its neighbours, and D
has each node's degree. The whitening W weakens the few directions that smoothing leaves dominant.

This follows the spectral propagation of ProNE (Zhang et al. 2019). Its filter takes 19 sparse
products, and these three do as well. W is its SVD without the rotation, which would be another in
every run.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from fw2v.formats.propagation import Propagated, Propagation
from fw2v.settings.models import TrainSettings
from fw2v.sources.graph.adjacency import Adjacency, node_blocks, relative_weights
from fw2v.sources.graph.source import Graph
from fw2v.system.checked import whole
from fw2v.system.parallel import map_in_order
from fw2v.types import Doubles, Floats, Ids, Longs
from fw2v.vectors.cosines import inverses, lengths, units

Item = TypeVar("Item")

_HOPS = 3
# A hub says less about a node than its other neighbours do. So the weight of a neighbour is
# divided by this power of its degree plus one.
_HUB_DISCOUNT = 0.1
_WHITENING_POWER = 0.25  # A power of 0.5 would make all directions equal, and with them the noise.
# No direction counts as having less than this share of the greatest variance. A graph with fewer
# nodes than dimensions leaves some directions with none.
_LEAST_VARIANCE = 1e-6
_NUMBERS_AT_ONCE = 1 << 19


class _Block(NamedTuple):
    """Some rows of P."""

    rows: Ids  # These are the nodes' rows in the model.
    own_shares: Floats  # This column has each node's share in its own mean.
    shares: sparse.csr_array  # Its columns are the rows of the model.


def _for_each(work: Callable[[Item], None], items: Iterable[Item], threads: int) -> None:
    """Do `work` on all threads. The items are the same at any number, and so is the result."""
    for _ in map_in_order(work, items, threads):
        pass


def _links(adjacency: Adjacency, directed: bool) -> sparse.csr_array:
    """Return the weight between each two nodes, whichever way their edges point."""
    shape = adjacency.nodes, adjacency.nodes
    # If the starts had 64 bits, SciPy would copy the targets to that type.
    fits_32_bits = len(adjacency.targets) <= np.iinfo(np.int32).max
    starts = adjacency.starts.astype(np.int32) if fits_32_bits else adjacency.starts
    links = sparse.csr_array((relative_weights(adjacency), adjacency.targets, starts), shape=shape)
    # A node with no way out is known only by those that point to it.
    return links + links.T if directed else links


class _NeighbourMeans:
    """The matrix P, for the rows of a model. A word that is not in the graph is its own mean.

    :ivar degrees: Each word's number of neighbours.
    """

    def __init__(self, graph: Graph, words: list[str], settings: TrainSettings) -> None:
        self._threads = settings.threads
        links = _links(graph.adjacency, settings.directed)
        rows = graph.nodes.positions_in(words)
        if (rows < 0).any():  # -min-count or -max-vocab has left nodes out.
            known = np.flatnonzero(rows >= 0)
            links = links[known][:, known]
            rows = rows[known]
        node_degrees = np.diff(links.indptr)
        discounts = (node_degrees + 1.0) ** -_HUB_DISCOUNT
        self.degrees = np.zeros(len(words), np.int64)
        self.degrees[rows] = node_degrees

        def block_of(nodes: slice) -> _Block:
            arcs = links[nodes]
            degrees = node_degrees[nodes]
            sources = np.repeat(np.arange(len(degrees)), degrees)
            # A node counts as one more of its neighbours, with their mean weight.
            mean_weights = np.bincount(sources, arcs.data, len(degrees)) / degrees.clip(1)
            own_weights = np.where(mean_weights > 0, mean_weights, 1) * discounts[nodes]
            weights = arcs.data * discounts[arcs.indices]
            totals = own_weights + np.bincount(sources, weights, len(degrees))
            shares = (weights / totals[sources]).astype(np.float32)
            return _Block(
                rows=rows[nodes],
                own_shares=(own_weights / totals).astype(np.float32)[:, np.newaxis],
                shares=sparse.csr_array(
                    (shares, rows[arcs.indices], arcs.indptr), shape=(len(degrees), len(words))
                ),
            )

        slices = (slice(first, stop) for first, stop in node_blocks(links.indptr))
        self._blocks = list(map_in_order(block_of, slices, self._threads))

    def times(self, vectors: Floats) -> Floats:
        """Return P times `vectors`, which must be contiguous, or each block would copy them."""
        means = vectors.copy()

        def fill(block: _Block) -> None:
            block_means = block.shares @ vectors
            block_means += block.own_shares * vectors[block.rows]
            means[block.rows] = block_means

        _for_each(fill, self._blocks, self._threads)
        return means


def _smoothed(trained: Floats, means: _NeighbourMeans) -> Floats:
    """Return Y, by Horner's rule."""
    total = means.times(np.ascontiguousarray(trained))
    for _ in range(_HOPS - 1):
        total += trained
        total = means.times(total)
    total *= inverses(lengths(total))[:, np.newaxis]
    return total


def _slices_of_rows(matrix: Floats) -> list[slice]:
    step = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
    return [slice(start, start + step) for start in range(0, len(matrix), step)]


def _whitening(smoothed: Floats, degrees: Longs, threads: int) -> Floats:
    """Return W, scaled so that it leaves the strongest direction as it is."""

    def moments_of(rows: slice) -> Doubles:
        weighted = smoothed[rows] * np.sqrt(degrees[rows])[:, np.newaxis]
        return np.asarray(weighted.T @ weighted, float)

    moments = sum(map_in_order(moments_of, _slices_of_rows(smoothed), threads))
    variances, directions = np.linalg.eigh(moments)
    if not variances[-1] > 0:  # No two nodes that have a vector are linked.
        return np.eye(len(variances), dtype=np.float32)
    factors = (variances / variances[-1]).clip(_LEAST_VARIANCE) ** -_WHITENING_POWER
    return ((directions * factors) @ directions.T).astype(np.float32)


def _whiten(vectors: Floats, whitening: Floats, threads: int) -> None:
    """Turn Y into the vectors, in place."""

    def whiten_rows(rows: slice) -> None:
        vectors[rows] = units(vectors[rows] @ whitening)

    _for_each(whiten_rows, _slices_of_rows(vectors), threads)


def _absent_neighbours(earlier_degrees: Longs, degrees: Longs) -> Doubles:
    """Estimate how many of each node's earlier neighbours the edges of an update do not list.

    The model holds no edges, so the degrees must tell. A list of the whole graph is at least as
    long for every node as the earlier one, and repeats it. A far shorter list repeats little.
    """
    possible_repeats = np.minimum(earlier_degrees, degrees)
    repeated_share = possible_repeats.sum(dtype=float) / max(earlier_degrees.sum(dtype=float), 1)
    absent: Doubles = earlier_degrees - repeated_share * possible_repeats
    return absent


def _merge(vectors: Floats, means: _NeighbourMeans, earlier: Propagated, freeze: bool) -> Longs:
    """Mix the `earlier` vectors into those of an update, in place, and return the new degrees.

    A node's earlier vector stands for those of its neighbours that the update does not list.
    """
    inherited = len(earlier.vectors)
    old_nodes = vectors[:inherited]
    listed = means.degrees[:inherited]
    absent = _absent_neighbours(earlier.propagation.degrees, listed)
    is_unchanged = (listed == 0) | freeze
    earlier_shares = (absent / (absent + listed).clip(1)).astype(np.float32)[:, np.newaxis]
    for rows in _slices_of_rows(old_nodes):
        shares = earlier_shares[rows]
        mixed = units(shares * earlier.vectors[rows] + (1 - shares) * old_nodes[rows])
        old_nodes[rows] = np.where(is_unchanged[rows, np.newaxis], earlier.vectors[rows], mixed)
    if len(vectors) > inherited:
        # Only now do the neighbours of a new node carry what is known of the earlier graph.
        vectors[inherited:] = units(means.times(vectors)[inherited:])
    degrees = means.degrees.copy()
    degrees[:inherited] += np.rint(absent).astype(np.int64)
    return degrees


def propagate(
    trained: Floats,
    words: list[str],
    graph: Graph,
    settings: TrainSettings,
    earlier: Propagated | None = None,
) -> Propagated:
    """Smooth trained vectors over a graph.

    :param trained: A vector for each word. They are left as they are.
    :param words: The model's words. They need not all be nodes, nor all nodes be among them.
    :param graph: The graph that was walked.
    :param settings: The run's settings.
    :param earlier: The vectors of the model that this run updates, which are of the first words.
        Its whitening is kept, and a node that the graph lacks keeps its vector.
    """
    means = _NeighbourMeans(graph, words, settings)
    vectors = _smoothed(trained, means)
    degrees = means.degrees
    # On several threads, BLAS would add in an order that depends on their number.
    with threadpool_limits(1, "blas"):
        if earlier:
            whitening = whole(earlier.propagation.whitening)
        else:
            whitening = _whitening(vectors, degrees, settings.threads)
        _whiten(vectors, whitening, settings.threads)
    if earlier:
        degrees = _merge(vectors, means, earlier, settings.freeze)
    return Propagated(vectors, Propagation(whitening, degrees))
