"""Telling a model or a file of vectors by its first bytes."""

import re

FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"
# The earliest files have no magic number, but small integers for the size, loss and model.
FASTTEXT_START = re.compile(rb"(?s)%b|..\0\0.{20}[\1-\4]\0\0\0[\1-\3]\0\0\0" % FASTTEXT_MAGIC)
PICKLE_START = re.compile(rb"\x80[\x02-\x05][\x8c\x95c(\]}]")
MODEL_START = re.compile(rb"(?s:PK\x03\x04.{26}record\.json)")  # A model is a zip file.

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\d{1,18} (\d{1,7}) *\r?\n")
_BINARY_ROW = re.compile(rb"[^\x00- ]{1,1000} ")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_TEXT_ROW = re.compile(rb"(\S+)((?: -?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)+) *\r?\n")
_BYTES_SAMPLED = 1 << 16
_ROWS_SAMPLED = 20
_FEWEST_ROWS = 2
# Without a header, shorter rows of numbers may be the edges of a graph, or the cells of a table.
_LEAST_SIZE_WITHOUT_HEADER = 10


def _size_of_text_rows(head: bytes, start: int) -> int:
    """Return the size of the vectors that the lines from `start` on are, or 0 if they are none."""
    words: list[bytes] = []
    vectors = []
    while len(words) < _ROWS_SAMPLED and head.find(b"\n", start) >= 0:
        row = _TEXT_ROW.match(head, start)
        if not row:
            return 0
        words.append(row[1])
        vectors.append(row[2].split())
        start = row.end()
    sizes = set(map(len, vectors))
    # A line of ids, or an edge with its weight, has a whole number after its first token.
    has_fractions = any(b"." in vector[0] for vector in vectors)
    are_distinct = len(set(words)) == len(words)
    if len(words) >= _FEWEST_ROWS and len(sizes) == 1 and has_fractions and are_distinct:
        return sizes.pop()
    return 0


def _holds_vectors(head: bytes) -> bool:
    header = _HEADER.match(head)
    if not header:
        return _size_of_text_rows(head, start=0) >= _LEAST_SIZE_WITHOUT_HEADER
    if _BINARY_ROW.match(head, header.end()) and _CONTROL_BYTE.search(head):
        return True
    return 0 < _size_of_text_rows(head, start=header.end()) == int(header[1])


def trained_kind(head: bytes) -> str | None:
    """Return what to call a file that starts with `head`, if it is surely a result of training."""
    if MODEL_START.match(head):
        return "a model of fw2v's"
    if FASTTEXT_START.match(head):
        return "a model of fastText's"
    if PICKLE_START.match(head):
        return "a Python pickle, such as a model of gensim's"
    return "a file of word vectors" if _holds_vectors(head[:_BYTES_SAMPLED]) else None
