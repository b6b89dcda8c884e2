"""Words and their vectors, compared by cosine with no second copy of the matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fw2v.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`."""

    words: list[str]
    matrix: Floats

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _inverse_lengths(self) -> Floats:
        """0 for a vector that has no direction: all zeros, or not finite."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)

    def unit_vectors(self, rows: Sequence[int]) -> Floats:
        units: Floats = np.nan_to_num(self.matrix[rows]) * self._inverse_lengths[rows, np.newaxis]
        return units

    def cosines(self, units: Floats, start: int, stop: int) -> Floats:
        """Each of `units` against the rows from `start` to `stop`; 0 for a row of no direction."""
        scales = self._inverse_lengths[start:stop]
        with np.errstate(invalid="ignore", over="ignore"):
            cosines: Floats = units @ self.matrix[start:stop].T
            cosines *= scales
        cosines[:, scales == 0] = 0
        return cosines
