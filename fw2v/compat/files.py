"""Opening and saving files, with the types of exception that gensim raises."""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import IO, Any

from fw2v import io
from fw2v.compat.arguments import only
from fw2v.errors import Fw2vError
from fw2v.formats.model import Stored, write_model
from fw2v.system.streams import STANDARD
from fw2v.types import Decode

FilePath = str | os.PathLike[str]


class MissingFileError(Fw2vError, FileNotFoundError):
    pass


class UndecodableError(Fw2vError, UnicodeDecodeError):
    pass


class WrongKindError(Fw2vError, AttributeError):
    """A file holds something else than the class that was to load it."""


def existing(given: FilePath) -> str:
    if (path := os.fsdecode(given)) != STANDARD and not os.path.exists(path):
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return path


@contextlib.contextmanager
def decoding(path: FilePath, encoding: str, errors: str) -> Iterator[Decode]:
    """Give the function that decodes the words of a file, and explain its failure."""
    try:
        yield lambda word: word.decode(encoding, errors)
    except UnicodeDecodeError as error:
        remedy = "Give the file's encoding=, or unicode_errors='ignore' or 'replace'"
        reason = f"{error.reason}, in the word {error.object[:40]!r} of {path}. {remedy}"
        raise UndecodableError(encoding, error.object, error.start, error.end, reason) from None


def read_model(path: FilePath, mmap: str | None) -> Stored:
    only(mmap=(mmap, "r", None))
    return io.read_vectors(existing(path))


def save_model(target: FilePath | IO[bytes], stored: Stored) -> None:
    if isinstance(target, str | bytes | os.PathLike):
        io.export(os.fsdecode(target), stored, "model")
    else:
        stream: Any = target
        write_model(stream, stored)
