"""Temporary files. The system removes them even after a kill, except copies on macOS."""

import contextlib
import functools
import itertools
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import Self

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system.handles import REOPENS_DESCRIPTORS, opener, path_of
from fw2v.system.streams import input_name, is_stream


@functools.cache
def _folder() -> str:
    """Return the temporary folder, and warn if TMPDIR is unusable: /tmp may be small or in RAM."""
    wanted, used = os.environ.get("TMPDIR"), tempfile.gettempdir()
    if wanted and os.path.abspath(wanted) != used:
        log.warning(
            f"TMPDIR is {wanted}, which is not a folder that can be written. "
            f"Temporary files go to {used} instead."
        )
    return used


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Create a folder for a library that spills to disk. A kill leaves it behind."""
    return tempfile.TemporaryDirectory(prefix="fw2v-", dir=_folder())


@contextlib.contextmanager
def readable_copy(pieces: Iterable[bytes], content: str) -> Iterator[str]:
    """Copy `pieces` to a temporary file, and yield its path."""
    with Scratch(np.uint8, f"a copy of {content}", "byte of it", not REOPENS_DESCRIPTORS) as copy:
        for piece in pieces:
            copy.write(copy.length, np.frombuffer(piece, np.uint8))
        yield path_of(copy.file)


@contextlib.contextmanager
def plain_file(path: str, head: bytes, rest: Iterable[bytes]) -> Iterator[str]:
    """Yield `path` if it is an uncompressed file, or else a copy of `head` and `rest`."""
    if not is_stream(path):
        with open(path, "rb", opener=opener) as stream:
            unpacked = stream.read(len(head)) == head
        if unpacked:
            yield path
            return
    with readable_copy(itertools.chain([head], rest), input_name(path)) as copy:
        yield copy


class Scratch:
    """A thread-safe array on disk. Messages call it `content`, and an item a `unit`."""

    def __init__(self, dtype: DTypeLike, content: str, unit: str, named: bool = False) -> None:
        make: Any = tempfile.NamedTemporaryFile if named else tempfile.TemporaryFile
        self.file = make(buffering=0, prefix="fw2v-", dir=_folder())
        self._lock = threading.Lock()  # to seek and then read or write, as Windows has no pread
        self._dtype, self._content, self._unit = np.dtype(dtype), content, unit
        self.length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()

    def write(self, start: int, items: NDArray[Any]) -> None:
        unwritten = np.ascontiguousarray(items).view(np.uint8)
        try:
            with self._lock:
                self.file.seek(int(start) * items.itemsize)
                while len(unwritten):
                    unwritten = unwritten[self.file.write(unwritten.data) :]
        except OSError as error:
            raise Fw2vError(
                f"Cannot write {self._content} in {_folder()}: {error.strerror}. "
                f"Set TMPDIR to a folder with room for {items.itemsize} byte(s) a {self._unit}."
            ) from error
        self.length = max(self.length, int(start) + len(items))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Read a range of at most 2 GB, which is all that one system call returns."""
        items = np.empty(stop - start, self._dtype)
        with self._lock:
            self.file.seek(int(start) * items.itemsize)
            received = self.file.readinto(items.view(np.uint8).data)
        if received != items.nbytes:
            raise Fw2vError(f"A temporary file in {_folder()} was cut short.")
        return items
