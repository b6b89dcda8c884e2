"""The container of models and checkpoints: an uncompressed zip, with checksums against damage.

It holds `record.json`, `words.json`, each matrix as `NAME.f32` and each integer array as
`NAME.i64`, little-endian and unpadded. Nothing in it depends on a CPU, and nothing is pickled.
Arrays are memory-mapped, so processes share them. `checksums.json` has a checksum for each block
of a matrix's rows, so that reading a few rows need not check them all.
"""

import contextlib
import functools
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from fw2v import __version__
from fw2v.errors import Fw2vError
from fw2v.system.checked import CheckedRows, LazyRows, whole
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.types import Floats, Longs

SIGNATURE = re.compile(rb"(?s)PK\x03\x04.{26}record\.json")
_NUMBERS_AT_ONCE = 1 << 18
_CHECKSUMS = "checksums.json"
_ALIGNMENT = 64
_UNIX = 3
_LOCAL_HEADER = struct.Struct("<26x2H")  # it ends in the lengths of the name and the extra fields
_PADDING = struct.Struct("<2H")
_PADDING_ID, _ZIP64_FIELD_BYTES = 0x6677, 20


class Format(NamedTuple):
    noun: str
    version: int
    remedy: str  # for a file that is not of this format

    @property
    def name(self) -> str:
        return f"fw2v {self.noun}"


