"""Compiled code on disk. A cache that is full or damaged costs a compilation, and never the run."""

import functools
import hashlib
import pickle
from pathlib import Path
from typing import Any

from numba.core.serialize import dumps

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system.outputs import open_output

_DIGEST_BYTES = hashlib.sha256().digest_size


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

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = folder, name

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(str(key).encode()).hexdigest()[:16]
        return Path(self._folder, f"{self._name}.{digest}.nbc")

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(content).digest() != digest:
            return None
        stored_key, code = pickle.loads(content)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        content = dumps((key, code))
        try:
            with open_output(str(self._path(key))) as stream:
                stream.write(hashlib.sha256(content).digest() + content)
        except Fw2vError:
            _warn_once()
