"""Lock files, which exclude other processes and are released when their holder dies."""

import contextlib
import os
from collections.abc import Iterator

from fw2v.errors import Fw2vError
from fw2v.system.handles import opener, try_lock


@contextlib.contextmanager
def exclusive(path: str, refusal: str) -> Iterator[None]:
    """Hold a lock file at `path` and then remove it, or raise `refusal` if another holds it."""
    while True:
        with open(path, "ab", opener=opener) as lock:
            if not try_lock(lock):
                raise Fw2vError(refusal)
            # Its last holder may have removed it since it was opened.
            if os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(lock.fileno())):
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):
                        os.unlink(path)
                return