def _block_rows(matrix: Floats) -> int:
    return max(1, _NUMBERS_AT_ONCE // matrix.shape[1])


def row_slices(matrix: Floats) -> Iterator[Floats]:
    """Yield views of a few rows each, so that no whole matrix is ever copied."""
    step = _block_rows(matrix)
    return (matrix[start : start + step] for start in range(0, len(matrix), step))


class _Unseekable:
    """A stream without `seek`, so that files, pipes and compressors all get the same bytes."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.flush, self.written = stream, stream.flush, 0

    def write(self, content: bytes) -> int:
        self._stream.write(content)
        self.written += len(content)
        return len(content)

    def close(self) -> None:
        pass


def _entry(name: str) -> zipfile.ZipInfo:
    """Return a zip entry whose bytes depend on neither the date nor the platform."""
    entry = zipfile.ZipInfo(name)
    entry.create_system = _UNIX
    return entry


def write_archive(
    stream: BinaryIO,
    kind: Format,
    record: Mapping[str, Any],
    words: Sequence[str],
    matrices: Mapping[str, Floats],
    numbers: Mapping[str, Longs],
) -> None:
    versions = {"format": kind.name, "format_version": kind.version, "fw2v": __version__}
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    unseekable = _Unseekable(stream)
    blocks: dict[str, dict[str, Any]] = {}

    def checksummed(name: str, matrix: Floats) -> Iterator[bytes]:
        blocks[name] = {"rows": _block_rows(matrix), "crc32": []}
        for rows in row_slices(matrix):
            content = rows.astype("<f4").tobytes()
            blocks[name]["crc32"].append(zlib.crc32(content))
            yield content

    def write_aligned(name: str, pieces: Iterable[bytes]) -> None:
        entry = _entry(name)
        header = _LOCAL_HEADER.size + len(name) + _PADDING.size + _ZIP64_FIELD_BYTES
        gap = -(unseekable.written + header) % _ALIGNMENT
        entry.extra = _PADDING.pack(_PADDING_ID, gap) + bytes(gap)
        with archive.open(entry, "w", force_zip64=True) as member:
            member.writelines(pieces)

    with zipfile.ZipFile(unseekable, "w") as archive:
        described = json.dumps({**versions, **record, "shapes": shapes})
        archive.writestr(_entry("record.json"), described)
        archive.writestr(_entry("words.json"), json.dumps(list(words)))
        for name, values in numbers.items():
            write_aligned(f"{name}.i64", [values.astype("<i8").tobytes()])
        for name, matrix in matrices.items():
            write_aligned(f"{name}.f32", checksummed(name, matrix))
        archive.writestr(_entry(_CHECKSUMS), json.dumps(blocks))


class Archive:
    """An open archive of one of `kinds`, with all its members. Messages call it `name`."""

    def __init__(self, path: str, name: str, *kinds: Format) -> None:
        self.name, self.kind = name, kinds[0]
        with (
            open(path, "rb", opener=opener) as stream,
            self.reporting_damage(),
            zipfile.ZipFile(stream) as archive,
        ):
            self.record: dict[str, Any] = json.loads(archive.read("record.json"))
            self._identify(kinds)
            self.words: list[str] = json.loads(archive.read("words.json"))
            self.shapes: dict[str, list[int]] = self.record["shapes"]
            content = memoryview(mapped(stream)).toreadonly()
            self.length = len(content)
            self._members: dict[str, tuple[memoryview, int]] = {}
            for entry in archive.infolist():
                archive.open(entry).close()  # checks its header against the directory
                start = entry.header_offset + _LOCAL_HEADER.size
                start += sum(_LOCAL_HEADER.unpack_from(content, entry.header_offset))
                self._members[entry.filename] = content[start : start + entry.file_size], entry.CRC
            for matrix, (rows, size) in self.shapes.items():
                if len(self._members[f"{matrix}.f32"][0]) != 4 * rows * size:
                    raise ValueError(f"{matrix}.f32 has the wrong length")
            has_blocks = _CHECKSUMS in self._members
            self._blocks = json.loads(archive.read(_CHECKSUMS)) if has_blocks else {}
            self._verified: set[str] = set()

    def _identify(self, kinds: Sequence[Format]) -> None:
        name, version = self.record["format"], self.record["format_version"]
        if not (matching := [kind for kind in kinds if kind.name == name]):
            raise ValueError(f"its format is {name!r:.40}")
        self.kind = matching[0]
        if version > self.kind.version:
            raise Fw2vError(
                f"The {self.kind.noun} {self.name} has format version {version}, "
                f"and this fw2v reads up to {self.kind.version}. Upgrade fw2v."
            )

    @contextlib.contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (Fw2vError, MemoryError):
            raise
        except Exception as error:  # damage can make zipfile raise anything
            cause = str(error).replace("File is not a zip file", "it may have been cut short")
            raise self._damage_error(cause) from error

    def _damage_error(self, cause: str) -> Fw2vError:
        noun, remedy = self.kind.noun, self.kind.remedy
        return Fw2vError(f"{self.name} is damaged, or is not a {noun} ({cause}). {remedy}")

    def _refuse(self, member: str) -> NoReturn:
        raise self._damage_error(f"{member} fails its checksum")

    def _check(self, member: str) -> None:
        content, checksum = self._members[member]
        if member not in self._verified and zlib.crc32(content) != checksum:
            self._refuse(member)
        self._verified.add(member)

    def verify(self) -> None:
        for member in self._members:
            self._check(member)

    def _array(self, member: str, dtype: str) -> NDArray[Any]:
        """Return a read-only view of a member, or a copy if it is unaligned, as in early files."""
        return np.require(np.frombuffer(self._members[member][0], dtype), requirements="A")

    def rows(self, name: str) -> LazyRows:
        """Return a matrix whose rows are verified on first use."""
        member = f"{name}.f32"
        matrix = self._array(member, "<f4").reshape(self.shapes[name])
        if member in self._verified or not len(matrix):
            return matrix
        # Older files have one checksum for the whole member.
        blocks = self._blocks.get(name, {"rows": len(matrix), "crc32": [self._members[member][1]]})
        refuse = functools.partial(self._refuse, member)
        if len(blocks["crc32"]) != -(-len(matrix) // blocks["rows"]):
            refuse()
        return CheckedRows(matrix, blocks["rows"], blocks["crc32"], refuse)

    def matrix(self, name: str) -> Floats:
        return whole(self.rows(name))

    def numbers(self, name: str) -> Longs | None:
        if (member := f"{name}.i64") not in self._members:
            return None
        self._check(member)
        return self._array(member, "<i8")
