"""The container of models and checkpoints: an uncompressed zip, with checksums against damage.

It holds `record.json`, `words.json`, each matrix as `NAME.f32` and each integer array as
`NAME.i64`, little-endian and unpadded. Nothing in it depends on a CPU, and nothing is pickled.
Arrays are used in place, in the pages that `system/pages.py` gives. `checksums.json` has a checksum
for each block of a matrix's rows, so that reading a few rows need not check them all.
"""

import contextlib
import functools
import io
import json
import math
import re
import struct
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, BinaryIO, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from fw2v import __version__
from fw2v.errors import Fw2vError, brief
from fw2v.formats import schema
from fw2v.formats.stored_record import check_record
from fw2v.settings.models import MAX_SIZE
from fw2v.system.checked import CheckedRows, LazyRows, whole
from fw2v.system.checksums import crc32
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.types import Floats, Longs

# An archive starts with zip's local header for its first member, which is always the record.
SIGNATURE = re.compile(rb"(?s)PK\x03\x04.{26}record\.json")

_RECORD = "record.json"
_WORDS = "words.json"
_CHECKSUMS = "checksums.json"
_NUMBERS_AT_ONCE = 1 << 18
_FLOAT_BYTES = 4
_ALIGNMENT = 64  # Each array starts at a multiple of so many bytes, so it can be used in place.

_BLOCKS = schema.Fields(
    {},
    others=schema.Fields(
        {"rows": schema.whole(1), "crc32": schema.ListOf(schema.COUNT)}, required=["rows", "crc32"]
    ),
)

_UNIX = 3  # zip's code for the system that made an entry
_LOCAL_HEADER = struct.Struct("<26x2H")  # It ends in the lengths of the name and the extra fields.
_EXTRA_FIELD_HEADER = struct.Struct("<2H")  # It holds the field's id and its length.
_PADDING_FIELD_ID = 0x6677  # "fw" in ASCII
_ZIP64_FIELD_BYTES = 20


class Format(NamedTuple):
    """A kind of archive, such as a model or a checkpoint."""

    noun: str  # what messages call it
    version: int  # the one that is written, and the latest that can be read
    remedy: str  # for a file that is not of this format

    @property
    def name(self) -> str:
        """The name by which an archive's record states its format."""
        return f"fw2v {self.noun}"


