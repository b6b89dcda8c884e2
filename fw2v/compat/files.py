"""Opening and saving files, with the types of exception that gensim raises."""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import IO, Any

from fw2v import io
from fw2v.compat.arguments import check_supported
from fw2v.errors import Fw2vError
from fw2v.formats.model import write_model
from fw2v.formats.records import Stored
from fw2v.system.streams import STANDARD
from fw2v.types import Decode

FilePath = str | os.PathLike[str]


class MissingFileError(Fw2vError, FileNotFoundError):
    """A file that was to be read does not exist."""


class UndecodableError(Fw2vError, UnicodeDecodeError):
    """A word of a file is not valid in the encoding that was asked for."""


class WrongKindError(Fw2vError, AttributeError):
    """A file holds something else than the class that was to load it."""


def existing(file: FilePath) -> str:
    """Return a path as a string, or refuse it if nothing is there.

    :param file: The path, or the name of standard input.
    """
    path = os.fsdecode(file)
    if path != STANDARD and not os.path.exists(path):
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return path


@contextlib.contextmanager
def decoding(path: FilePath, encoding: str, errors: str) -> Iterator[Decode]:
    """Give the function that decodes the words of a file, and explain its failure.

    :param path: The file, for the message.
    :param encoding: The encoding of its words.
    :param errors: What to do with invalid bytes, as in `bytes.decode`.
    """
    try:
        yield lambda word: word.decode(encoding, errors)
    except UnicodeDecodeError as error:
        remedy = "Give the file's encoding=, or unicode_errors='ignore' or 'replace'"
        reason = f"{error.reason}, in the word {error.object[:40]!r} of {path}. {remedy}"
        raise UndecodableError(encoding, error.object, error.start, error.end, reason) from None


def read_model(path: FilePath, mmap: str | None) -> Stored:
    """Return the content of any file of vectors or any model.

    :param path: The file.
    :param mmap: The argument of `load`, which is only checked here.
    """
    check_supported("mmap", mmap, ["r", None])
    return io.read_vectors(existing(path))


def save_model(target: FilePath | IO[bytes], stored: Stored) -> None:
    """Write a model file of fw2v's.

    :param target: A path, or a file that is open for writing bytes.
    :param stored: The content.
    """
    if isinstance(target, str | bytes | os.PathLike):
        io.export(os.fsdecode(target), stored, "model")
    else:
        stream: Any = target
        write_model(stream, stored)
