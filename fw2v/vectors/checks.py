"""Checks of the words, matrices and queries that a user gives to `WordVectors`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fw2v.errors import SettingError, brief
from fw2v.types import Floats

_UNWRITABLE = re.compile("[\0\n\r\ud800-\udfff]")


def check_is_word(word: object) -> None:
    """Refuse anything but a string."""
    if not isinstance(word, str):
        raise SettingError(f"A word is a string, not {brief(word)}. For an id, use str(id).")


def checked_words(words: Iterable[str]) -> list[str]:
    """Return `words` as a new list, if they are distinct strings that a file can hold."""
    if isinstance(words, str | bytes | set | frozenset) or not isinstance(words, Iterable):
        raise SettingError(f"The words must be a list of strings, not {brief(words)}.")
    listed = words.tolist() if isinstance(words, np.ndarray) else list(words)
    for row, word in enumerate(listed):
        if not isinstance(word, str):
            raise SettingError(f"Word {row:,} is {brief(word)}, which is not a string.")
        if _UNWRITABLE.search(word):
            raise SettingError(
                f"The word {brief(word)} holds a line break, NUL or a lone surrogate, which no "
                "vector file can."
            )
    if len(set(listed)) < len(listed):
        commonest, _ = Counter(listed).most_common(1)[0]
        raise SettingError(f"The word {brief(commonest)} is repeated.")
    return listed


def checked_matrix(rows: Any, word_count: int) -> Floats:
    """Return `rows` as a matrix of float32 with contiguous rows, copying only if it is not one."""
    try:
        matrix = np.require(rows, np.float32, ["ALIGNED", "ENSUREARRAY"])
    except (TypeError, ValueError) as error:
        raise SettingError(f"The matrix must be rows of numbers ({error}).") from None
    if matrix.ndim != 2 or len(matrix) != word_count or not matrix.shape[1]:
        raise SettingError(
            f"{word_count:,} word(s) need a matrix of as many rows, "
            f"not one of shape {matrix.shape}."
        )
    row_stride, column_stride = matrix.strides
    if column_stride == matrix.itemsize and row_stride >= matrix.itemsize * matrix.shape[1]:
        return matrix
    return np.ascontiguousarray(matrix)


def checked_vector(query: Any, size: int) -> Floats:
    """Return a query as a vector of float32, if it is `size` real numbers."""
    vector = np.asarray(query)
    is_real = vector.dtype.kind in "fiu"  # floats, signed integers or unsigned ones
    if not is_real or vector.shape != (size,):
        raise SettingError(f"A query is a word or a vector of {size} numbers, not {brief(query)}.")
    return vector.astype(np.float32)
