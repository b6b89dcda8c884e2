"""Transfer learning from earlier vectors, a model or a checkpoint."""

import zlib

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import row_slices
from fw2v.formats.positional import INPUT_SHARES, POSITIONS, ROTATION
from fw2v.formats.propagation import Propagated
from fw2v.settings.models import WeightSettings
from fw2v.system.checked import whole
from fw2v.types import Flags, Floats
from fw2v.vectors.word_vectors import WordVectors
from fw2v.weights import offset_weights


class Pretrained:
    """The words of `-init`, and their rows until `copy_into` has copied them."""

    def __init__(
        self, vectors: WordVectors, name: str, size: int, is_positional: bool = False
    ) -> None:
        """Take the rows of `vectors`, and refuse any that training cannot start from.

        :param name: What messages call the vectors.
        :param size: The size of the vectors that are to be trained.
        :param is_positional: Whether a positional model is to be trained.
        """
        self.words = vectors.words
        self.counts = vectors.record.counts
        self.subwords = vectors.record.subwords
        trained = dict(vectors.trained_matrices)
        self.centre = vectors.centre
        self.propagated: Propagated | None = None
        if vectors.propagation:
            # These are copies, as the run may replace the file before it lets them go.
            propagation = vectors.propagation._replace(
                whitening=whole(vectors.propagation.whitening).copy(),
                degrees=vectors.propagation.degrees.copy(),
            )
            self.propagated = Propagated(vectors.matrix.copy(), propagation)
        if (POSITIONS in trained) != is_positional:
            # The rows of a positional model mean nothing to another, nor the other way round.
            trained = {}
            self.centre = None
        trained.pop("tree", None)  # Its nodes follow from the counts, which will differ.
        self.weights = trained.pop(POSITIONS, None)
        self.total_weight = 0.0  # This is the sum by which those weights were divided.
        if self.weights is not None:
            earlier = WeightSettings.stored_in(vectors.record.settings)
            self.total_weight = offset_weights(earlier).sum()
        self.readout = {
            name: trained.pop(name) for name in (INPUT_SHARES, ROTATION) if name in trained
        }
        self.has_outputs = "outputs" in trained
        result = "outputs" if is_positional else "inputs"
        self._matrices = {result: vectors.matrix} | trained
        # Such a model is carried on where it left off. Other vectors are only a start.
        self.is_whole_model = self.has_outputs and self.counts is not None
        inputs = self._matrices[result]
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
