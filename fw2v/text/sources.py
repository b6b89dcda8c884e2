"""Where a corpus comes from, and reading it as chunks of UTF-8 that end between tokens."""

import codecs
import os
from collections.abc import Iterator, Sequence

from fw2v.errors import Fw2vError
from fw2v.system.streams import STANDARD, input_name, is_stream, read_pieces
from fw2v.text.tokenizer import MAX_TOKEN_BYTES

CHUNK_BYTES = 1 << 20  # small enough that a chunk's own word table stays in the cache


def _list_files(paths: Sequence[str], flag: str) -> list[str]:
    """The files that `paths` name, in sorted order. A directory gives all but its hidden ones."""
    for path in set(paths) - {STANDARD}:
        if not os.path.exists(path):
            raise Fw2vError(f"The corpus {path} does not exist. Check the path after {flag}.")
        if not os.access(path, os.R_OK):
            raise Fw2vError(f"Cannot read {path}: Permission denied.")
    # The names of pipes say nothing, and their writer may fill them in the order given.
    piped = any(map(is_stream, paths))
    files = []
    for path in paths if piped else sorted(paths, key=os.fsencode):
        if path != STANDARD and os.path.isdir(path):
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
            files += _list_files([os.path.join(path, name) for name in names], flag)
        else:
            files.append(path)
    return files


def _as_utf8(path: str, encoding: str) -> Iterator[bytes]:
    pieces = read_pieces(path, CHUNK_BYTES)
    if encoding == "utf-8":
        yield from pieces
        return
    try:
        # An undecodable byte stays invalid, so that its word is left out and counted.
        for text in codecs.iterdecode(pieces, encoding, "surrogateescape"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError as error:
        cause = getattr(error, "reason", error)
        raise Fw2vError(
            f"{input_name(path)} is not {encoding} text ({cause}). Check -encoding."
        ) from error


def _read_file(path: str, encoding: str) -> Iterator[bytes]:
    ended = True
    for piece in _as_utf8(path, encoding):
        ended = piece.endswith((b"\n", b"\r"))
        if b"\0" in piece:
            raise Fw2vError(
                f"{input_name(path)} holds NUL bytes, so it is a binary file or UTF-16. Give "
                "-encoding utf-16 for the latter; unpack a zip or tar file first."
            )
        yield piece
    if not ended:
        yield b"\n"


class Source:
    """The text that `paths` name after `flag`. One that cannot be opened is refused at once."""

    def __init__(self, paths: Sequence[str], flag: str = "-train") -> None:
        self.paths, self.files = paths, _list_files(paths, flag)

    @property
    def can_be_read_again(self) -> bool:
        return not any(map(is_stream, self.files))

    def encloses(self, path: str) -> bool:
        """Whether a file written at or under `path` would become part of the corpus."""
        place, *folders = (os.path.join(os.path.realpath(p), "") for p in (path, *self.paths))
        return place.startswith(tuple(folders))

    def chunks(self, encoding: str = "utf-8") -> Iterator[bytes]:
        """All the text, with a line end after each file. Every chunk ends in white space."""
        pending = bytearray()
        for path in self.files:
            for piece in _read_file(path, encoding):
                pending += piece
                if len(pending) >= CHUNK_BYTES:
                    cut = 1 + max(pending.rfind(space) for space in b" \t\n\r\v\f")
                    yield bytes(memoryview(pending)[:cut])
                    # A token that is far too long already need not be held whole to be dropped.
                    pending = pending[cut : cut + 4 * MAX_TOKEN_BYTES + 4]
        yield bytes(pending)


def lowercased(text: bytes) -> bytes:
    if text.isascii():
        return text.lower()
    return text.decode(errors="surrogateescape").lower().encode(errors="surrogateescape")
