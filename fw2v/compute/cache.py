"""Compiled code on disk. A cache that is full or damaged costs a compilation, and never the run."""

import functools
import hashlib
import pickle
from pathlib import Path
from typing import Any

from numba.core.serialize import dumps

from fw2v.compute.fingerprint import fingerprint
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system.outputs import open_output

_DIGEST_BYTES = hashlib.sha256().digest_size
_NAME_DIGITS = 32  # of the hexadecimal digest in a file's name


@functools.cache
def _warn_once() -> None:
    log.warning(
        "Compiled code cannot be cached, so the next run will compile it again. Make room beside "
        "the package or in ~/.cache/numba, or set NUMBA_CACHE_DIR to a folder that has some."
    )


class Entries:
    """A file with a checksum for each signature of one kernel, in place of Numba's own files.

    Those share an index, which processes that compile at once can overwrite, and they have no
    checksum, so damaged machine code would be run.
    """

    def __init__(self, folder: str, kernel: Any) -> None:
        self._folder = folder
        self._kernel = kernel

    def _path(self, key: Any) -> Path:
        """Return the file for Numba's `key`, which starts with the types of the arguments."""
        identity = fingerprint(self._kernel, argument_types=key[0]) + str(key)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:_NAME_DIGITS]
        function = self._kernel.py_func
        module = function.__module__.rpartition(".")[2]
        return Path(self._folder, f"{module}.{function.__name__}.{digest}.nbc")

    def load(self, key: Any) -> Any:
        """Return the code that was saved under `key`, or None if it is missing or damaged."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum = stored[:_DIGEST_BYTES]
        content = stored[_DIGEST_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return None
        stored_key, code = pickle.loads(content)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        """Store `code` under `key`, or warn if it cannot be written."""
        content = dumps((key, code))
        try:
            with open_output(str(self._path(key))) as stream:
                stream.write(hashlib.sha256(content).digest() + content)
        except Fw2vError:
            _warn_once()
