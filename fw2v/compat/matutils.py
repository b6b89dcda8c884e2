"""The functions of `gensim.matutils` that scripts use on dense vectors."""

from typing import Any

import numpy as np

from fw2v.compat.absent import missing_attribute
from fw2v.errors import SettingError, brief

_NORMS = {"l1": 1, "l2": 2, "unique": 0}


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Scale an array to length 1. One of zeros stays so."""
    if not isinstance(vec, np.ndarray) or norm not in _NORMS:
        raise SettingError(f"unitvec takes a NumPy array and one of {[*_NORMS]}, not {brief(vec)}.")
    length = float(np.linalg.norm(vec.ravel(), _NORMS[norm])) or 1.0
    return (vec / length, length) if return_norm else vec / length


def argsort(x: Any, topn: int | None = None, reverse: bool = False) -> Any:
    """Return the indices of the `topn` smallest values, or of the largest if `reverse`."""
    values = -np.asarray(x, float) if reverse else np.asarray(x)
    return np.argsort(values, kind="stable")[: None if topn is None else max(topn, 0)]


__getattr__ = missing_attribute(__name__)
