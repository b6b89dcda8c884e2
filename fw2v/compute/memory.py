"""Allocation of matrices in the padded, aligned layout that the kernels need."""

import numpy as np

from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.errors import Fw2vError
from fw2v.system import machine
from fw2v.system.pages import HUGE_PAGE, zero_pages
from fw2v.types import Floats

_FLOAT_BYTES = 4
_MIN_HUGE_BYTES = HUGE_PAGE // 8  # A smaller array would leave most of a huge page unused.


def padded_width(size: int) -> int:
    """Round `size` up to whole registers, which kernels work on. The padding stays zero."""
    return -(-size // LANES) * LANES


def row_stride(size: int) -> int:
    """Round `size` up to whole cache lines, so that no two rows suffer false sharing."""
    return -(-size // CACHE_LINE) * CACHE_LINE


def check_memory(rows: int, size: int, matrices: float) -> None:
    """Raise an error unless so many `matrices` of `rows` by `size` fit in memory."""
    needed = matrices * _FLOAT_BYTES * rows * row_stride(size)
    available = machine.usable_memory()
    if needed > available:
        raise Fw2vError(
            f"{rows:,} words at -size {size} need {needed / 1e9:,.1f} GB of memory, and there "
            f"are {available / 1e9:,.1f} GB. Lower -size, raise -min-count or set -max-vocab."
        )


def zeros_on_huge_pages(count: int) -> Floats:
    """Allocate `count` zeros, on huge pages if the system has them and they fill enough of one."""
    needed = _FLOAT_BYTES * count
    is_huge = needed >= _MIN_HUGE_BYTES
    # The spare bytes let the array start on a huge page's boundary, and its last page be whole.
    spare = 2 * HUGE_PAGE if is_huge else 0
    try:
        pages = zero_pages(max(needed + spare, 1))  # A mapping cannot be empty.
    except OSError as error:
        raise MemoryError(f"A matrix needs {needed / 1e9:,.1f} GB.") from error
    offset = 0
    if is_huge:
        first_address = np.frombuffer(pages, np.uint8).ctypes.data
        offset = -first_address % HUGE_PAGE
    return np.frombuffer(pages, np.float32, count=count, offset=offset)


def aligned_zeros(rows: int, size: int) -> Floats:
    """Allocate a zero matrix of `row_stride(size)` columns."""
    stride = row_stride(size)
    return zeros_on_huge_pages(rows * stride).reshape(rows, stride)


def flat_view(matrix: Floats) -> tuple[Floats, int]:
    """Return a 1-D view of `matrix` and its row stride, as kernels are slow on a view with gaps."""
    stride = matrix.strides[0] // _FLOAT_BYTES
    span = (len(matrix) - 1) * stride + matrix.shape[1] if len(matrix) else 0
    flat = np.lib.stride_tricks.as_strided(
        matrix, shape=(span,), strides=(_FLOAT_BYTES,), writeable=False
    )
    return flat, stride
