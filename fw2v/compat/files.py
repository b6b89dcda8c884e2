"""Opening and saving files, with the types of exception that gensim raises."""

import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from fw2v import io
from fw2v.compat.arguments import check_supported
from fw2v.errors import Fw2vError
from fw2v.formats.model import write_model
from fw2v.formats.records import Stored
from fw2v.system.outputs import open_output
from fw2v.system.streams import STANDARD
from fw2v.types import Decode

FilePath = str | os.PathLike[str]


class MissingFileError(Fw2vError, FileNotFoundError):
    """A file that was to be read does not exist."""


class UndecodableError(Fw2vError, UnicodeDecodeError):
    """A word of a file is not valid in the encoding that was asked for."""


class WrongKindError(Fw2vError, AttributeError):
    """A file holds something else than the class that was to load it."""


def local_path(file: FilePath) -> str:
    """Return a path as a string. As in gensim, ~ at its start is the home folder.

    :param file: The path.
    """
    return os.path.expanduser(os.fsdecode(file))


def existing(file: FilePath) -> str:
    """Return a path as a string, or refuse it if nothing is there.

    :param file: The path, or the name of standard input.
    """
    path = local_path(file)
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
    :param mmap: "r" maps the file, and None reads a copy.
    """
    check_supported("mmap", mmap, ["r", None])
    return io.read_vectors(existing(path), mmap=bool(mmap))


def opened_for_writing(target: FilePath | IO[bytes]) -> contextlib.AbstractContextManager[Any]:
    """Return the context in which `save` writes. A path is replaced only if all goes well.

    :param target: A path, or a file that is open for writing bytes, and is left open.
    """
    if isinstance(target, str | bytes | os.PathLike):
        return open_output(local_path(target))
    return contextlib.nullcontext(target)


def save_model(target: FilePath | IO[bytes], stored: Stored, notes: dict[str, Any]) -> None:
    """Write a model file of fw2v's.

    :param target: A path, or a file that is open for writing bytes.
    :param stored: The content.
    :param notes: Values to add to its notes.
    """
    record = replace(stored.record, notes=stored.record.notes | notes)
    with opened_for_writing(target) as stream:
        write_model(stream, stored._replace(record=record))
