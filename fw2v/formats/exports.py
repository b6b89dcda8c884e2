"""Files for other programs, which fw2v does not read: NumPy's, the projector's and floret's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from fw2v.formats.archive import row_slices
from fw2v.formats.tables import on_one_line
from fw2v.subwords.scheme import FLORET_SEED
from fw2v.types import Floats

if TYPE_CHECKING:
    from fw2v.subwords.table import Subwords


def write_npy(stream: BinaryIO, shape: tuple[int, int], row_blocks: Iterable[Floats]) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    for rows in row_blocks:
        stream.write(np.ascontiguousarray(rows, "<f4").reshape(-1).view(np.uint8).data)


def word_lines(words: Sequence[str]) -> Iterator[bytes]:
    return (f"{on_one_line(word)}\n".encode() for word in words)


def projector_labels(words: Sequence[str]) -> Iterator[bytes]:
    """Return the metadata lines, escaping blank words, which the projector would skip."""
    # A file of one column must have no heading.
    return word_lines([w if w.replace("\ufeff", "").strip() else ascii(w) for w in words])


def projector_rows(matrix: Floats) -> Iterator[bytes]:
    from fw2v.formats.decimals import format_rows  # Numba is slow to import

    for rows in row_slices(matrix):
        yield b"".join(format_rows(rows)).replace(b" \n", b"\n").replace(b" ", b"\t")


def floret_lines(subwords: "Subwords") -> Iterator[bytes]:
    from fw2v.formats.decimals import format_rows

    minn, maxn, bucket, hashes = subwords.scheme
    size = subwords.matrix.shape[1]
    yield b"%d %d %d %d %d %d < >\n" % (bucket, size, minn, maxn, hashes, FLORET_SEED)
    rows = (row for piece in subwords.every_bucket() for row in format_rows(piece))
    yield from (b"%d %b" % numbered for numbered in enumerate(rows))
