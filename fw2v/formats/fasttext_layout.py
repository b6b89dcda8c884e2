"""The parts of fastText's files, in every version.

After the header come the dictionary, the input matrix (word rows, then bucket rows) and the
output matrix. In a `.ftz`, the matrices are product-quantized, and buckets may have been pruned.
"""

import mmap
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.compute.jit import kernel
from fw2v.compute.memory import check_memory
from fw2v.formats.classifier import NEGATIVES, TREE
from fw2v.formats.detect import Unreadable
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX
from fw2v.types import Bytes, Floats, Longs

ARGUMENTS, SIZES, SHAPE = (struct.Struct(form) for form in ("<12id", "<3iq", "<2q"))
AFTER_WORD = struct.Struct("<xqb")  # a NUL, the count, and whether it is a label
LOSSES = {TREE: 1, NEGATIVES: 2, SOFTMAX: 3, ONE_VS_ALL: 4}
CBOW, SKIP_GRAM, SUPERVISED = 1, 2, 3

_FLAG, _QUANTIZED_SHAPE, _QUANTIZER = (struct.Struct(form) for form in ("?", "<?2qi", "<4i"))
_ENTRY_BYTES = AFTER_WORD.size
_MAX_WORD_BYTES = 100_000
_CENTROIDS = 256  # for each slice of the columns


class Arguments(NamedTuple):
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
def _scan(content: Bytes, at: int, listing: Bytes, counts: Longs) -> tuple[int, int]:
    """Read every entry's count, and its text unless `listing` is empty.

    Return the dictionary's end, or 0 if it is damaged, and the length of that text.
    """
    filled = 0
    for entry in range(len(counts)):
        start = at
        while at < len(content) and content[at]:
            at += 1
        if at + _ENTRY_BYTES > len(content) or at - start > _MAX_WORD_BYTES:
            return 0, 0
        for place in range(start, at + 1):
            if len(listing):
                listing[filled] = content[place]
            filled += 1
        counts[entry] = 0
        for place in range(8):
            counts[entry] |= np.int64(content[at + 1 + place]) << 8 * place
        at += _ENTRY_BYTES
    return at, filled


class Cursor:
    def __init__(self, content: mmap.mmap) -> None:
        self._content, self.at = content, 0

    def require(self, length: int, part: str) -> None:
        if (left := len(self._content) - self.at) < length:
            raise Unreadable(
                f"it is a fastText model that was cut short, or whose header promises too much: "
                f"its {part} should take {length:,} bytes, and {left:,} are left"
            )

    def unpack(self, form: struct.Struct, part: str = "header") -> tuple[int, ...]:
        self.require(form.size, part)
        self.at += form.size
        return form.unpack_from(self._content, self.at - form.size)

    def has_sizes(self, offset: int) -> bool:
        self.require(offset + SIZES.size, "header")
        entries, words, labels, _ = SIZES.unpack_from(self._content, self.at + offset)
        return bool(entries == words + labels and words > 0 and labels >= 0)

    def array(self, dtype: str, count: int, part: str) -> NDArray[Any]:
        self.require(length := count * np.dtype(dtype).itemsize, part)
        self.at += length
        return np.frombuffer(self._content, dtype, count, self.at - length)

    def flag(self, part: str) -> bool:
        return bool(self.unpack(_FLAG, part)[0])

    def dictionary(self, entries: int) -> tuple[bytes, Longs]:
        """Return the text of so many `entries`, with a NUL after each, and their counts."""
        self.require(entries * _ENTRY_BYTES, "dictionary")
        content, counts = np.frombuffer(self._content, np.uint8), np.empty(entries, np.int64)
        end, length = _scan(content, self.at, np.empty(0, np.uint8), counts)
        if not end:
            raise Unreadable("it is a fastText model whose dictionary is cut short or damaged")
        listing = np.empty(length, np.uint8)
        self.at, _ = _scan(content, self.at, listing, counts)
        return listing.tobytes(), counts.clip(0)

    def matrix(self, size: int, is_quantized: bool, part: str) -> Floats:
        """Return a matrix of `size` columns, which is memory-mapped unless it `is_quantized`."""
        if not is_quantized:
            rows, columns = self.unpack(SHAPE, part)
            check_fit(columns == size and rows >= 0, part)
            return self.array("<f4", rows * size, part).reshape(rows, size)
        has_norms, rows, columns, length = self.unpack(_QUANTIZED_SHAPE, part)
        check_fit(columns == size and 0 <= rows <= length, part)
        matrix = self._decoded(self.array("u1", length, part), rows, size, part)
        if has_norms:
            matrix *= self._decoded(self.array("u1", rows, part), rows, 1, part)
        return matrix

    def _decoded(self, codes: Bytes, rows: int, size: int, part: str) -> Floats:
        """Read a quantizer, and return the rows whose slices are the centroids of `codes`."""
        columns, slices, step, _ = self.unpack(_QUANTIZER, part)
        check_fit(columns == size and step > 0 and slices == -(-size // step), part)
        check_fit(len(codes) == rows * slices, part)
        centroids = self.array("<f4", _CENTROIDS * size, part)
        check_memory(rows, size, 1)
        matrix = np.empty((rows, size), np.float32)
        for number, start in enumerate(range(0, size, step)):
            own = centroids[_CENTROIDS * start : _CENTROIDS * (start + step)]
            matrix[:, start : start + step] = own.reshape(_CENTROIDS, -1)[codes[number::slices]]
        return matrix


def check_fit(fits: bool, part: str) -> None:
    if not fits:
        raise Unreadable(f"it is a fastText model whose {part} does not fit its header")
