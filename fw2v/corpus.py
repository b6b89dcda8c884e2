"""Reading a corpus as chunks of UTF-8 that end between tokens."""

import os
from collections.abc import Iterable, Iterator

from fw2v.errors import Fw2vError
from fw2v.streams import STANDARD, input_name, open_input
from fw2v.tokenizer import MAX_TOKEN_BYTES

CHUNK_BYTES = 1 << 20  # small enough that a chunk's own word table stays in the cache


def list_files(paths: Iterable[str]) -> list[str]:
    """The files that `paths` name: a directory gives its own in sorted order, less hidden ones."""
    files = []
    for path in paths:
        if path == STANDARD:
            files.append(path)
        elif not os.path.exists(path):
            raise Fw2vError(f"The corpus {path} does not exist. Check the path after -train.")
        elif not os.access(path, os.R_OK):
            raise Fw2vError(f"Cannot read {path}: Permission denied.")
        elif os.path.isdir(path):
            names = sorted(os.listdir(path), key=os.fsencode)
            files += list_files(os.path.join(path, name) for name in names if name[0] != ".")
        else:
            files.append(path)
    return files


def _read_file(path: str) -> Iterator[bytes]:
    with open_input(path) as stream:
        while piece := stream.read(CHUNK_BYTES):
            if b"\0" in piece:
                raise Fw2vError(f"{input_name(path)} holds NUL bytes, so it is not UTF-8 text.")
            yield piece
    yield b"\n"


def read_chunks(files: Iterable[str]) -> Iterator[bytes]:
    """All the text, with a line end after each file. Every chunk ends in white space."""
    pending = b""
    for path in files:
        for piece in _read_file(path):
            pending += piece
            if len(pending) >= CHUNK_BYTES:
                cut = 1 + max(pending.rfind(space) for space in b" \t\n\r\v\f")
                yield pending[:cut]
                # A token that is far too long already need not be held whole to be dropped.
                pending = pending[cut : cut + 4 * MAX_TOKEN_BYTES + 4]
    yield pending
