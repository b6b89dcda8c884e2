"""Reading the arrays that gensim saves beside a model, as .npy or, if compressed, as .npz."""

import glob
import io
import os
import tokenize
import zipfile
import zlib
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from fw2v.formats.allowance import Allowance
from fw2v.formats.detect import Unreadable
from fw2v.formats.pickles import DAMAGE, array_of
from fw2v.system import machine
from fw2v.system.handles import opener
from fw2v.system.pages import mapped

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_MOST_HEADER_BYTES = 1 << 10  # That of a matrix has 128.
_NPZ_MEMBER = "val.npy"
# NumPy uses no other method, and zipfile would unpack the others without a limit.
_NPZ_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED


def side_file_bytes(path: str) -> int:
    """Return the size of all the side files of the model at `path`."""
    paths = glob.glob(f"{glob.escape(path)}.*.np[yz]")
    return sum(map(os.path.getsize, filter(os.path.isfile, paths)))


def content_of(path: str) -> memoryview:
    """Return the bytes of a file."""
    with open(path, "rb", opener=opener) as stream:
        return memoryview(mapped(stream)).toreadonly()


def _unzipped_content(path: str, allowance: Allowance) -> memoryview:
    with open(path, "rb", opener=opener) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                member = archive.getinfo(_NPZ_MEMBER)
                if member.compress_type not in _NPZ_METHODS:
                    raise zipfile.BadZipFile
                allowance.spend(member.file_size)
                if member.file_size > machine.usable_memory():
                    raise Unreadable(f"its side file {path} claims more bytes than the memory has")
                with archive.open(member) as stream:
                    return memoryview(stream.read(member.file_size))
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
            raise Unreadable(f"its side file {path} is damaged") from None


def _side_file_path(stem: str) -> str:
    """Return `stem`.npy, or else `stem`.npz, which a compressed model has."""
    for path in f"{stem}.npy", f"{stem}.npz":
        if os.path.isfile(path):
            return path
    raise Unreadable(f"its side file {stem}.npy is missing. Keep a model's files together")


def read_side_file(stem: str, allowance: Allowance) -> NDArray[Any]:
    """Return the array in `stem`.npy or `stem`.npz, and spend what unpacking it takes."""
    path = _side_file_path(stem)
    try:
        content = _unzipped_content(path, allowance) if path.endswith(".npz") else content_of(path)
        header = io.BytesIO(content[:_MOST_HEADER_BYTES])
        read_header = _HEADER_READERS[npy.read_magic(header)]
        shape, is_fortran, dtype = read_header(header)
    except (*DAMAGE, SyntaxError, RecursionError, tokenize.TokenError):
        raise Unreadable(f"its side file {path} is not a NumPy array") from None
    try:
        return array_of(content[header.tell() :], dtype, shape, is_fortran)
    except Unreadable as fault:
        raise Unreadable(f"its side file {path} is damaged, as {fault}") from None
