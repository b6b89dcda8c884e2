"""Memory mappings, anonymous or of a file."""

import contextlib
import mmap
import os
import sys
from io import BufferedReader

HUGE_PAGE = 1 << 21  # bytes
_MOST_COPIED = 1 << 28  # bytes; on Windows, a file up to this size is copied and not mapped


def zero_pages(size: int) -> mmap.mmap:
    """Map zeroed memory, in huge pages on Linux. Windows needs a privilege; macOS has no API."""
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


def mapped(file: BufferedReader) -> mmap.mmap:
    """Map `file`, which may then be closed, or replaced if `handles.opener` opened it."""
    size = os.fstat(file.fileno()).st_size
    # A mapped file cannot be removed on Windows, so a small one is read into memory. An empty one
    # is left to mmap, so that it raises ValueError on every system.
    if sys.platform == "win32" and 0 < size <= _MOST_COPIED:
        copy = zero_pages(size)
        file.seek(0)
        file.readinto(copy)
        return copy
    position = file.raw.tell()
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # On Windows, mmap rewinds the file without the knowledge of its buffer.
    file.raw.seek(position, os.SEEK_SET)
    return pages
