"""A reader of xz and bzip2. Python's own stop silently at padding or at a damaged stream."""

import bz2
import io
import lzma
from collections.abc import Iterator
from typing import Any, BinaryIO

_PART_BYTES = 1 << 20
_Codec = type[lzma.LZMADecompressor] | type[bz2.BZ2Decompressor]
_BY_SIGNATURE: dict[bytes, _Codec] = {
    b"\xfd7zXZ\0": lzma.LZMADecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def decompressor_for(start: bytes) -> _Codec | None:
    return next((codec for mark, codec in _BY_SIGNATURE.items() if start.startswith(mark)), None)


def _parts(packed: BinaryIO, codec: _Codec) -> Iterator[bytes]:
    pending = b""
    while pending := pending or packed.read(_PART_BYTES):
        if not (pending := pending.lstrip(b"\0")):
            continue
        stream = codec()
        while not stream.eof:
            if stream.needs_input and not (pending := pending or packed.read(_PART_BYTES)):
                raise EOFError("it ends inside a stream")
            yield stream.decompress(pending, _PART_BYTES)
            pending = b""
        pending = stream.unused_data


class Reader(io.RawIOBase):
    """The decompressed content of all the streams in a file."""

    def __init__(self, packed: BinaryIO, codec: _Codec) -> None:
        self._parts, self._buffer = filter(None, _parts(packed, codec)), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._buffer.readinto(buffer):
            return count
        self._buffer = io.BytesIO(next(self._parts, b""))
        return self._buffer.readinto(buffer)
