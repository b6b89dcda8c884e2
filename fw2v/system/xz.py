"""Reading xz. Python's own reader stops in silence at padding, or at a damaged later stream."""

import lzma
from collections.abc import Iterator
from typing import BinaryIO

SIGNATURE = b"\xfd7zXZ\0"


def _parts(packed: BinaryIO, size: int) -> Iterator[bytes]:
    waiting = b""
    while waiting := waiting or packed.read(size):
        if not (waiting := waiting.lstrip(b"\0")):
            continue
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        while not stream.eof:
            if stream.needs_input and not (waiting := waiting or packed.read(size)):
                raise EOFError("it ends inside a stream")
            yield stream.decompress(waiting, size)
            waiting = b""
        waiting = stream.unused_data


def unpacked(packed: BinaryIO, size: int) -> Iterator[bytes]:
    """All the streams, in pieces of `size` bytes."""
    held = bytearray()
    for part in _parts(packed, size):
        held += part
        if len(held) >= size:
            yield bytes(held[:size])
            del held[:size]
    if held:
        yield bytes(held)
