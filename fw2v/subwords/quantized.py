"""Product-quantized rows (Jégou et al. 2011), which are decoded only as they are needed.

A row is cut into slices of equal width, and each slice is stored as the number of one of 256
centroids. A last code picks the norm, by which the whole row is multiplied.
"""

from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.errors import Fw2vError
from fw2v.system import machine
from fw2v.types import Bytes, Floats, Ids, Longs, Matrix

CENTROIDS = 256  # for each slice

_FLOAT_BYTES = 4
# A matrix is decoded whole only if it then takes at most _MOST_GROWTH times the bytes of its file,
# or at most _SMALL_BYTES. With fastText's default of two columns to a slice, it grows eightfold.
_MOST_GROWTH = 64
_SMALL_BYTES = 1 << 25


class Quantized(NamedTuple):
    """A quantized matrix, as kernels take it."""

    codes: Matrix[Bytes]  # by row: a code for each slice, and then that of the norm
    centroids: Matrix[Floats]  # by code: the centroid of each slice side by side, and then the norm
    width: int  # of each slice but the last, which may be narrower

    @classmethod
    def none(cls) -> "Quantized":
        """Return one without rows, to stand in where a matrix is not quantized."""
        return cls(np.empty((0, 0), np.uint8), np.empty((0, 0), np.float32), width=0)


@helper
def add_decoded(quantized: Quantized, row: int, total: Floats) -> None:
    """Add a row to the first columns of `total`."""
    codes = quantized.codes[np.uint64(row)]
    centroids = quantized.centroids
    size = centroids.shape[1] - 1
    norm = centroids[codes[-1], size]
    start = 0
    for number in range(len(codes) - 1):
        code = codes[number]
        stop = min(start + quantized.width, size)
        for column in range(start, stop):
            total[np.uint64(column)] += norm * centroids[code, np.uint64(column)]
        start = stop


@kernel
def _add_rows(quantized: Quantized, rows: Ids, starts: Longs, sums: Matrix[Floats]) -> None:
    for group in range(len(sums)):
        for at in range(starts[group], starts[group + 1]):
            if rows[at] >= 0:
                add_decoded(quantized, rows[at], sums[group])


class QuantizedRows:
    """Consecutive rows of a quantized matrix. Indexing decodes those that it selects."""

    def __init__(self, quantized: Quantized, rows: range, file_bytes: int) -> None:
        """Wrap some rows, without decoding any.

        :param quantized: The whole matrix.
        :param rows: Those of its rows that are shown.
        :param file_bytes: The length of the file, which bounds the memory that `whole` may take.
        """
        self.quantized = quantized
        self._rows = rows
        self._file_bytes = file_bytes
        self._codes = quantized.codes[rows.start : rows.stop]
        self._whole: Floats | None = None
        self.shape = len(rows), quantized.centroids.shape[1] - 1

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Floats:
        """Return the rows that a slice or a sequence of numbers selects."""
        return self._decoded(self._codes[rows if isinstance(rows, slice) else np.array(rows, int)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.whole, dtype) if copy else np.asarray(self.whole, dtype)

    def part(self, rows: slice) -> "QuantizedRows":
        """Return some consecutive `rows`, without decoding them."""
        return QuantizedRows(self.quantized, self._rows[rows], self._file_bytes)

    def first(self, rows: int) -> "QuantizedRows":
        """Return so many first `rows`, without decoding them."""
        return self.part(slice(rows))

    def reordered(self, order: Longs) -> "QuantizedRows":
        """Return a matrix of the rows that `order` lists, without decoding them."""
        quantized = self.quantized._replace(codes=self._codes[order])
        return QuantizedRows(quantized, range(len(order)), self._file_bytes)

    def verified_at(self, rows: Any) -> Floats:
        """Return the whole matrix. Unlike the rows of a model's archive, these have no checksum."""
        return self.whole

    def sums(self, rows: Ids, starts: Longs) -> Floats:
        """Return the sum of each group g, `rows[starts[g] : starts[g + 1]]`, but for any -1."""
        return self._sums_of(self._codes, rows, starts)

    @property
    def _decoded_bytes(self) -> int:
        return _FLOAT_BYTES * self.shape[0] * self.shape[1]

    @property
    def is_small(self) -> bool:
        """Whether the decoded rows take little memory, whatever their file does."""
        return self._decoded_bytes <= _SMALL_BYTES

    def check_expansion(self) -> None:
        """Refuse to hold a vector for every row, if the file or the memory is far too small."""
        need = (
            f"This needs all {len(self):,} quantized vectors of size {self.shape[1]:,} at once, "
            f"which would take {self._decoded_bytes / 1e6:,.0f} MB"
        )
        if not self.is_small and self._decoded_bytes > _MOST_GROWTH * self._file_bytes:
            raise Fw2vError(
                f"{need}, over {_MOST_GROWTH} times as much as their file. Give the .bin that "
                "the file was made from, or quantize that with a lower -dsub."
            )
        available = machine.usable_memory()
        if self._decoded_bytes > available:
            raise Fw2vError(f"{need}, and there are {available / 1e6:,.0f} MB. Free some memory.")

    @property
    def whole(self) -> Floats:
        """All the rows, which are decoded on first use."""
        if self._whole is None:
            self.check_expansion()
            self._whole = self._decoded(self._codes)
        return self._whole

    def _decoded(self, codes: Bytes) -> Floats:
        rows = np.arange(len(codes), dtype=np.int32)
        return self._sums_of(codes, rows, starts=np.arange(len(codes) + 1))

    def _sums_of(self, codes: Bytes, rows: Ids, starts: Longs) -> Floats:
        sums = np.zeros((len(starts) - 1, self.shape[1]), np.float32)
        _add_rows(self.quantized._replace(codes=codes), rows, starts, sums)
        return sums
