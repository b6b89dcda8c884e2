"""CRC-32, by the quickest library that this CPU has."""

try:
    from isal.isal_zlib import crc32  # It is about ten times as fast as zlib's.
except ImportError:
    from zlib import crc32

__all__ = ["crc32"]
