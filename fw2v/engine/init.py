"""Transfer learning: what a run takes over from earlier vectors or a checkpoint."""

import zlib

import numpy as np

from fw2v.engine.checkpoint import Checkpoint, is_checkpoint
from fw2v.errors import Fw2vError
from fw2v.io import read_vectors
from fw2v.settings.models import TrainSettings
from fw2v.system.streams import input_name
from fw2v.types import Flags, Floats


class Inheritance:
    """The words of `-init`, and their rows until `hand_over` has copied them."""

    def __init__(self, path: str, input_format: str | None, size: int) -> None:
        self._checkpoint = Checkpoint(path) if is_checkpoint(path) else None
        self._inputs: Floats | None
        if self._checkpoint:
            if self._checkpoint.model != TrainSettings.model:
                raise Fw2vError(
                    f"{path} is a checkpoint of {self._checkpoint.model}. Give -init its vectors."
                )
            self.words, self._inputs = self._checkpoint.words, self._checkpoint.matrix("inputs")
        else:
            self.words, self._inputs = read_vectors(path, input_format)
        if (given := self._inputs.shape[1]) != size:
            raise Fw2vError(
                f"The vectors of {input_name(path)} have size {given}, but -size is {size}. "
                f"Use -size {given}."
            )
        finite = np.isfinite(self._inputs.min(axis=1)) & np.isfinite(self._inputs.max(axis=1))
        if not finite.all():
            raise Fw2vError(
                f"The vector of {self.words[finite.argmin()]} in {input_name(path)} holds NaN or "
                "infinity, which would spread to all the others. Remove that row."
            )
        self.checksum = zlib.crc32(self._inputs.data)

    @property
    def has_outputs(self) -> bool:
        return self._checkpoint is not None and "outputs" in self._checkpoint.shapes

    def hand_over(self, matrices: dict[str, Floats]) -> None:
        assert self._inputs is not None
        matrices["inputs"][: len(self.words)] = self._inputs
        self._inputs = None
        if self._checkpoint and self.has_outputs and "outputs" in matrices:
            self._checkpoint.load("outputs", matrices["outputs"])

    def hand_over_shared(self, words: list[str], inputs: Floats) -> Flags:
        """Copy the vectors of those of `words` that have one, and say which they are."""
        assert self._inputs is not None
        rows = {word: row for row, word in enumerate(self.words)}
        shared = np.array([word in rows for word in words])
        inputs[shared] = self._inputs[[rows[word] for word in words if word in rows]]
        self._inputs = None
        return shared
