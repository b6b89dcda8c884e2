"""Output vectors for the items that have features, but have never occurred."""

import numpy as np

from fw2v.formats.items import Catalog
from fw2v.types import Flags, Floats, Longs

_ITERATIONS = 30
_RIDGE = 1.0  # in items that were seen once


def fill_unseen_outputs(outputs: Floats, counts: Longs, catalog: Catalog, unseen: Flags) -> None:
    """Set the `unseen` rows by a ridge regression of the other items' rows on their features.

    An item's row is better known the more often it was seen, so its weight grows with its count.
    """
    from scipy import sparse

    shape = len(outputs), len(catalog.features)
    ones = np.ones(len(catalog.rows), np.float32)
    features = sparse.csr_array((ones, catalog.rows, catalog.starts), shape)
    seen = np.flatnonzero(counts)
    known, weights = features[seen], np.log2(1 + counts[seen], dtype=np.float32)[:, np.newaxis]
    mean = (weights * outputs[seen]).sum(axis=0) / weights.sum()
    gram, wanted = known.T @ known.multiply(weights), known.T @ (weights * (outputs[seen] - mean))
    # Jacobi's iteration, with the row sums for a diagonal so that it always converges.
    diagonal, effects = gram.sum(axis=1)[:, np.newaxis] + _RIDGE, np.zeros_like(wanted)
    for _ in range(_ITERATIONS):
        effects += (wanted - gram @ effects - _RIDGE * effects) / diagonal
    outputs[unseen] = mean + features[np.flatnonzero(unseen)] @ effects
