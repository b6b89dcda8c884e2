"""The parts of fastText's files, in every version.

After the header come the dictionary, the input matrix (word rows, then bucket rows) and the
output matrix. In a `.ftz`, the matrices are product-quantized, and buckets may have been pruned.
"""

import math
import mmap
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.compute.jit import kernel
from fw2v.formats.classifier import NEGATIVES, TREE
from fw2v.formats.detect import Unreadable
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX
from fw2v.subwords.quantized import CENTROIDS, Quantized, QuantizedRows
from fw2v.types import Bytes, Floats, Longs

ARGUMENTS = struct.Struct("<12id")  # the fields of `Arguments`
SIZES = struct.Struct("<3iq")  # the numbers of entries, words, labels and tokens
SHAPE = struct.Struct("<2q")  # the numbers of rows and columns
AFTER_WORD = struct.Struct("<xqb")  # a NUL, the count, and whether it is a label
QUANTIZED_SHAPE = struct.Struct("<?2qi")  # whether it has norms; its rows, columns and codes
QUANTIZER = struct.Struct("<4i")  # its columns and slices; the width of a slice, and of the last

# These are fastText's codes for `Arguments.loss` and `Arguments.model`.
LOSSES = {TREE: 1, NEGATIVES: 2, SOFTMAX: 3, ONE_VS_ALL: 4}
CBOW = 1
SKIP_GRAM = 2
SUPERVISED = 3

_FLAG = struct.Struct("?")
_AFTER_WORD_BYTES = AFTER_WORD.size
_COUNT_BYTES = 8
_MAX_WORD_BYTES = 100_000
_MAX_ROWS = 2**31 - 1  # Kernels number the rows with signed 32-bit integers.


class Arguments(NamedTuple):
    """The settings in a file's header, in fastText's order and under its names."""

    dim: int
    ws: int
    epoch: int
    min_count: int
    neg: int
    word_ngrams: int
    loss: int
    model: int
    bucket: int
    minn: int
    maxn: int
    lr_update_rate: int
    t: float


@kernel
def _scan_entries(content: Bytes, at: int, listing: Bytes, counts: Longs) -> tuple[int, int]:
    """Read every entry's count into `counts`, and its text into `listing` unless that is empty.

    Return the dictionary's end, or 0 if it is damaged, and the length of that text.
    """
    text_length = 0
    for entry in range(len(counts)):
        word_start = at
        while at < len(content) and content[at]:
            at += 1
        if at + _AFTER_WORD_BYTES > len(content) or at - word_start > _MAX_WORD_BYTES:
            return 0, 0
        count_start = at + 1
        for place in range(word_start, count_start):
            if len(listing):
                listing[text_length] = content[place]
            text_length += 1
        # The count is little-endian, and need not be aligned.
        counts[entry] = 0
        for place in range(_COUNT_BYTES):
            counts[entry] |= np.int64(content[count_start + place]) << (8 * place)
        at += _AFTER_WORD_BYTES
    return at, text_length


