"""Kernels for the n-grams of one word, which a program may ask for millions of times.

They take the word as `bytes` and the rows by address, which are the quickest to hand over.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.tiles import add_to, load
from fw2v.subwords.hashing import NO_LIMIT, put_hashes
from fw2v.subwords.scheme import Scheme
from fw2v.types import Floats, Longs, Thresholds

_NO_ROW = 0xFFFFFFFF


class NgramRows(NamedTuple):
    """A table of n-gram vectors, for as long as its matrix lives."""

    scheme: Scheme
    first_row: int  # its address
    stride: int  # in bytes
    is_full: bool  # whether row i belongs to bucket i
    buckets: Longs  # otherwise the bucket of each row, in rising order

    @classmethod
    def of(cls, scheme: Scheme, matrix: Floats, buckets: Longs | None) -> "NgramRows":
        """Describe a `matrix` whose rows are each contiguous, and which has these `buckets`."""
        return cls(
            scheme=scheme,
            first_row=matrix.ctypes.data,
            stride=matrix.strides[0],
            is_full=buckets is None,
            buckets=np.array([] if buckets is None else buckets, np.int64),
        )


def bracketed(word: str) -> bytes:
    """Return a word as the kernels take it. As in `Spellings`, a NUL becomes a space."""
    return f"<{word}>".encode("utf-8", "surrogatepass").replace(b"\0", b" ")


def hashes_per_byte(scheme: Scheme) -> int:
    """Return a bound on the hashes of a word, for each byte of it and of its brackets."""
    return (max(scheme.maxn - scheme.minn, 0) + 2) * max(scheme.floret_hashes, 1)


@helper
def _place_of(values: NDArray[np.integer], wanted: int) -> int:
    """Return the index of `wanted` among rising `values`, or -1. It bisects without a branch."""
    first = 0
    count = len(values)
    while count > 1:
        half = count >> 1
        first += half * (values[np.uint64(first + half)] <= wanted)
        count -= half
    return first if count and values[first] == wanted else -1


@helper
def add_row(total: Floats, source: int) -> None:
    """Add the row at the address `source`, which has no padding, to `total`."""
    size = len(total)
    sink = address(total, 0)
    for column in range(0, size - LANES + 1, LANES):
        add_to(sink, column, load(source, column, LANES))
    for column in range(size - size % LANES, size):
        add_to(sink, column, load(source, column, 1))


@helper
def add_ngrams(
    table: NgramRows, spelling: Any, end_is_word: bool, hashes: Thresholds, total: Floats
) -> int:
    """Add the vectors of a word's n-grams to `total`, and return their number.

    :param spelling: The word between its brackets, as `bytes` or as an array.
    :param end_is_word: Whether the sentence end has n-grams.
    :param hashes: Scratch space.
    """
    count = put_hashes(spelling, 0, len(spelling), table.scheme, NO_LIMIT, end_is_word, hashes, 0)
    # All the rows are found and prefetched first, so that the waits for memory overlap.
    for at in range(count):
        row = int(np.int64(hashes[at] % np.uint32(table.scheme.bucket)))
        if not table.is_full:
            row = _place_of(table.buckets, row)
        hashes[at] = row  # A row of -1 becomes _NO_ROW.
        for column in range(0, len(total), CACHE_LINE):
            prefetch(table.first_row + max(row, 0) * table.stride, column)
    for at in range(count):
        if hashes[at] != _NO_ROW:
            add_row(total, table.first_row + int(np.int64(hashes[at])) * table.stride)
    return count


@kernel
def compose_word(
    table: NgramRows,
    spelling: bytes,
    end_is_word: bool,
    word_row: int,
    hashes: Thresholds,
    mean: Floats,
) -> int:
    """Fill `mean` with that of a word's rows, and return the number of its n-grams.

    :param word_row: The address of the word's own row, or 0 if it has none.
    """
    for column in range(len(mean)):
        mean[column] = 0
    ngram_count = add_ngrams(table, spelling, end_is_word, hashes, mean)
    if word_row:
        add_row(mean, word_row)
    divisor = np.float32(max(ngram_count + (word_row != 0), 1))
    for column in range(len(mean)):
        mean[column] /= divisor
    return ngram_count


@kernel
def shares_ngram(spelling: bytes, scheme: Scheme, known: Thresholds, hashes: Thresholds) -> bool:
    """Return whether any n-gram of a bracketed word has a hash among the rising `known` ones.

    :param hashes: Scratch space.
    """
    text: Any = spelling  # Compiled code reads it as it does an array.
    for at in range(put_hashes(text, 0, len(text), scheme, NO_LIMIT, False, hashes, 0)):
        if _place_of(known, hashes[at]) >= 0:
            return True
    return False
