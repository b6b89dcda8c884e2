"""Keeping arrays in step with keys that a program adds or removes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fw2v.compat.keys import Key


class GrowingArray:
    """A buffer with room to spare, so that adding rows one at a time seldom copies them all."""

    def __init__(self) -> None:
        self._buffer: NDArray[Any] = np.empty(0)
        self._view: NDArray[Any] | None = None

    def extended(self, array: NDArray[Any], rows: int) -> NDArray[Any]:
        """Return an array with rows of zeros added, as a view of the buffer.

        :param array: The rows so far. They are copied unless they are the last view returned.
        :param rows: The number of rows to return.
        """
        if array is not self._view or rows > len(self._buffer):
            capacity = max(rows, len(array) * 5 // 4)
            self._buffer = np.zeros((capacity, *array.shape[1:]), array.dtype)
            self._buffer[: len(array)] = array
        self._view = self._buffer[:rows]
        return self._view


def rows_among(keys: Sequence[Key], earlier_keys: Sequence[Key]) -> list[int] | None:
    """Return the row that each key had before, or None if any of them is new.

    :param keys: The keys to look up.
    :param earlier_keys: The keys in the order of the earlier rows.
    """
    rows = {key: row for row, key in enumerate(earlier_keys)}
    if any(key not in rows for key in keys):
        return None
    return [rows[key] for key in keys]
