"""`Members`: what one part of a model adds to an archive."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from fw2v.formats.archive import Format, write_archive
from fw2v.types import Floats, Longs


@dataclass(frozen=True)
class Members:
    """Entries of an archive's JSON record, with matrices and arrays of integers by name."""

    record: dict[str, Any] = field(default_factory=dict)
    matrices: dict[str, Floats] = field(default_factory=dict)
    numbers: dict[str, Longs] = field(default_factory=dict)

    def __or__(self, other: "Members") -> "Members":
        return Members(
            record=self.record | other.record,
            matrices=self.matrices | other.matrices,
            numbers=self.numbers | other.numbers,
        )

    def write(self, stream: BinaryIO, file_format: Format, words: Sequence[str]) -> None:
        """Write an archive of these members and the model's `words`."""
        write_archive(
            stream,
            file_format,
            record=self.record,
            words=words,
            matrices=self.matrices,
            numbers=self.numbers,
        )
