"""Finding a corpus's files, and reading them as UTF-8."""

import codecs
import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fw2v.errors import Fw2vError, brief
from fw2v.progress import log
from fw2v.system.streams import STANDARD, input_name, is_stream, matching, read_pieces

TABLE_NAME = re.compile(r"\.(csv|tsv|parquet|(nd)?jsonl?)(\.\w{2,3})?$", re.IGNORECASE)
_LONGEST_NAME_SHOWN = 200
_HIDDEN = ".", "desktop.ini", "Thumbs.db"  # the last two by Windows
_BESIDE_SHARDS = re.compile(
    r"_(SUCCESS|temporary|logs|delta_log|(common_|spark_)?metadata|(committed|started)_(vacuum)?\d+)"
)
REPORT_START = re.compile(rb'\{\s+"format_version": \d+,\s+"model"')
_OUR_OUTPUT = re.compile(
    rb"\d+ \d+\n(</s> |\S+ -?\d+\.\d{6} (\n|-?\d+\.\d{6} ))"  # vectors
    rb"|</s> \d+\n|# fw2v phrases, version "  # a vocabulary or classes, and phrases
    rb"|(?s:PK\x03\x04.{26}record\.json)|" + REPORT_START.pattern
)


def starts_like(path: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether `path` is a plain file that can be read, and whose content starts with `pattern`."""
    if os.path.isfile(path):
        with contextlib.suppress(Fw2vError), contextlib.closing(read_pieces(path, 256)) as pieces:
            return bool(pattern.match(next(pieces, b"")))
    return False


def _check_delta_log(folder: str) -> None:
    """Refuse a Delta table that still has the files of rows which were changed or deleted."""
    for entry in Path(folder, "_delta_log").glob("[0-9]*"):
        if entry.suffix == ".parquet" or (entry.is_file() and b'"remove"' in entry.read_bytes()):
            raise Fw2vError(
                f"{folder} is a Delta table whose files may hold deleted rows. Export it as plain "
                "Parquet, or name the files."
            )


def _members(folder: str, are_tables: bool) -> Iterator[str]:
    """Give the paths in `folder` that belong to its corpus, in sorted order."""
    if are_tables:
        _check_delta_log(folder)
    names = sorted(os.listdir(folder))
    endings = {Path(name).suffix for name in names if name[0] != "_" and TABLE_NAME.search(name)}
    for name in names:
        path, ending = os.path.join(folder, name), Path(name).suffix
        is_like_data = "=" in name or (ending in endings if endings else TABLE_NAME.search(name))
        if name.startswith(_HIDDEN) or (are_tables and _BESIDE_SHARDS.fullmatch(name)):
            continue
        if starts_like(path, _OUR_OUTPUT):
            log.info(f"Passing over {path}, which is an output of fw2v.")
        elif are_tables and name[0] == "_" and not is_like_data:
            log.warning(f"Skipped {path}, as its name starts with _. If it is data, name it too.")
        else:
            yield path


def list_files(paths: Sequence[str], flag: str, are_tables: bool = False) -> list[str]:
    """Return the files that `paths` name or hold, in sorted order."""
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
            files += list_files(list(_members(path, are_tables)), flag, are_tables)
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
                "first, and save a spreadsheet as CSV. If it is no text, such as a PDF, move it "
                'out of the corpus, or give a pattern such as "texts/*.txt".'
            )
        yield piece
