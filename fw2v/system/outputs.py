"""Atomic output files, and checks before any work that they can be written."""

import contextlib
import errno
import glob
import io
import os
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, cast

from fw2v.errors import Fw2vError, SettingError
from fw2v.progress import log
from fw2v.system.handles import check_replaceable, opener, replace, try_lock
from fw2v.system.streams import PIECE_BYTES, STANDARD, is_special_file, printable

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def backup_of(path: str) -> str:
    """Return the name under which the target of `path` is kept when it is replaced."""
    return (os.path.realpath(path) if os.path.islink(path) else path) + ".bak"


def hidden_prefix(destination: str) -> str:
    """Return the path prefix of the hidden temporary and lock files for `destination`."""
    folder, name = os.path.split(destination)
    checksum = zlib.crc32(os.fsencode(os.path.normcase(name)))
    return os.path.join(folder, f".{name[:40]}.fw2v-{checksum:x}-")


def _open_beside(destination: str) -> BinaryIO:
    """Create a hidden temporary file, locked for as long as its writer lives."""
    while True:
        name = f"{hidden_prefix(destination)}{secrets.token_hex(4)}.part"
        stream = open(name, "xb", opener=opener)  # noqa: SIM115
        if try_lock(stream) and os.path.exists(name):  # unlocked, another run could clear it away
            return stream
        stream.close()


def _remove_abandoned(destination: str) -> None:
    for path in glob.glob(glob.escape(hidden_prefix(destination)) + "*.part"):
        with contextlib.suppress(OSError), open(path, "r+b", opener=opener) as stream:
            if try_lock(stream, default=False):  # its writer was killed
                os.unlink(path)


def _are_equal(first: str, second: str) -> bool:
    with open(first, "rb", opener=opener) as one, open(second, "rb", opener=opener) as other:
        while (piece := one.read(PIECE_BYTES)) == other.read(PIECE_BYTES):
            if not piece:
                return True
    return False


@contextlib.contextmanager
def _replacing(path: str, backup: bool) -> Iterator[BinaryIO]:
    destination = os.path.realpath(path)
    stream = _open_beside(destination)
    try:
        with stream:
            with contextlib.suppress(OSError):
                shutil.copymode(destination, stream.name)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            # A repeated run must not push a different file out of the backup.
            if backup and os.path.exists(path) and not _are_equal(stream.name, destination):
                replace(destination, backup_of(path))
                log.info(f"Kept the earlier {path} as {backup_of(path)}.")
            replace(stream.name, destination)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(stream.name)


@contextlib.contextmanager
def _reporting_errors(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if sys.platform == "win32" and path == STANDARD and error.errno == errno.EINVAL:
            raise BrokenPipeError from error  # as Windows reports a closed pipe
        missing = isinstance(error, FileNotFoundError)
        cause = "its folder does not exist" if missing else error.strerror or error
        name = "standard output" if path == STANDARD else path
        raise Fw2vError(f"Cannot write {name}: {cause}.") from error


class _Terminal(io.RawIOBase):
    """A filter that keeps escape codes, which a scraped corpus may hold, from a terminal."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, text: Any) -> int:
        self._stream.write(printable(bytes(text)))
        return len(text)


@contextlib.contextmanager
def open_output(path: str, compress: bool = True, backup: bool = False) -> Iterator[BinaryIO]:
    """Open `path` for an atomic write: an earlier file stays until the new one is complete.

    An extension in `COMPRESSED` compresses it. With `backup`, the earlier file is kept.
    """
    with _reporting_errors(path), contextlib.ExitStack() as stack:
        if path == STANDARD:
            stream = sys.stdout.buffer
            stack.callback(stream.flush)
        elif is_special_file(path):
            stream = stack.enter_context(open(path, "ab"))
        else:
            stream = stack.enter_context(_replacing(path, backup))
        if stream.isatty():
            stream = cast(BinaryIO, _Terminal(stream))
        if compress and path.endswith(COMPRESSED):
            from xopen import xopen

            kind = path.rpartition(".")[2]
            stream = stack.enter_context(xopen(stream, "wb", threads=0, format=kind))
        yield stream


def _check_writable(path: str) -> None:
    with _reporting_errors(path):
        if os.path.isdir(path) or path.endswith((os.sep, "/")):
            raise OSError(errno.EISDIR, "it names a folder, not a file")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not is_special_file(path):
            check_replaceable(path)
            _remove_abandoned(os.path.realpath(path))
            with _open_beside(os.path.realpath(path)) as probe:
                os.unlink(probe.name)


def _identity(file: str | int) -> object:
    """Return a value that is equal for any two names of one file."""
    try:
        status = os.stat(file)
    except OSError:
        return os.path.normcase(os.path.realpath(str(file)))
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else object()


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, outputs that would fail or destroy something. Keys are flags."""
    sources = [path for path in inputs if path is not None]
    if sources.count(STANDARD) > 1:
        raise SettingError("Standard input can be read only once. Name a file for the other input.")
    read = {_identity(0 if path == STANDARD else path) for path in sources}
    written: dict[object, str] = {}
    for flag, path in outputs.items():
        if path is None:
            continue
        identity = STANDARD if path == STANDARD else _identity(path)
        if identity in read:
            raise Fw2vError(f"{flag} {path} is also an input, and would be lost. Use another name.")
        if identity in written:
            raise SettingError(f"{written[identity]} and {flag} both name {path}. Change one.")
        written[identity] = flag
        if path != STANDARD:
            _check_writable(path)
