"""Matrices laid out for the kernels."""

import contextlib
import mmap

import numpy as np

from fw2v.arrays import Floats
from fw2v.simd import CACHE_LINE, LANES


def padded_width(size: int) -> int:
    """The columns that kernels work on: whole registers. The padding is zero and stays zero."""
    return -(-size // LANES) * LANES


def row_stride(size: int) -> int:
    """Rows take whole cache lines, so that two threads never fight over a line by accident."""
    return -(-size // CACHE_LINE) * CACHE_LINE


def aligned_zeros(rows: int, size: int) -> Floats:
    """A zero matrix of `row_stride(size)` columns, on huge pages where the system has them."""
    stride = row_stride(size)
    pages = mmap.mmap(-1, 4 * rows * stride, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.float32).reshape(rows, stride)
