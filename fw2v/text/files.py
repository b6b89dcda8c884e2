"""Finding a corpus's files, and reading them as UTF-8."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from fw2v.errors import Fw2vError, brief
from fw2v.system.streams import STANDARD, input_name, is_stream, matching

TABLE_NAME = re.compile(r"\.(csv|tsv|parquet|(nd)?jsonl?)(\.\w{2,3})?$", re.IGNORECASE)
_LONGEST_NAME_SHOWN = 200
_OF_EXPLORER = "desktop.ini", "Thumbs.db"  # which Windows hides in a folder


def list_files(paths: Sequence[str], flag: str, hidden: tuple[str, ...]) -> list[str]:
    """The files that `paths` name, in sorted order. A directory gives all but its `hidden` ones."""
    paths = [found for path in paths for found in matching(path) or [path]]
    for path in filter(STANDARD.__ne__, paths):
        if not os.path.exists(path):
            name = path if len(path) <= _LONGEST_NAME_SHOWN else brief(path)
            raise Fw2vError(f"The corpus {name} does not exist. Check the path after {flag}.")
        if not os.access(path, os.R_OK):
            raise Fw2vError(f"Cannot read {path}: Permission denied.")
    # The names of pipes say nothing, and their writer may fill them in the order given.
    piped = any(map(is_stream, paths))
    files = []
    for path in (
        paths if piped else sorted(paths, key=lambda p: os.fsencode(p.replace(os.sep, "/")))
    ):
        if path != STANDARD and os.path.isdir(path):
            names = sorted(
                name for name in os.listdir(path) if not name.startswith((*hidden, *_OF_EXPLORER))
            )
            files += list_files([os.path.join(path, name) for name in names], flag, hidden)
        else:
            files.append(path)
    return files


def as_utf8(pieces: Iterable[bytes], path: str, encoding: str) -> Iterator[bytes]:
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


def without_nul(pieces: Iterable[bytes], path: str) -> Iterator[bytes]:
    for piece in pieces:
        if b"\0" in piece:
            raise Fw2vError(
                f"{input_name(path)} holds NUL bytes, so it is a binary file or UTF-16. Give "
                "-encoding utf-16 for the latter, or -field for Parquet. Unpack a zip or tar file "
                "first, and save a spreadsheet as CSV."
            )
        yield piece
