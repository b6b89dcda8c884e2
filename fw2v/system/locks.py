"""Lock files, which exclude other processes and are released when their holder dies."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import IO

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system.handles import opener, try_lock

_SECONDS_BETWEEN_TRIES = 0.1


def _is_still_at(path: str, file: IO[bytes]) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _locked(path: str, when_taken: Callable[[], None]) -> Iterator[None]:
    """Hold a lock file at `path` and then remove it. Call `when_taken` after each try in vain."""
    while True:
        with open(path, "ab", opener=opener) as lock:
            if not try_lock(lock):
                when_taken()
                continue
            if not _is_still_at(path, lock):
                continue  # Its last holder has removed it since it was opened here.
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    os.unlink(path)
            return


def exclusive(path: str, refusal: str) -> contextlib.AbstractContextManager[None]:
    """Hold a lock file at `path` and then remove it, or raise `refusal` if another holds it."""

    def refuse() -> None:
        raise Fw2vError(refusal)

    return _locked(path, when_taken=refuse)


def in_turn(path: str, note: str) -> contextlib.AbstractContextManager[None]:
    """Hold a lock file at `path` and then remove it. If another holds it, log `note` and wait."""
    has_said_so = False

    def wait() -> None:
        nonlocal has_said_so
        if not has_said_so:
            log.info(note)
            has_said_so = True
        time.sleep(_SECONDS_BETWEEN_TRIES)

    return _locked(path, when_taken=wait)
