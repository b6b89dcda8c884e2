"""Rows that are mostly zeros, of which only the other numbers are kept."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.system import machine
from fw2v.types import Floats, Ids, Longs

_FLOAT_BYTES = 4


class Sparse(NamedTuple):
    """Compressed sparse rows. Row r has the entries from `starts[r]` to `starts[r + 1]`."""

    starts: Longs
    columns: Ids
    values: Floats

    @classmethod
    def none(cls) -> "Sparse":
        """Return one without rows, to stand in where a matrix is not sparse."""
        return cls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))


class SparseRows:
    """Consecutive rows of a sparse matrix. Indexing gives dense copies of those that it selects."""

    def __init__(self, sparse: Sparse, rows: range, size: int) -> None:
        """Show some `rows` of the whole matrix `sparse`, which has `size` columns."""
        self.sparse = sparse
        self._rows = rows
        self.shape = len(rows), size

    @classmethod
    def of(cls, positions: Longs, values: Floats, shape: tuple[int, int]) -> "SparseRows":
        """Return a matrix with the given entries, or raise ValueError if they do not fit it.

        :param positions: The place of each entry, were the matrix flattened. They ascend.
        """
        row_count, size = shape
        if values.shape != positions.shape:
            raise ValueError("its sparse numbers differ in number from their places")
        bounded = np.concatenate([[-1], positions, [row_count * size]])
        if np.any(bounded[1:] <= bounded[:-1]):
            raise ValueError("its sparse numbers are out of order, or outside their matrix")
        sparse = Sparse(
            starts=np.searchsorted(positions, np.arange(row_count + 1) * size),
            columns=(positions % size).astype(np.int32),
            values=values.astype(np.float32),
        )
        return cls(sparse, range(row_count), size)

    def entries(self) -> tuple[Longs, Floats]:
        """Return the positions and the values of the whole matrix, as `of` takes them."""
        starts, columns, values = self.sparse
        row_positions = np.arange(len(starts) - 1) * self.shape[1]
        return np.repeat(row_positions, np.diff(starts)) + columns, values

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Floats:
        """Return the rows that a slice or a sequence of numbers selects."""
        starts, columns, values = self.sparse
        selection = rows if isinstance(rows, slice) else np.array(rows, int)
        own_starts = starts[self._rows.start : self._rows.stop + 1]
        firsts = own_starts[:-1][selection]
        lengths = own_starts[1:][selection] - firsts
        entries = np.repeat(firsts - (lengths.cumsum() - lengths), lengths)
        entries += np.arange(len(entries))
        dense = np.zeros((len(firsts), self.shape[1]), np.float32)
        dense[np.repeat(np.arange(len(firsts)), lengths), columns[entries]] = values[entries]
        return dense

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.whole, dtype) if copy else np.asarray(self.whole, dtype)

    def part(self, rows: slice) -> "SparseRows":
        """Return some consecutive `rows`, still sparse."""
        return SparseRows(self.sparse, self._rows[rows], self.shape[1])

    def first(self, rows: int) -> "SparseRows":
        """Return so many first `rows`, still sparse."""
        return self.part(slice(rows))

    def verified_at(self, rows: Any) -> Floats:
        """Return the whole matrix. Its checksums were verified when it was read."""
        return self.whole

    @cached_property
    def whole(self) -> Floats:
        """All the rows, with their zeros."""
        needed = _FLOAT_BYTES * self.shape[0] * self.shape[1]
        available = machine.usable_memory()
        if needed > available:
            raise Fw2vError(
                f"This needs all {len(self):,} vectors of size {self.shape[1]:,} at once, which "
                f"would take {needed / 1e6:,.0f} MB, and there are {available / 1e6:,.0f} MB. "
                "Free some memory."
            )
        return self[:]
