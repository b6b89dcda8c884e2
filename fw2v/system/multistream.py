"""Reading xz and bzip2. Python's own readers stop in silence at padding or a damaged stream."""

import bz2
import lzma
from collections.abc import Iterator
from typing import BinaryIO

_Kind = type[lzma.LZMADecompressor] | type[bz2.BZ2Decompressor]
_BY_SIGNATURE: dict[bytes, _Kind] = {
    b"\xfd7zXZ\0": lzma.LZMADecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def kind_of(start: bytes) -> _Kind | None:
    return next((kind for mark, kind in _BY_SIGNATURE.items() if start.startswith(mark)), None)


def _parts(packed: BinaryIO, kind: _Kind, size: int) -> Iterator[bytes]:
    waiting = b""
    while waiting := waiting or packed.read(size):
        if not (waiting := waiting.lstrip(b"\0")):
            continue
        stream = kind()
        while not stream.eof:
            if stream.needs_input and not (waiting := waiting or packed.read(size)):
                raise EOFError("it ends inside a stream")
            yield stream.decompress(waiting, size)
            waiting = b""
        waiting = stream.unused_data


def unpacked(packed: BinaryIO, kind: _Kind, size: int) -> Iterator[bytes]:
    """All the streams, in pieces of `size` bytes."""
    held = bytearray()
    for part in _parts(packed, kind, size):
        held += part
        if len(held) >= size:
            yield bytes(held[:size])
            del held[:size]
    if held:
        yield bytes(held)
