"""Opening the paths that users give: `-`, pipes, archives, and output that is whole or absent."""

import codecs
import contextlib
import errno
import fcntl
import glob
import logging
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

from fw2v.errors import Fw2vError, SettingError

log = logging.getLogger(__name__)

STANDARD = "-"
PIECE_BYTES = 1 << 20
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def input_name(path: str) -> str:
    return "standard input" if path == STANDARD else path


def read_pieces(path: str, size: int = PIECE_BYTES) -> Iterator[bytes]:
    """The content of a file or pipe, unpacked if it is compressed, `size` bytes at a time."""
    from xopen import xopen

    try:
        # Given a descriptor, xopen goes by the content and not by the name.
        descriptor = os.dup(0) if path == STANDARD else os.open(path, os.O_RDONLY)
        with open(descriptor, "rb") as packed, xopen(packed, "rb", threads=0) as stream:
            while piece := stream.read(size):
                yield piece
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or f"the archive is damaged or cut short ({error})"
        raise Fw2vError(f"Cannot read {input_name(path)}: {cause}.") from error


def _numbered_lines(path: str) -> Iterator[tuple[int, bytes]]:
    content = b"".join(read_pieces(path))
    if b"\0" in content:
        raise Fw2vError(
            f"{input_name(path)} holds NUL bytes, so it is UTF-16 or not text. Save it as UTF-8."
        )
    for number, marked in enumerate(content.splitlines(), 1):
        if (line := marked.removeprefix(codecs.BOM_UTF8)).strip():
            yield number, line


def read_lines(path: str) -> Iterator[tuple[int, list[bytes]]]:
    """The number and the fields of each line that has any. Only ASCII white space separates."""
    return ((number, line.split()) for number, line in _numbered_lines(path))


def read_text_lines(path: str) -> Iterator[tuple[int, str]]:
    """The number and the text of each line that is not blank."""
    for number, line in _numbered_lines(path):
        try:
            yield number, line.decode()
        except UnicodeDecodeError:
            name = input_name(path)
            raise Fw2vError(f"{name}, line {number}: not valid UTF-8. Save it as UTF-8.") from None


def warn_of_skipped(path: str, lines: Sequence[int], lacking: str) -> None:
    if lines:
        numbers = ", ".join(map(str, lines[:10])) + (", ..." if len(lines) > 10 else "")
        name = input_name(path)
        log.warning(f"Skipped {len(lines):,} line(s) of {name} without {lacking}: line {numbers}")


def typed_text(argument: str) -> str:
    """A word from the command line, read as UTF-8 in any locale."""
    return os.fsencode(argument).decode(errors="backslashreplace")


def is_written_through(path: str) -> bool:
    """Devices, pipes and inherited descriptors cannot be replaced by a new file."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return False


def _partial_prefix(destination: str) -> str:
    folder, name = os.path.split(destination)
    return os.path.join(folder, f".{name[:40]}.fw2v-")


def _open_beside(destination: str) -> BinaryIO:
    """A new hidden file, locked for as long as its writer lives."""
    stream = open(f"{_partial_prefix(destination)}{secrets.token_hex(4)}.part", "xb")  # noqa: SIM115
    with contextlib.suppress(OSError):  # not every file system has locks
        fcntl.flock(stream, fcntl.LOCK_EX)
    return stream


def _remove_abandoned(destination: str) -> None:
    """Clear away what a killed writer left beside `destination`."""
    for path in glob.glob(glob.escape(_partial_prefix(destination)) + "*.part"):
        with contextlib.suppress(OSError), open(path, "r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if stream.read(1):  # an empty one may be about to be locked
                os.unlink(path)


@contextlib.contextmanager
def _replacing(destination: str) -> Iterator[BinaryIO]:
    stream = _open_beside(destination)
    try:
        with stream:
            with contextlib.suppress(OSError):
                shutil.copymode(destination, stream.name)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            os.replace(stream.name, destination)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(stream.name)


@contextlib.contextmanager
def _explaining_writes(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = "its folder does not exist" if missing else error.strerror or error
        name = "standard output" if path == STANDARD else path
        raise Fw2vError(f"Cannot write {name}: {cause}.") from error


@contextlib.contextmanager
def open_output(path: str, compress: bool = True) -> Iterator[BinaryIO]:
    """A file gets its name only once it is complete; until then an earlier one stays intact.

    It is compressed if its name ends as an archive's does.
    """
    with _explaining_writes(path), contextlib.ExitStack() as stack:
        if path == STANDARD:
            stream = sys.stdout.buffer
            stack.callback(stream.flush)
        elif is_written_through(path):
            stream = stack.enter_context(open(path, "ab"))
        else:
            stream = stack.enter_context(_replacing(os.path.realpath(path)))
        if compress and path.endswith(_COMPRESSED):
            from xopen import xopen

            kind = path.rpartition(".")[2]
            stream = stack.enter_context(xopen(stream, "wb", threads=0, format=kind))
        yield stream


def _check_writable(path: str) -> None:
    with _explaining_writes(path):
        if os.path.isdir(path) or path.endswith(os.sep):
            raise OSError(errno.EISDIR, "it names a folder, not a file")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not is_written_through(path):
            _remove_abandoned(os.path.realpath(path))
            with _open_beside(os.path.realpath(path)) as probe:
                os.unlink(probe.name)


def _identity(file: str | int) -> object:
    """Equal for two names of one file."""
    try:
        status = os.stat(file)
    except OSError:
        return os.path.realpath(str(file))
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
