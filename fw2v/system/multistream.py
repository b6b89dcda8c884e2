"""Reading xz and bzip2. Python's own readers stop in silence at padding or a damaged stream."""

import bz2
import io
import lzma
from collections.abc import Iterator
from typing import Any, BinaryIO

_PART_BYTES = 1 << 20
_Kind = type[lzma.LZMADecompressor] | type[bz2.BZ2Decompressor]
_BY_SIGNATURE: dict[bytes, _Kind] = {
    b"\xfd7zXZ\0": lzma.LZMADecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def kind_of(start: bytes) -> _Kind | None:
    return next((kind for mark, kind in _BY_SIGNATURE.items() if start.startswith(mark)), None)


def _parts(packed: BinaryIO, kind: _Kind) -> Iterator[bytes]:
    waiting = b""
    while waiting := waiting or packed.read(_PART_BYTES):
        if not (waiting := waiting.lstrip(b"\0")):
            continue
        stream = kind()
        while not stream.eof:
            if stream.needs_input and not (waiting := waiting or packed.read(_PART_BYTES)):
                raise EOFError("it ends inside a stream")
            yield stream.decompress(waiting, _PART_BYTES)
            waiting = b""
        waiting = stream.unused_data


class Unpacked(io.RawIOBase):
    """All the streams of a file, as one."""

    def __init__(self, packed: BinaryIO, kind: _Kind) -> None:
        self._parts, self._held = filter(None, _parts(packed, kind)), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._held.readinto(buffer):
            return count
        self._held = io.BytesIO(next(self._parts, b""))
        return self._held.readinto(buffer)
