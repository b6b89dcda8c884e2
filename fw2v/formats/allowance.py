"""A limit on the memory that reading a file may take, in proportion to the file's size."""

from fw2v.formats.detect import Unreadable

_BYTES_PER_STORED_BYTE = 250
_BYTES_FOR_ANY_FILE = 64 << 20


class OutOfProportion(Unreadable):
    """A file would take far more memory than its size accounts for."""


class Allowance:
    """The bytes that a reader has left to spend.

    Compression and shared references each let a small file stand for any amount of data. So a
    reader spends here what it is about to unpack or copy.
    """

    def __init__(
        self,
        stored_bytes: int,
        per_byte: int = _BYTES_PER_STORED_BYTE,
        at_least: int = _BYTES_FOR_ANY_FILE,
    ) -> None:
        """Start with the allowance of one model.

        :param stored_bytes: The size of its files on disk.
        :param per_byte: The bytes that each of those adds.
        :param at_least: The bytes that even the smallest file may take.
        """
        self.stored_bytes = stored_bytes
        self._left = at_least + per_byte * stored_bytes

    def spend(self, size: int) -> None:
        """Take `size` bytes, and refuse the file if too few are left."""
        self._left -= size
        if self._left < 0:
            raise OutOfProportion(
                f"it unpacks to far more data than its {self.stored_bytes:,} bytes account for. "
                "If it is compressed and you trust it, save it again without compression"
            )
