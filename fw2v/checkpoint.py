"""The checkpoint file: an uncompressed zip, whose checksums show any damage.

It holds `record.json`, `words.json`, and each matrix as `NAME.f32`: little-endian float32 rows
with no padding, one for each word. Nothing in it depends on a CPU, and nothing is pickled.
"""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fw2v import __version__
from fw2v.arrays import Floats
from fw2v.errors import Fw2vError
from fw2v.outputs import open_output
from fw2v.streams import is_written_through

FORMAT = "fw2v checkpoint"
FORMAT_VERSION = 1

_NUMBERS_AT_ONCE = 1 << 18


def row_slices(matrix: Floats) -> Iterator[Floats]:
    """Views of a few rows each, so that no whole matrix is ever copied."""
    step = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
    return (matrix[start : start + step] for start in range(0, len(matrix), step))


def write_checkpoint(
    path: str, record: Mapping[str, Any], words: Sequence[str], matrices: Mapping[str, Floats]
) -> None:
    versions = {"format": FORMAT, "format_version": FORMAT_VERSION, "fw2v": __version__}
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    with open_output(path, compress=False) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("record.json", json.dumps({**versions, **record, "shapes": shapes}))
        archive.writestr("words.json", json.dumps(list(words)))
        for name, matrix in matrices.items():
            with archive.open(f"{name}.f32", "w", force_zip64=True) as member:
                for rows in row_slices(matrix):
                    member.write(rows.astype("<f4").tobytes())


def is_checkpoint(path: str) -> bool:
    """Whether a file starts as a checkpoint does. A pipe is never one, and is left unread."""
    if not os.path.isfile(path) or is_written_through(path):
        return False
    with open(path, "rb") as stream:
        return stream.read(4) == b"PK\x03\x04"


class Checkpoint:
    """A checkpoint on disk, found whole."""

    def __init__(self, path: str) -> None:
        self.path = path
        with self._opened() as archive:
            self.record: dict[str, Any] = json.loads(archive.read("record.json"))
            if self.record["format"] != FORMAT:
                raise ValueError("it has another format")
            if self.record["format_version"] > FORMAT_VERSION:
                raise Fw2vError(
                    f"The checkpoint {path} has format version {self.record['format_version']}, "
                    f"and this fw2v reads up to {FORMAT_VERSION}. Upgrade fw2v."
                )
            self.shapes: dict[str, list[int]] = self.record["shapes"]
            self.words: list[str] = json.loads(archive.read("words.json"))
            for name, (rows, size) in self.shapes.items():
                if archive.getinfo(f"{name}.f32").file_size != 4 * rows * size:
                    raise ValueError(f"{name}.f32 has the wrong length")
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        with open(self.path, "rb") as stream:
            try:
                with zipfile.ZipFile(stream) as archive:
                    yield archive
            except (Fw2vError, MemoryError):
                raise
            except Exception as error:  # damage can take a zip reader anywhere
                raise Fw2vError(
                    f"{self.path} is damaged, or is not a checkpoint ({error}). It was left as it "
                    "is. Restore it, or move it away to start afresh."
                ) from error

    def load(self, name: str, matrix: Floats) -> None:
        """Fill the first rows of `matrix`."""
        with self._opened() as archive, archive.open(f"{name}.f32") as member:
            for rows in row_slices(matrix[: self.shapes[name][0]]):
                rows[:] = np.frombuffer(member.read(4 * rows.size), "<f4").reshape(rows.shape)
