"""Opening the paths that users give: `-`, pipes, archives, and output that is whole or absent."""

import contextlib
import errno
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from fw2v.errors import Fw2vError, SettingError

STANDARD = "-"


def input_name(path: str) -> str:
    return "standard input" if path == STANDARD else path


@contextlib.contextmanager
def open_input(path: str) -> Iterator[BinaryIO]:
    try:
        with open(0 if path == STANDARD else path, "rb", closefd=path != STANDARD) as stream:
            yield stream
    except OSError as error:
        raise Fw2vError(f"Cannot read {input_name(path)}: {error.strerror or error}.") from error


def read_lines(path: str) -> Iterator[tuple[int, list[bytes]]]:
    """The number and the fields of each line that has any. Only ASCII white space separates."""
    with open_input(path) as stream:
        content = stream.read()
    if b"\0" in content:
        raise Fw2vError(
            f"{input_name(path)} holds NUL bytes, so it is UTF-16 or not text. Save it as UTF-8."
        )
    for number, line in enumerate(content.splitlines(), 1):
        if fields := line.removeprefix(b"\xef\xbb\xbf").split():
            yield number, fields


def _is_written_through(path: str) -> bool:
    """Devices, pipes and inherited descriptors cannot be replaced by a new file."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return False


def _open_beside(destination: str) -> BinaryIO:
    folder, name = os.path.split(destination)
    return open(os.path.join(folder, f".{name[:40]}.{secrets.token_hex(4)}.part"), "xb")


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
def open_output(path: str) -> Iterator[BinaryIO]:
    """A file gets its name only once it is complete; until then an earlier one stays intact."""
    with _explaining_writes(path):
        if path == STANDARD:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif _is_written_through(path):
            with open(path, "ab") as stream:
                yield stream
        else:
            with _replacing(os.path.realpath(path)) as stream:
                yield stream


def _check_writable(path: str) -> None:
    with _explaining_writes(path):
        if os.path.isdir(path) or path.endswith(os.sep):
            raise OSError(errno.EISDIR, "it names a folder, not a file")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_written_through(path):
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
