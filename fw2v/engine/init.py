"""Transfer learning: what a run takes over from earlier vectors, a model or a checkpoint."""

import zlib

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import row_slices
from fw2v.types import Flags, Floats
from fw2v.vectors.word_vectors import WordVectors


class Pretrained:
    """The words of `-init`, and their rows until `hand_over` has copied them."""

    def __init__(self, vectors: WordVectors, name: str, size: int) -> None:
        self.words, self.counts = vectors.words, vectors.model.counts
        self._given = {"inputs": vectors.matrix, **vectors.model.matrices}
        self._given.pop("tree", None)  # its nodes follow from the counts, which will differ
        self.subwords, self.centre = vectors.model.subwords, vectors.model.centre
        self.has_outputs = "outputs" in self._given
        inputs = self._given["inputs"]
        if (given := inputs.shape[1]) != size:
            raise Fw2vError(
                f"The vectors of {name} have size {given}, but -size is {size}. Use -size {given}."
            )
        finite = np.isfinite(inputs.min(axis=1)) & np.isfinite(inputs.max(axis=1))
        if not finite.all():
            raise Fw2vError(
                f"The vector of {self.words[finite.argmin()]} in {name} holds NaN or "
                "infinity, which would spread to all the others. Remove that row."
            )
        self.checksum = 0
        for rows in row_slices(inputs):
            self.checksum = zlib.crc32(rows.tobytes(), self.checksum)

    def hand_over(self, matrices: dict[str, Floats]) -> None:
        for name in matrices.keys() & self._given.keys():
            matrices[name][: len(self.words)] = self._given[name]
        self._given = {}

    def hand_over_shared(self, words: list[str], inputs: Floats) -> Flags:
        """Copy the vectors of those of `words` that have one, and say which they are."""
        rows = {word: row for row, word in enumerate(self.words)}
        shared = np.array([word in rows for word in words])
        inputs[shared] = self._given["inputs"][[rows[word] for word in words if word in rows]]
        self._given = {}
        return shared
