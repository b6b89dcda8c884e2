"""Recognising the layout of a vector file from its first bytes."""

import itertools
import re
from typing import NamedTuple

from fw2v.settings.models import MAX_SIZE

_LARGEST_SIZE = 1 << 20
_BARE_ROWS_TO_RECOGNISE = 30
_BARE_WORD = re.compile(rb"\n?([^\x00- ]{1,1000}) ")
_ROWS_TO_RECOGNISE = 3
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n|\n|\r|\Z)")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FOREIGN = {
    rb"\xba\x16\x4f\x2f": "a fastText model. Use its .vec file",
    rb"\x80[\x02-\x05]": "a Python pickle. Export it with gensim's save_word2vec_format",
    rb"\xff\xfe|\xfe\xff|\x00?[ -~]\x00[ -~]\x00": "UTF-16 text. Save it as UTF-8",
}


class Unreadable(Exception):
    """The file does not hold what its layout promises."""


class Layout(NamedTuple):
    binary: bool
    rows: int | None  # None without a header
    size: int
    header: bytes


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def numbers_ending(line: bytes) -> int:
    """How many of a row's last fields are numbers. The first is always a word."""
    return len(list(itertools.takewhile(_is_number, line.split()[:0:-1])))


def _looks_like_text(head: bytes) -> bool:
    text = head.decode(errors="replace")
    return not _CONTROL_BYTE.search(head) and "\ufffd" not in text[:-1]


def _fits_bare_binary(head: bytes, size: int, whole: bool) -> bool:
    at = 0
    for row in range(_BARE_ROWS_TO_RECOGNISE):
        if whole and row > 1 and len(head) - at in (0, head.endswith(b"\n")):
            break
        if not (word := _BARE_WORD.match(head, at)) or "\ufffd" in word[1].decode(errors="replace"):
            return False
        at = word.end() + 4 * size
    return True


def _recognise_bare(head: bytes, sizes: list[int], input_format: str | None, whole: bool) -> Layout:
    """Without a header, the size is that of the first rows."""
    if not sizes:
        raise Unreadable("it holds no vectors")
    if sizes[0] and input_format != "binary":
        return Layout(False, None, min(filter(None, sizes)), b"")
    if input_format == "binary" or not (input_format or _looks_like_text(head)):
        for size in range(1, MAX_SIZE + 1):
            if _fits_bare_binary(head, size, whole):
                return Layout(True, None, size, b"")
    raise Unreadable("it is not a word2vec or GloVe file")


def recognise(head: bytes, input_format: str | None, whole: bool) -> Layout:
    """`whole` says that `head` is all of the file."""
    for signature, what in _FOREIGN.items():
        if re.match(signature, head):
            raise Unreadable(f"it is not a word2vec file but {what}")
    header = None if input_format == "glove" else _HEADER.match(head)
    lines = head[header.end() if header else 0 :].splitlines()
    if not whole:
        del lines[-1:]  # it may be cut short
    sample = itertools.islice(filter(bytes.strip, lines), _ROWS_TO_RECOGNISE)
    sizes = [numbers_ending(line) for line in sample]
    if not header:
        return _recognise_bare(head, sizes, input_format, whole)
    rows, size = int(header[1]), int(header[2])
    if not 0 < size <= _LARGEST_SIZE:
        raise Unreadable(f"its header gives each vector {size:,} numbers")
    parses = bool(sizes) and min(sizes) >= size
    binary = input_format == "binary" or not (input_format or parses or _looks_like_text(head))
    if not binary and len(sizes) > 1 and min(sizes) == max(sizes) != size and sizes[0]:
        raise Unreadable(f"its header promises {size:,} numbers a row, but it has {sizes[0]:,}")
    return Layout(binary, rows, size, header[0])
