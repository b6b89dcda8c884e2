"""Our own binary files: an uncompressed zip, whose checksums show any damage.

It holds `record.json`, `words.json`, and each matrix as `NAME.f32`: little-endian float32 rows
with no padding. Nothing in it depends on a CPU, and nothing is pickled.
"""

import contextlib
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fw2v import __version__
from fw2v.errors import Fw2vError
from fw2v.types import Floats

SIGNATURE = b"PK\x03\x04"
_NUMBERS_AT_ONCE = 1 << 18


class Format(NamedTuple):
    noun: str
    version: int
    remedy: str  # for a file that is not of this format

    @property
    def name(self) -> str:
        return f"fw2v {self.noun}"


def _row_slices(matrix: Floats) -> Iterator[Floats]:
    """Views of a few rows each, so that no whole matrix is ever copied."""
    step = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
    return (matrix[start : start + step] for start in range(0, len(matrix), step))


def write_archive(
    stream: BinaryIO,
    kind: Format,
    record: Mapping[str, Any],
    words: Sequence[str],
    matrices: Mapping[str, Floats],
) -> None:
    versions = {"format": kind.name, "format_version": kind.version, "fw2v": __version__}
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    with zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has no date, so the same content gives the same bytes.
        described = json.dumps({**versions, **record, "shapes": shapes})
        archive.writestr(zipfile.ZipInfo("record.json"), described)
        archive.writestr(zipfile.ZipInfo("words.json"), json.dumps(list(words)))
        for name, matrix in matrices.items():
            with archive.open(zipfile.ZipInfo(f"{name}.f32"), "w", force_zip64=True) as member:
                for rows in _row_slices(matrix):
                    member.write(rows.astype("<f4").tobytes())


class Archive:
    """A file of one format, found whole. `source` opens it."""

    def __init__(self, path: str, kind: Format, source: Callable[[], BinaryIO]) -> None:
        self.path, self._kind, self._source = path, kind, source
        with self._opened() as archive:
            self.record: dict[str, Any] = json.loads(archive.read("record.json"))
            if self.record["format"] != kind.name:
                raise ValueError(f"its format is {self.record['format']!r:.40}")
            if self.record["format_version"] > kind.version:
                raise Fw2vError(
                    f"The {kind.noun} {path} has format version {self.record['format_version']}, "
                    f"and this fw2v reads up to {kind.version}. Upgrade fw2v."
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
        with self._source() as stream:
            try:
                with zipfile.ZipFile(stream) as archive:
                    yield archive
            except (Fw2vError, MemoryError):
                raise
            except Exception as error:  # damage can take a zip reader anywhere
                raise Fw2vError(
                    f"{self.path} is damaged, or is not a {self._kind.noun} ({error}). "
                    + self._kind.remedy
                ) from error

    def load(self, name: str, matrix: Floats) -> None:
        """Fill the first rows of `matrix`."""
        with self._opened() as archive, archive.open(f"{name}.f32") as member:
            for rows in _row_slices(matrix[: self.shapes[name][0]]):
                rows[:] = np.frombuffer(member.read(4 * rows.size), "<f4").reshape(rows.shape)

    def matrix(self, name: str) -> Floats:
        matrix = np.empty(self.shapes[name], np.float32)
        self.load(name, matrix)
        return matrix
