"""The functions of `gensim.matutils` that scripts use on dense vectors."""

import math
from typing import Any

import numpy as np

from fw2v.compat.absent import missing_attribute
from fw2v.errors import SettingError, brief
from fw2v.vectors import cosines

# These are the orders of NumPy's norm, by gensim's names.
_NORMS = {"l1": 1, "l2": 2, "unique": 0}


def _length(array: Any, norm: str) -> float:
    return float(np.linalg.norm(array.ravel(), _NORMS[norm]))


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Return an array scaled to length 1. One of zeros stays so.

    :param vec: A NumPy array. Sparse vectors are refused.
    :param norm: The length is Euclidean for "l2", the sum of the absolute values for "l1", and the
        number of values other than 0 for "unique".
    :param return_norm: Return a pair of the result and the length that it was divided by.
    """
    if not isinstance(vec, np.ndarray) or norm not in _NORMS:
        raise SettingError(f"unitvec takes a NumPy array and one of {[*_NORMS]}, not {brief(vec)}.")
    length = (math.sqrt(cosines.square(vec)) if norm == "l2" else 0) or _length(vec, norm) or 1.0
    return (vec / length, length) if return_norm else vec / length


def argsort(x: Any, topn: int | None = None, reverse: bool = False) -> Any:
    """Return the indices that put values in ascending order.

    :param x: The values.
    :param topn: Return only this many first indices. None returns all.
    :param reverse: Start from the largest value instead.
    """
    values = -np.asarray(x, float) if reverse else np.asarray(x)
    if topn is not None and values.ndim == 1 and 0 < topn < len(values):
        # No value above the last of those can be among them. A NaN is, only if that one is NaN.
        (rows,) = (~(values > np.partition(values, topn - 1)[topn - 1])).nonzero()
        return rows[values[rows].argsort(kind="stable")[:topn]]
    order = np.argsort(values, kind="stable")
    return order if topn is None else order[: max(topn, 0)]


__getattr__ = missing_attribute(__name__)
