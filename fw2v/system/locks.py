"""Lock files, which exclude other processes and are released when their holder dies."""

import contextlib
import os
from collections.abc import Iterator
from typing import IO

from fw2v.errors import Fw2vError
from fw2v.system.handles import opener, try_lock


def _is_still_at(path: str, file: IO[bytes]) -> bool:
    return os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(file.fileno()))


@contextlib.contextmanager
def exclusive(path: str, refusal: str) -> Iterator[None]:
    """Hold a lock file at `path` and then remove it, or raise `refusal` if another holds it."""
    while True:
        with open(path, "ab", opener=opener) as lock:
            if not try_lock(lock):
                raise Fw2vError(refusal)
            if not _is_still_at(path, lock):
                continue  # Its last holder has removed it since it was opened here.
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    os.unlink(path)
            return
