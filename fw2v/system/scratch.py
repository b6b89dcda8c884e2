"""An array in an unnamed temporary file, which the system removes however the process ends."""

import functools
import logging
import os
import tempfile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fw2v.errors import Fw2vError

log = logging.getLogger(__name__)
Itself = TypeVar("Itself", bound="Scratch")


@functools.cache
def _folder() -> str:
    """Python passes over a TMPDIR that it cannot use, and /tmp may be small or held in memory."""
    wanted, used = os.environ.get("TMPDIR"), tempfile.gettempdir()
    if wanted and os.path.abspath(wanted) != used:
        log.warning(
            f"TMPDIR is {wanted}, which is not a folder that can be written. "
            f"Temporary files go to {used} instead."
        )
    return used


class Scratch:
    """Any thread may read it. `content` names it in messages, and `unit` one of its items."""

    def __init__(self, kind: DTypeLike, content: str, unit: str) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, dir=_folder())  # noqa: SIM115
        self._kind, self._content, self._unit = np.dtype(kind), content, unit
        self.length = 0

    def __enter__(self: Itself) -> Itself:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def write(self, start: int, items: NDArray[Any]) -> None:
        unwritten, offset = np.ascontiguousarray(items).view(np.uint8), start * items.itemsize
        try:
            while len(unwritten):
                written = os.pwrite(self._file.fileno(), unwritten.data, offset)
                unwritten, offset = unwritten[written:], offset + written
        except OSError as error:
            raise Fw2vError(
                f"Cannot write {self._content} in {_folder()}: {error.strerror}. "
                f"Set TMPDIR to a folder with room for {items.itemsize} bytes a {self._unit}."
            ) from error
        self.length = max(self.length, int(start) + len(items))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Up to 2 GB, which is all that one system call returns."""
        items = np.empty(stop - start, self._kind)
        buffer = items.view(np.uint8).data
        if os.preadv(self._file.fileno(), [buffer], start * items.itemsize) != items.nbytes:
            raise Fw2vError(f"A temporary file in {_folder()} was cut short.")
        return items