class Cursor:
    """A reader of a file's parts in order, which is now at the offset `at`.

    Each method raises `Unreadable` if the file lacks what is asked for. Its `part` is what the
    message calls that.
    """

    def __init__(self, content: mmap.mmap | bytes) -> None:
        self._content = content
        self.at = 0

    def require(self, length: int, part: str) -> None:
        """Refuse the file unless `length` bytes are left."""
        left = len(self._content) - self.at
        if left < length:
            raise Unreadable(
                f"it is a fastText model that was cut short, or whose header promises too much: "
                f"its {part} should take {length:,} bytes, and {left:,} are left"
            )

    def _advance(self, length: int, part: str) -> int:
        """Move past `length` bytes, and return where they start."""
        self.require(length, part)
        start = self.at
        self.at += length
        return start

    def unpack(self, form: struct.Struct, part: str = "header") -> tuple[int, ...]:
        """Read the fields of `form`."""
        return form.unpack_from(self._content, self._advance(form.size, part))

    def has_sizes(self, offset: int) -> bool:
        """Return whether consistent `SIZES` lie `offset` bytes ahead, without moving."""
        self.require(offset + SIZES.size, "header")
        entries, words, labels, _ = SIZES.unpack_from(self._content, self.at + offset)
        return bool(entries == words + labels and words > 0 and labels >= 0)

    def array(self, dtype: str, count: int, part: str) -> NDArray[Any]:
        """Read `count` numbers, as a view of the file."""
        start = self._advance(count * np.dtype(dtype).itemsize, part)
        return np.frombuffer(self._content, dtype, count=count, offset=start)

    def flag(self, part: str) -> bool:
        """Read one byte as a truth value."""
        return bool(self.unpack(_FLAG, part)[0])

    def dictionary(self, entries: int) -> tuple[bytes, Longs]:
        """Return the text of so many `entries`, with a NUL after each, and their counts."""
        self.require(entries * _AFTER_WORD_BYTES, "dictionary")
        content = np.frombuffer(self._content, np.uint8)
        counts = np.empty(entries, np.int64)
        # A kernel cannot allocate, so a first pass measures the text and a second copies it.
        end, text_length = _scan_entries(content, self.at, np.empty(0, np.uint8), counts)
        if not end:
            raise damaged("its dictionary is cut short, or has an entry without an end")
        listing = np.empty(text_length, np.uint8)
        _scan_entries(content, self.at, listing, counts)
        self.at = end
        if np.any(counts < 0):
            raise damaged(f"its dictionary has a count of {counts.min():,}")
        return listing.tobytes(), counts

    def matrix(self, size: int, is_quantized: bool, part: str) -> Floats | QuantizedRows:
        """Return a matrix of `size` columns, as a view of the file unless it `is_quantized`."""
        if is_quantized:
            return self._quantized_matrix(size, part)
        rows, columns = self.unpack(SHAPE, part)
        check_fit(columns == size and rows >= 0, part)
        numbers = self.array("<f4", rows * size, part)
        check_fit(rows <= _MAX_ROWS, part)
        return numbers.reshape(rows, size)

    def _quantized_matrix(self, size: int, part: str) -> QuantizedRows:
        has_norms, rows, columns, code_count = self.unpack(QUANTIZED_SHAPE, part)
        check_fit(columns == size and 0 <= rows <= code_count, part)
        codes = self.array("u1", code_count, part)
        centroids, width = self._quantizer(size, part)
        slice_count = math.ceil(size / width)
        check_fit(code_count == rows * slice_count, part)
        if has_norms:
            norm_codes = self.array("u1", rows, part)
            norms, _ = self._quantizer(size=1, part=part)
        else:
            norm_codes = np.zeros(rows, np.uint8)
            norms = np.ones((CENTROIDS, 1), np.float32)
        quantized = Quantized(
            codes=np.column_stack([codes.reshape(rows, slice_count), norm_codes]),
            centroids=np.ascontiguousarray(np.hstack([centroids, norms])),
            width=width,
        )
        return QuantizedRows(quantized, range(rows), file_bytes=len(self._content))

    def _quantizer(self, size: int, part: str) -> tuple[Floats, int]:
        """Return, by code, the centroids of all slices side by side, and the width of a slice."""
        columns, slice_count, width, last_width = self.unpack(QUANTIZER, part)
        check_fit(columns == size and width > 0, part)
        starts = range(0, size, width)
        check_fit(slice_count == len(starts) and last_width == size - starts[-1], part)
        # The file has all the centroids of one slice, and then those of the next.
        by_slice = self.array("<f4", CENTROIDS * size, part)
        codebooks = np.split(by_slice, [CENTROIDS * start for start in starts[1:]])
        return np.hstack([codebook.reshape(CENTROIDS, -1) for codebook in codebooks]), width


def damaged(fault: object) -> Unreadable:
    """Return the refusal of a file with this `fault`, which starts with "its"."""
    return Unreadable(f"it is a damaged fastText model, as {fault}. Copy or download it again")


def check_fit(fits: bool, part: str) -> None:
    """Refuse the file unless this `part` of it `fits` its header."""
    if not fits:
        raise damaged(f"its {part} does not fit its header")
