"""What a model stores of `-propagate 1`, so that an update's vectors stay comparable to its own."""

from typing import NamedTuple

import numpy as np

from fw2v.formats.archive import Archive
from fw2v.formats.members import Members
from fw2v.system.checked import LazyRows, whole
from fw2v.types import Floats, Longs

WHITENING = "whitening"
_DEGREES = "degrees"


class Propagation(NamedTuple):
    """How a model's node vectors were derived from its trained matrices. It holds no edge.

    :param whitening: The square matrix by which the smoothed vectors were multiplied.
    :param degrees: The number of neighbours that each word's vector was smoothed over.
    """

    whitening: LazyRows
    degrees: Longs

    @classmethod
    def read(cls, archive: Archive) -> "Propagation | None":
        """Return the part in an archive, or None if its vectors are not propagated."""
        degrees = archive.numbers(_DEGREES)
        if degrees is None and WHITENING not in archive.shapes:
            return None
        if degrees is None or np.any(degrees < 0):
            raise ValueError("its nodes' degrees are missing or negative")
        return cls(whitening=archive.rows(WHITENING), degrees=degrees)

    def members(self) -> Members:
        """Return what the part adds to an archive."""
        return Members(
            matrices={WHITENING: whole(self.whitening)}, numbers={_DEGREES: self.degrees}
        )

    def fits(self, words: int, size: int) -> bool:
        """Return whether it can belong to so many vectors of this size."""
        return len(self.degrees) == words and self.whitening.shape == (size, size)

    def first(self, words: int) -> "Propagation":
        """Return the part of a model that is cut to so many words."""
        return self._replace(degrees=self.degrees[:words])

    def rotated(self, rotation: Floats) -> "Propagation":
        """Return the part of a model whose vectors and trained matrices are all rotated."""
        return self._replace(whitening=rotation.T @ whole(self.whitening) @ rotation)


class Propagated(NamedTuple):
    """Propagated node vectors, with the record of how they were derived."""

    vectors: Floats
    propagation: Propagation
