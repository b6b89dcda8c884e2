"""Transfer learning from earlier vectors, a model or a checkpoint."""

import zlib

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import row_slices
from fw2v.types import Flags, Floats
from fw2v.vectors.word_vectors import WordVectors


class Pretrained:
    """The words of `-init`, and their rows until `copy_into` has copied them."""

    def __init__(self, vectors: WordVectors, name: str, size: int) -> None:
        """Take the rows of `vectors`, and refuse any that training cannot start from.

        :param name: What messages call the vectors.
        :param size: The size of the vectors that are to be trained.
        """
        self.words = vectors.words
        self.counts = vectors.record.counts
        self.subwords = vectors.record.subwords
        self.centre = vectors.centre
        self._matrices = {"inputs": vectors.matrix, **vectors.trained_matrices}
        self._matrices.pop("tree", None)  # Its nodes follow from the counts, which will differ.
        self.has_outputs = "outputs" in self._matrices
        # Such a model is carried on where it left off. Other vectors are only a start.
        self.is_whole_model = self.has_outputs and self.counts is not None
        inputs = self._matrices["inputs"]
        if vectors.size != size:
            raise Fw2vError(
                f"The vectors of {name} have size {vectors.size}, but -size is {size}. "
                f"Use -size {vectors.size}."
            )
        is_finite = np.isfinite(inputs.min(axis=1)) & np.isfinite(inputs.max(axis=1))
        if not is_finite.all():
            raise Fw2vError(
                f"The vector of {self.words[is_finite.argmin()]} in {name} holds NaN or "
                "infinity, which would spread to all the others. Remove that row."
            )
        self.checksum = 0
        for rows in row_slices(inputs):
            self.checksum = zlib.crc32(rows.tobytes(), self.checksum)

    def copy_into(self, matrices: dict[str, Floats]) -> None:
        """Copy each matrix into the first rows of the one with its name, and then let it go."""
        for name in matrices.keys() & self._matrices.keys():
            matrices[name][: len(self._matrices[name])] = self._matrices[name]
        self._matrices = {}

    def copy_known(self, words: list[str], inputs: Floats) -> Flags:
        """Copy into `inputs` the vectors of the known `words`, and return their mask."""
        rows = {word: row for row, word in enumerate(self.words)}
        is_known = np.array([word in rows for word in words])
        known_rows = [rows[word] for word in words if word in rows]
        inputs[is_known] = self._matrices["inputs"][known_rows]
        self._matrices = {}
        return is_known
