"""Words and their vectors, compared by cosine with no second copy of the matrix."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fw2v.errors import UnknownWordError
from fw2v.io import read_vectors, write_vectors
from fw2v.types import Floats

_SPELLINGS_SEARCHED = 100_000  # the most frequent; about half a second


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`. Treat both as read-only."""

    words: list[str]
    matrix: Floats

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words of size {self.matrix.shape[1]}>"

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._rows

    def __getitem__(self, word: str) -> Floats:
        return self.matrix[self.row(word)]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _inverse_lengths(self) -> Floats:
        """0 for a vector that has no direction: all zeros, or not finite."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)

    def row(self, word: str) -> int:
        """Raises UnknownWordError, which names the nearest spellings."""
        if word not in self._rows:
            cases = [other for other in (word.lower(), word.title(), word.upper()) if other in self]
            alike = difflib.get_close_matches(word, self.words[:_SPELLINGS_SEARCHED], 5, 0.7)
            raise UnknownWordError(word, list(dict.fromkeys(cases + alike))[:5])
        return self._rows[word]

    def unit_vectors(self, rows: Sequence[int]) -> Floats:
        return np.nan_to_num(self.matrix[rows]) * self._inverse_lengths[rows, np.newaxis]

    def cosines(self, units: Floats, start: int, stop: int) -> Floats:
        """Each of `units` against the rows from `start` to `stop`; 0 for a row of no direction."""
        scales = self._inverse_lengths[start:stop]
        with np.errstate(invalid="ignore", over="ignore"):
            cosines: Floats = units @ self.matrix[start:stop].T
            cosines *= scales
        cosines[:, scales == 0] = 0
        return cosines

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two words' vectors."""
        units = self.unit_vectors([self.row(first), self.row(second)])
        return float(units[0] @ units[1])

    def nearest(
        self, *words: str, minus: Sequence[str] = (), top: int = 10
    ) -> list[tuple[str, float]]:
        """The other words nearest to the sum of the unit vectors of `words`, less `minus`."""
        added = [self.row(word) for word in words]
        taken = [self.row(word) for word in ([minus] if isinstance(minus, str) else minus)]
        query = self.unit_vectors(added).sum(axis=0) - self.unit_vectors(taken).sum(axis=0)
        query /= np.linalg.norm(query) or 1
        cosines = self.cosines(query[np.newaxis], 0, len(self))[0]
        cosines[added + taken] = -np.inf
        top = max(0, min(top, len(self) - len({*added, *taken})))
        best = np.sort(np.argpartition(-cosines, top - 1)[:top])
        ranked = best[np.argsort(-cosines[best], kind="stable")]
        return [(self.words[row], float(cosines[row])) for row in ranked]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> list[tuple[str, float]]:
        """a is to b as c is to what?"""
        return self.nearest(b, c, minus=[a], top=top)

    def save(self, path: str | os.PathLike[str], binary: bool = False) -> None:
        """Write word2vec's text or binary format."""
        write_vectors(os.fspath(path), self.words, self.matrix, binary)


def load_vectors(
    path: str, input_format: str | None = None, limit: int | None = None
) -> WordVectors:
    return WordVectors(*read_vectors(path, input_format, limit))
