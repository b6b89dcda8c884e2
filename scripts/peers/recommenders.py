"""The usual simple recommenders, in SciPy, with the options that each is tuned over.

They share nothing with fw2v. Each scores every item for a matrix of contexts, which has a row for a
context and a weight for each of its items.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

Line = NDArray[np.int32]
Scores = NDArray[np.float32]
Scorer = Callable[[Any], Scores]

# EASE inverts a dense matrix, which for all the items of a shop would take hours.
EASE_ITEMS = 6000


def strongest_by_row(matrix: Any, count: int) -> Any:
    """Return a sparse `matrix` with only the `count` largest entries of each row."""
    matrix = sparse.csr_array(matrix)
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


class Log:
    """The baskets or sessions to learn from, whose items are numbers below `item_count`."""

    def __init__(self, lines: Sequence[Line], item_count: int) -> None:
        self._items = np.concatenate(lines)
        self._lines = np.repeat(np.arange(len(lines)), list(map(len, lines)))
        self.item_count = item_count
        self.counts = np.bincount(self._items, minlength=item_count).astype(np.float32)
        ones = np.ones(len(self._items), np.float32)
        shape = len(lines), item_count
        self.by_line = sparse.csr_array((ones, (self._lines, self._items)), shape=shape).sign()
        self.line_counts = self.by_line.sum(axis=0)

    @functools.cached_property
    def together(self) -> Any:
        """The number of lines that have each pair of different items."""
        gram = (self.by_line.T @ self.by_line).tocsr()
        return gram - sparse.diags_array(gram.diagonal())

    def following(self, radius: int) -> Any:
        """Return the sum of 1 / distance for each item and one up to `radius` steps after it."""
        firsts = []
        seconds = []
        weights = []
        for distance in range(1, radius + 1):
            places = np.flatnonzero(self._lines[distance:] == self._lines[:-distance])
            firsts.append(self._items[places])
            seconds.append(self._items[places + distance])
            weights.append(np.full(len(places), 1 / distance, np.float32))
        pairs = np.concatenate(firsts), np.concatenate(seconds)
        return sparse.csr_array((np.concatenate(weights), pairs), shape=(self.item_count,) * 2)


def _by_table(table: Any) -> Scorer:
    return lambda contexts: (contexts @ table).toarray()


def commonest(log: Log) -> Scorer:
    """Score nothing, so that the ties go to the commonest items."""
    return lambda contexts: np.zeros(contexts.shape, np.float32)


def item_knn(log: Log, neighbours: int, shrinkage: float, asymmetry: float) -> Scorer:
    """Score by the cosine of two items' lines, which may weigh one item more (Aiolli 2013)."""
    pairs = log.together.tocoo(copy=True)
    counts = log.line_counts
    pairs.data /= counts[pairs.row] ** asymmetry * counts[pairs.col] ** (1 - asymmetry) + shrinkage
    return _by_table(strongest_by_row(pairs, neighbours))


def sequential_rules(log: Log, radius: int, backward: float, damping: float) -> Scorer:
    """Score by how often and how soon an item followed (Ludewig and Jannach 2018).

    :param backward: The weight of an item that came before.
    :param damping: The power of an item's count by which its score is divided.
    """
    following = log.following(radius)
    rules = (following + backward * following.T).tocoo()
    rules.data /= log.counts[rules.row] * log.counts[rules.col] ** damping
    return _by_table(strongest_by_row(rules, 200))


def session_knn(log: Log, neighbours: int, rarity: float, damping: float) -> Scorer:
    """Score by the lines that are most like the context (Ludewig and Jannach 2018).

    :param rarity: The power of its inverse document frequency by which an item is weighted.
    :param damping: The power of an item's count by which its score is divided.
    """
    counts = log.line_counts.clip(1)
    weights = sparse.diags_array(np.log(log.by_line.shape[0] / counts) ** rarity)
    lengths = sparse.diags_array(log.by_line.sum(axis=1) ** -0.5)
    by_item = (weights @ log.by_line.T @ lengths).tocsr().astype(np.float32)
    damped = (log.by_line @ sparse.diags_array(counts**-damping)).astype(np.float32)
    return lambda contexts: (strongest_by_row(contexts @ by_item, neighbours) @ damped).toarray()


def ease(log: Log, penalty: float, rare_share: float) -> Scorer:
    """Score by a ridge regression of each item on all the others (Steck 2019).

    It is exact among the EASE_ITEMS commonest items.

    :param rare_share: A pair with any other item gets this share of its regression on its own.
    """
    head = np.argsort(-log.line_counts, kind="stable")[:EASE_ITEMS]
    gram = log.together[head][:, head].toarray()
    np.fill_diagonal(gram, log.line_counts[head] + penalty)
    inverse = linalg.inv(gram, overwrite_a=True)
    weights = inverse / -inverse.diagonal()
    np.fill_diagonal(weights, 0)
    is_head = np.isin(np.arange(log.item_count), head)
    rare = log.together.tocoo(copy=True)
    rare.data *= rare_share / (log.line_counts[rare.row] + penalty)
    rare.data[is_head[rare.row] & is_head[rare.col]] = 0
    score_rare = _by_table(strongest_by_row(rare, 200))

    def score(contexts: Any) -> Scores:
        scores = score_rare(contexts)
        scores[:, head] += contexts[:, head] @ weights
        return scores

    return score


def ease_of_few_lines(log: Log, penalty: float) -> Scorer:
    """Do as `ease` does, exactly for all the items, by inverting a matrix of the lines instead."""
    lines = log.by_line
    inverse = linalg.inv((lines @ lines.T).toarray() + penalty * np.eye(lines.shape[0], dtype="f"))
    # By Woodbury's identity, the items' inverse is (I - lines.T @ projection) / penalty.
    projection = (lines.T @ inverse).T
    diagonal = 1 - lines.multiply(projection).sum(axis=0)
    return lambda contexts: (contexts @ lines.T).toarray() @ projection / diagonal


# Each method's options, with the value that tuning starts from first.
METHODS: dict[str, tuple[Callable[..., Scorer], dict[str, Sequence[float]]]] = {
    "commonest": (commonest, {}),
    "item-kNN": (
        item_knn,
        {"asymmetry": (0.5, 0.7), "shrinkage": (20, 2), "neighbours": (100, 500)},
    ),
    "EASE": (ease, {"penalty": (300, 50, 1500), "rare_share": (0.5, 1)}),
    "rules": (
        sequential_rules,
        {"backward": (0.5, 0), "damping": (0.3, 0, 0.5), "radius": (10, 25)},
    ),
    "session-kNN": (
        session_knn,
        {"neighbours": (500, 100, 1500), "rarity": (1, 0, 2), "damping": (0, 0.25)},
    ),
}