def _block_rows(matrix: Floats) -> int:
    return max(1, _NUMBERS_AT_ONCE // matrix.shape[1])


def row_slices(matrix: Floats) -> Iterator[Floats]:
    """Yield views of a few rows each, so that no whole matrix is ever copied."""
    step = _block_rows(matrix)
    return (matrix[start : start + step] for start in range(0, len(matrix), step))


def as_stored(rows: Floats) -> memoryview:
    """Return the bytes of rows as little-endian float32, which seldom takes a copy."""
    return np.ascontiguousarray(rows, "<f4").reshape(-1).view(np.uint8).data


class _Unseekable:
    """A stream without `seek`, so that files, pipes and compressors all get the same bytes."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.position = 0

    def write(self, content: bytes) -> int:
        self._stream.write(content)
        self.position += len(content)
        return len(content)

    def flush(self) -> None:
        self._stream.flush()

    def close(self) -> None:
        pass


def _entry(name: str) -> zipfile.ZipInfo:
    """Return a zip entry whose bytes depend on neither the date nor the platform."""
    entry = zipfile.ZipInfo(name)
    entry.create_system = _UNIX
    return entry


def _aligned_entry(name: str, position: int) -> zipfile.ZipInfo:
    """Return a zip64 entry to write at `position`, padded so that its content is aligned."""
    header_bytes = _LOCAL_HEADER.size + len(name) + _EXTRA_FIELD_HEADER.size + _ZIP64_FIELD_BYTES
    padding = -(position + header_bytes) % _ALIGNMENT
    entry = _entry(name)
    entry.extra = _EXTRA_FIELD_HEADER.pack(_PADDING_FIELD_ID, padding) + bytes(padding)
    return entry


def _write_matrix(member: IO[bytes], matrix: Floats) -> list[int]:
    """Write `matrix`, and return the checksum of each block of its rows."""
    checksums = []
    for rows in row_slices(matrix):
        content = as_stored(rows)
        checksums.append(crc32(content))
        member.write(content)
    return checksums


def write_archive(
    stream: BinaryIO,
    kind: Format,
    record: Mapping[str, Any],
    words: Sequence[str],
    matrices: Mapping[str, Floats],
    numbers: Mapping[str, Longs],
) -> None:
    """Write an archive.

    :param stream: Where it goes, which need not be able to seek.
    :param kind: Its format.
    :param record: The values for `record.json`, to which the versions and the shapes are added.
    :param words: The vocabulary.
    :param matrices: The matrices of floats, by name.
    :param numbers: The arrays of integers, by name.
    """
    full_record = {
        "format": kind.name,
        "format_version": kind.version,
        "fw2v": __version__,
        **record,
        "shapes": {name: matrix.shape for name, matrix in matrices.items()},
    }
    unseekable = _Unseekable(stream)
    with zipfile.ZipFile(unseekable, "w") as archive:

        def open_aligned(name: str) -> IO[bytes]:
            return archive.open(_aligned_entry(name, unseekable.position), "w", force_zip64=True)

        archive.writestr(_entry(_RECORD), json.dumps(full_record))
        archive.writestr(_entry(_WORDS), json.dumps(list(words)))
        for name, values in numbers.items():
            with open_aligned(f"{name}.i64") as member:
                member.write(values.astype("<i8").tobytes())
        blocks = {}
        for name, matrix in matrices.items():
            with open_aligned(f"{name}.f32") as member:
                checksums = _write_matrix(member, matrix)
            blocks[name] = {"rows": _block_rows(matrix), "crc32": checksums}
        archive.writestr(_entry(_CHECKSUMS), json.dumps(blocks))


class _Member(NamedTuple):
    content: memoryview
    checksum: int


def _locate_members(archive: zipfile.ZipFile, content: memoryview) -> dict[str, _Member]:
    """Return each member of `archive` as a view of `content`, which is the whole file."""
    # Members that overlap would make a small file take any amount of time and memory.
    if sum(entry.compress_size for entry in archive.infolist()) > len(content):
        raise ValueError("its members are longer than it is")
    members = {}
    for entry in archive.infolist():
        if entry.compress_type != zipfile.ZIP_STORED or entry.file_size != entry.compress_size:
            raise ValueError(f"{brief(entry.filename)} is compressed, which fw2v never does")
        archive.open(entry).close()  # This checks the entry's header against the directory.
        name_bytes, extra_bytes = _LOCAL_HEADER.unpack_from(content, entry.header_offset)
        start = entry.header_offset + _LOCAL_HEADER.size + name_bytes + extra_bytes
        members[entry.filename] = _Member(content[start : start + entry.file_size], entry.CRC)
    return members


def _opened(file: str | bytes) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb", opener=opener)


class Archive:
    """An open archive. Its arrays are views of its content, and are verified when they are used."""

    def __init__(self, file: str | bytes, name: str, *kinds: Format) -> None:
        """Open an archive, and read its `record`, its `words` and the `shapes` of its matrices.

        :param file: The path of an uncompressed file, or its content.
        :param name: What messages call it.
        :param kinds: The formats that it may have. The one that it has becomes `kind`.
        """
        self.name = name
        self.kind = kinds[0]  # Messages name this one until the record has been read.
        self._verified: set[str] = set()
        with _opened(file) as stream, self.reporting_damage(), zipfile.ZipFile(stream) as archive:
            whole_file = stream.getvalue() if isinstance(stream, io.BytesIO) else mapped(stream)
            content = memoryview(whole_file).toreadonly()
            self.length = len(content)
            self._members = _locate_members(archive, content)
            self.record: dict[str, Any] = self._json(_RECORD)
            self._identify(kinds)
            check_record(self.record)
            self.words: list[str] = self._json(_WORDS)
            schema.STRINGS.check(self.words, "vocabulary")
            self.shapes: dict[str, list[int]] = self.record["shapes"]
            self._check_lengths()
            self._blocks = self._json(_CHECKSUMS) if _CHECKSUMS in self._members else {}
            _BLOCKS.check(self._blocks, "checksums")

    def _json(self, member: str) -> Any:
        self._check(member)
        try:
            return json.loads(str(self._members[member].content, "utf-8"))
        except RecursionError:
            raise ValueError(f"{member} is nested too deeply") from None

    def _identify(self, kinds: Sequence[Format]) -> None:
        """Set `kind` to the format that the record states, and refuse too new a version of it."""
        format_name = self.record["format"]
        version = self.record["format_version"]
        matching = [kind for kind in kinds if kind.name == format_name]
        if not matching:
            raise ValueError(f"its format is {format_name!r:.40}")
        self.kind = matching[0]
        schema.whole(1).check(version, "format version")
        if version > self.kind.version:
            raise Fw2vError(
                f"The {self.kind.noun} {self.name} has format version {version}, "
                f"and this fw2v reads up to {self.kind.version}. Upgrade fw2v."
            )

    def _check_lengths(self) -> None:
        for name, (rows, size) in self.shapes.items():
            # A matrix without rows has no bytes to bound its width, by which queries allocate.
            schema.whole(1, max(MAX_SIZE, self.length)).check(size, f"width of {name:.40}")
            member = f"{name}.f32"
            if len(self._members[member].content) != _FLOAT_BYTES * rows * size:
                raise ValueError(f"{member} has the wrong length")

    @contextlib.contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Report any unexpected error in the block as damage to the archive."""
        try:
            yield
        except (Fw2vError, MemoryError):
            raise
        except Exception as error:  # Damage can make zipfile raise anything.
            cause = str(error).replace("File is not a zip file", "it may have been cut short")
            if isinstance(error, KeyError):
                cause = f"it lacks {cause}"
            raise self._damage_error(cause) from error

    def _damage_error(self, cause: str) -> Fw2vError:
        return Fw2vError(
            f"{self.name} is damaged, or is not a {self.kind.noun} ({cause}). {self.kind.remedy}"
        )

    def _refuse(self, member: str) -> NoReturn:
        raise self._damage_error(f"{member} fails its checksum")

    def _check(self, member: str) -> None:
        content, checksum = self._members[member]
        if member not in self._verified and crc32(content) != checksum:
            self._refuse(member)
        self._verified.add(member)

    def verify(self) -> None:
        """Verify every member now."""
        for member in self._members:
            self._check(member)

    def _array(self, member: str, dtype: str) -> NDArray[Any]:
        """Return a read-only view of a member, or a copy if it is unaligned, as in early files."""
        view = np.frombuffer(self._members[member].content, dtype)
        return np.require(view, requirements=["ALIGNED"])

    def rows(self, name: str) -> LazyRows:
        """Return the matrix `name`, whose rows are verified on first use."""
        member = f"{name}.f32"
        matrix = self._array(member, "<f4").reshape(self.shapes[name])
        if member in self._verified or not len(matrix):
            return matrix
        if name in self._blocks:
            block_rows = self._blocks[name]["rows"]
            checksums = self._blocks[name]["crc32"]
        else:
            # Older files have one checksum for the whole member.
            block_rows = len(matrix)
            checksums = [self._members[member].checksum]
        if len(checksums) != math.ceil(len(matrix) / block_rows):
            self._refuse(member)
        refuse = functools.partial(self._refuse, member)
        return CheckedRows(matrix, block_rows=block_rows, checksums=checksums, refuse=refuse)

    def matrix(self, name: str) -> Floats:
        """Return the matrix `name`, all verified."""
        return whole(self.rows(name))

    def numbers(self, name: str) -> Longs | None:
        """Return the verified array of integers `name`, or None if the archive has none."""
        member = f"{name}.i64"
        if member not in self._members:
            return None
        self._check(member)
        return self._array(member, "<i8")
