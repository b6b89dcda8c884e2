"""Memory-mapped matrices whose checksums are verified lazily, as rows are read."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from fw2v.system import machine
from fw2v.system.parallel import map_in_order
from fw2v.types import Flags, Floats


class CheckedRows:
    """A matrix with a CRC-32 for each block of `block_rows` rows. `refuse` reports damage."""

    def __init__(
        self,
        matrix: Floats,
        block_rows: int,
        checksums: Sequence[int],
        refuse: Callable[[], NoReturn],
        rows: int | None = None,
        unchecked: Flags | None = None,
    ) -> None:
        self._matrix, self._block_rows, self._checksums = matrix, block_rows, checksums
        self._refuse, self._visible = refuse, matrix[:rows]
        self._unchecked = np.ones(len(checksums), np.bool_) if unchecked is None else unchecked
        self.shape = self._visible.shape

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.whole,)

    def __len__(self) -> int:
        return len(self._visible)

    def first(self, rows: int) -> "CheckedRows":
        blocks = self._matrix, self._block_rows, self._checksums
        return CheckedRows(*blocks, self._refuse, min(rows, len(self)), self._unchecked)

    def _check(self, block: int) -> None:
        rows = self._matrix[block * self._block_rows : (block + 1) * self._block_rows]
        if zlib.crc32(rows.data) != self._checksums[block]:
            self._refuse()
        self._unchecked[block] = False

    def _check_all(self, wanted: Flags) -> None:
        if blocks := np.flatnonzero(self._unchecked[: len(wanted)] & wanted).tolist():
            list(map_in_order(self._check, blocks, machine.usable_cores()))

    def verified_at(self, rows: Any) -> Floats:
        if self._unchecked.any():
            wanted = np.zeros_like(self._unchecked)
            wanted[np.asarray(rows, np.int64) // self._block_rows] = True
            self._check_all(wanted)
        return self._visible

    def __getitem__(self, rows: Any) -> Floats:
        return self.verified_at(rows)[rows]

    @property
    def whole(self) -> Floats:
        self._check_all(np.ones(-(-len(self) // self._block_rows), np.bool_))
        return self._visible


LazyRows = Floats | CheckedRows


def whole(rows: LazyRows) -> Floats:
    return rows if isinstance(rows, np.ndarray) else rows.whole


def first(rows: LazyRows, count: int) -> LazyRows:
    return rows[:count] if isinstance(rows, np.ndarray) else rows.first(count)


def verified_at(rows: LazyRows, wanted: Any) -> Floats:
    """Verify the rows `wanted`, and return the whole matrix for a kernel that reads only them."""
    return rows if isinstance(rows, np.ndarray) else rows.verified_at(wanted)


class Matrices(Mapping[str, Floats]):
    """A mapping of matrices by name, which verifies each on first access."""

    def __init__(self, unverified: Mapping[str, LazyRows]) -> None:
        self.unverified = unverified

    def __getitem__(self, name: str) -> Floats:
        return whole(self.unverified[name])

    def __contains__(self, name: object) -> bool:
        return name in self.unverified

    def __iter__(self) -> Iterator[str]:
        return iter(self.unverified)

    def __len__(self) -> int:
        return len(self.unverified)
