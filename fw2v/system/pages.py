"""Memory mappings, anonymous or of a file."""

import contextlib
import errno
import mmap
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fw2v.errors import Fw2vError

HUGE_PAGE = 1 << 21  # bytes
_MOST_COPIED = 1 << 30  # bytes; copying a larger file would make a short command slow
_LEAST_SHARE_KEPT = 0.3

_maps_every_file = ContextVar("maps_every_file", default=False)


class _Copy(mmap.mmap):
    """Pages of this process's own, with the content of a file."""


def zero_pages(size: int, kind: type[mmap.mmap] = mmap.mmap) -> mmap.mmap:
    """Map zeroed memory, in huge pages on Linux. Windows needs a privilege; macOS has no API."""
    if sys.platform == "win32":
        return kind(-1, size)
    pages = kind(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


@contextlib.contextmanager
def mapping_files(is_wanted: bool) -> Iterator[None]:
    """If it `is_wanted`, make `mapped` copy no file in the block, so that processes share them."""
    token = _maps_every_file.set(is_wanted)
    try:
        yield
    finally:
        _maps_every_file.reset(token)


@contextlib.contextmanager
def _needing_room(file: BufferedReader, size: int) -> Iterator[None]:
    """Raise a lack of memory as MemoryError, so that no reader takes it for damage to the file."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        raise MemoryError(f"{file.name} takes {size:,} bytes.") from error


def _copy(file: BufferedReader, before: os.stat_result) -> mmap.mmap:
    """Read all of `file`, whose status was `before`, into pages of this process's own."""
    with _needing_room(file, before.st_size):
        copy = zero_pages(before.st_size, _Copy)
    file.seek(0)
    length = file.readinto(copy)
    after = os.fstat(file.fileno())
    if length != before.st_size or after.st_mtime_ns != before.st_mtime_ns:
        raise Fw2vError(f"{file.name} changed while it was read. Try again once it is written.")
    return copy


def mapped(file: BufferedReader) -> mmap.mmap:
    """Return pages with the content of `file`, which may then be closed.

    They are a copy, which no later write to the file can change. Only a very large file is itself
    mapped, or any under `mapping_files`. It may then be replaced if `handles.opener` opened it.
    """
    status = os.fstat(file.fileno())
    position = file.tell()
    # An empty file is left to mmap, so that it raises ValueError on every system.
    if 0 < status.st_size <= _MOST_COPIED and not _maps_every_file.get():
        copy = _copy(file, status)
        file.seek(position)
        return copy
    raw_position = file.raw.tell()
    with _needing_room(file, status.st_size):
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # On Windows, mmap rewinds the file without the knowledge of its buffer.
    file.raw.seek(raw_position, os.SEEK_SET)
    return pages


def taken_over(array: NDArray[Any]) -> NDArray[Any]:
    """Return an array that a reader gave, as one to write to. Nobody else may go on using it.

    It is copied unless it is writable already, or is a large part of a copy that `mapped` made.
    """
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    is_own = isinstance(owner, _Copy) and array.flags.c_contiguous and array.flags.aligned
    # A small part is copied, so that the memory of the rest can be freed.
    if not (is_own and array.nbytes >= _LEAST_SHARE_KEPT * len(owner)):
        return np.require(array, requirements=["ALIGNED", "WRITEABLE"])
    offset = array.ctypes.data - np.frombuffer(owner, np.uint8).ctypes.data
    return np.frombuffer(owner, array.dtype, array.size, offset).reshape(array.shape)
