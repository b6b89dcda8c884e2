"""Matrices from a file, whose checksums are verified lazily, as rows are read."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol

import numpy as np

from fw2v.system import machine
from fw2v.system.checksums import crc32
from fw2v.system.parallel import map_in_order
from fw2v.types import Flags, Floats


class CheckedRows:
    """A matrix with a CRC-32 for each block of rows, which is verified on the block's first use."""

    def __init__(
        self,
        matrix: Floats,
        block_rows: int,
        checksums: Sequence[int],
        refuse: Callable[[], NoReturn],
        rows: int | None = None,
        unchecked: Flags | None = None,
    ) -> None:
        """Wrap `matrix`, without reading any of it.

        :param matrix: All the rows that the checksums cover.
        :param block_rows: The number of rows in a block.
        :param checksums: The CRC-32 of each block.
        :param refuse: Raises the error that reports a damaged block.
        :param rows: Show only this many first rows; None shows all.
        :param unchecked: Whether each block has yet to be verified. The views of one matrix share
            this array, so that none repeats the work of another.
        """
        self._matrix = matrix
        self._block_rows = block_rows
        self._checksums = checksums
        self._refuse = refuse
        self._visible = matrix[:rows]
        self._unchecked = np.ones(len(checksums), np.bool_) if unchecked is None else unchecked
        self.shape = self._visible.shape

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the rows as a plain array, which does not depend on the file."""
        return np.asarray, (self.whole,)

    def __len__(self) -> int:
        return len(self._visible)

    def __getitem__(self, rows: Any) -> Floats:
        return self.verified_at(rows)[rows]

    def first(self, rows: int) -> "CheckedRows":
        """Return a view of the first so many `rows`, without verifying them."""
        return CheckedRows(
            matrix=self._matrix,
            block_rows=self._block_rows,
            checksums=self._checksums,
            refuse=self._refuse,
            rows=min(rows, len(self)),
            unchecked=self._unchecked,
        )

    def verified_at(self, rows: Any) -> Floats:
        """Verify the blocks that hold the row numbers `rows`, and return the whole matrix."""
        if self._unchecked.any():
            is_wanted = np.zeros_like(self._unchecked)
            is_wanted[np.asarray(rows, np.int64) // self._block_rows] = True
            self._check_blocks(is_wanted)
        return self._visible

    @property
    def is_verified(self) -> bool:
        """Whether every row has been verified by now."""
        return not self._unchecked.any()

    @property
    def whole(self) -> Floats:
        """The matrix, with every row verified."""
        block_count = math.ceil(len(self) / self._block_rows)
        self._check_blocks(np.ones(block_count, np.bool_))
        return self._visible

    def _check_blocks(self, is_wanted: Flags) -> None:
        blocks = np.flatnonzero(self._unchecked[: len(is_wanted)] & is_wanted).tolist()
        if blocks:
            list(map_in_order(self._check_block, blocks, threads=machine.usable_cores()))

    def _check_block(self, block: int) -> None:
        start = block * self._block_rows
        rows = self._matrix[start : start + self._block_rows]
        if crc32(rows.data) != self._checksums[block]:
            self._refuse()
        self._unchecked[block] = False


class DeferredRows(Protocol):
    """A matrix whose rows are verified or decoded only as they are used."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def whole(self) -> Floats: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any) -> Floats: ...

    def first(self, rows: int) -> "DeferredRows": ...

    def verified_at(self, rows: Any) -> Floats: ...


LazyRows = Floats | DeferredRows


def whole(rows: LazyRows) -> Floats:
    """Return `rows` as an array, all verified."""
    return rows if isinstance(rows, np.ndarray) else rows.whole


def is_verified(rows: LazyRows) -> bool:
    """Return whether `whole` has nothing left to verify or to decode."""
    return isinstance(rows, np.ndarray) or (isinstance(rows, CheckedRows) and rows.is_verified)


def first(rows: LazyRows, count: int) -> LazyRows:
    """Return the first `count` of `rows`, without verifying them."""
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
        # Mapping's own method would fetch the matrix, and so verify all of it.
        return name in self.unverified

    def __iter__(self) -> Iterator[str]:
        return iter(self.unverified)

    def __len__(self) -> int:
        return len(self.unverified)
