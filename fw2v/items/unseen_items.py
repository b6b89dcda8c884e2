"""Output vectors for the items that have features, but have never occurred."""

import numpy as np

from fw2v.formats.items import Catalog
from fw2v.types import Flags, Floats, Longs

_ITERATIONS = 30
_RIDGE = 1.0  # The penalty weighs as much as an item that was seen once.


def fill_unseen_outputs(outputs: Floats, counts: Longs, catalog: Catalog, unseen: Flags) -> None:
    """Set the `unseen` rows by a ridge regression of the other items' rows on their features.

    An item's row is better known the more often it was seen, so its weight grows with its count.

    :param outputs: The output vector of each item, which is changed in place.
    :param counts: How often each item occurred.
    :param catalog: The features of each item.
    :param unseen: Whether each item's row is to be set.
    """
    from scipy import sparse

    ones = np.ones(len(catalog.rows), np.float32)
    features = sparse.csr_array(
        (ones, catalog.rows, catalog.starts), shape=(len(outputs), len(catalog.features))
    )
    seen = np.flatnonzero(counts)
    seen_features = features[seen]
    weights = np.log2(1 + counts[seen], dtype=np.float32)[:, np.newaxis]
    mean = (weights * outputs[seen]).sum(axis=0) / weights.sum()

    # The normal equations are (gram + ridge) @ coefficients = moments.
    gram = seen_features.T @ seen_features.multiply(weights)
    moments = seen_features.T @ (weights * (outputs[seen] - mean))
    # Jacobi's iteration solves them, with the row sums for a diagonal so that it always converges.
    diagonal = gram.sum(axis=1)[:, np.newaxis] + _RIDGE
    coefficients = np.zeros_like(moments)
    for _ in range(_ITERATIONS):
        residuals = moments - gram @ coefficients - _RIDGE * coefficients
        coefficients += residuals / diagonal
    outputs[unseen] = mean + features[np.flatnonzero(unseen)] @ coefficients
