"""The functions of `gensim.matutils` that scripts use on dense vectors."""

from typing import Any

import numpy as np

from fw2v.compat.absent import missing_attribute
from fw2v.errors import SettingError, brief

# These are the orders of NumPy's norm, by gensim's names.
_NORMS = {"l1": 1, "l2": 2, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Return an array scaled to length 1. One of zeros stays so.

    :param vec: A NumPy array. Sparse vectors are refused.
    :param norm: The length is Euclidean for "l2", the sum of the absolute values for "l1", and the
        number of values other than 0 for "unique".
    :param return_norm: Return a pair of the result and the length that it was divided by.
    """
    if not isinstance(vec, np.ndarray) or norm not in _NORMS:
        raise SettingError(f"unitvec takes a NumPy array and one of {[*_NORMS]}, not {brief(vec)}.")
    length = float(np.linalg.norm(vec.ravel(), _NORMS[norm])) or 1.0
    return (vec / length, length) if return_norm else vec / length


def argsort(x: Any, topn: int | None = None, reverse: bool = False) -> Any:
    """Return the indices that put values in ascending order.

    :param x: The values.
    :param topn: Return only this many first indices. None returns all.
    :param reverse: Start from the largest value instead.
    """
    values = -np.asarray(x, float) if reverse else np.asarray(x)
    order = np.argsort(values, kind="stable")
    return order if topn is None else order[: max(topn, 0)]


__getattr__ = missing_attribute(__name__)
