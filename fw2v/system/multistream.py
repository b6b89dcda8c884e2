"""A reader of xz and bzip2. Python's own stop silently at padding or at a damaged stream."""

import bz2
import io
import lzma
from collections.abc import Iterator
from typing import Any, BinaryIO

_PIECE_BYTES = 1 << 20
_Codec = type[lzma.LZMADecompressor] | type[bz2.BZ2Decompressor]
_CODECS_BY_SIGNATURE: dict[bytes, _Codec] = {
    b"\xfd7zXZ\0": lzma.LZMADecompressor,
    b"BZh": bz2.BZ2Decompressor,
}


def decompressor_for(start: bytes) -> _Codec | None:
    """Return the decompressor of a file that begins with `start`, if it is xz or bzip2."""
    for signature, codec in _CODECS_BY_SIGNATURE.items():
        if start.startswith(signature):
            return codec
    return None


def _decompress(packed: BinaryIO, codec: _Codec) -> Iterator[bytes]:
    """Yield the content of each stream in turn, in pieces that are never empty."""
    pending = b""
    while True:
        pending = pending or packed.read(_PIECE_BYTES)
        if not pending:
            return
        pending = pending.lstrip(b"\0")  # Zeros between streams are padding.
        if not pending:
            continue
        decompressor = codec()
        while not decompressor.eof:
            if decompressor.needs_input and not pending:
                pending = packed.read(_PIECE_BYTES)
                if not pending:
                    raise EOFError("it ends inside a stream")
            piece = decompressor.decompress(pending, max_length=_PIECE_BYTES)
            pending = b""
            if piece:
                yield piece
        pending = decompressor.unused_data


class Reader(io.RawIOBase):
    """The decompressed content of all the streams in a file."""

    def __init__(self, packed: BinaryIO, codec: _Codec) -> None:
        self._pieces = _decompress(packed, codec)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._piece.readinto(buffer):
            return count
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)
