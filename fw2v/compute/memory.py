"""Allocation of matrices in the padded, aligned layout that the kernels need."""

import numpy as np

from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.errors import Fw2vError
from fw2v.system import machine
from fw2v.system.pages import HUGE_PAGE, zero_pages
from fw2v.types import Floats


def padded_width(size: int) -> int:
    """Round `size` up to whole registers, which kernels work on. The padding stays zero."""
    return -(-size // LANES) * LANES


def row_stride(size: int) -> int:
    """Round `size` up to whole cache lines, so that no two rows suffer false sharing."""
    return -(-size // CACHE_LINE) * CACHE_LINE


def check_memory(rows: int, size: int, matrices: float) -> None:
    """Raise an error unless so many `matrices` of `rows` by `size` fit in memory."""
    needed, available = matrices * 4 * rows * row_stride(size), machine.usable_memory()
    if needed > available:
        raise Fw2vError(
            f"{rows:,} words at -size {size} need {needed / 1e9:,.1f} GB of memory, and there "
            f"are {available / 1e9:,.1f} GB. Lower -size, raise -min-count or set -max-vocab."
        )


def zeros_on_huge_pages(count: int) -> Floats:
    """Allocate `count` zeros, on huge pages if the system has them and they fill enough of one."""
    spare = 2 * HUGE_PAGE if 4 * count >= HUGE_PAGE // 8 else 0
    try:
        pages = zero_pages(4 * count + spare or 1)
    except OSError as error:
        raise MemoryError(f"A matrix needs {4 * count / 1e9:,.1f} GB.") from error
    start = -np.frombuffer(pages, np.uint8).ctypes.data % HUGE_PAGE if spare else 0
    return np.frombuffer(pages, np.float32, count, start)


def aligned_zeros(rows: int, size: int) -> Floats:
    """Allocate a zero matrix of `row_stride(size)` columns."""
    return zeros_on_huge_pages(rows * row_stride(size)).reshape(rows, row_stride(size))


def flat_view(matrix: Floats) -> tuple[Floats, int]:
    """Return a 1-D view of `matrix` and its row stride, as kernels are slow on a view with gaps."""
    stride = matrix.strides[0] // 4
    span = (len(matrix) - 1) * stride + matrix.shape[1] if len(matrix) else 0
    return np.lib.stride_tricks.as_strided(matrix, (span,), (4,), writeable=False), stride
