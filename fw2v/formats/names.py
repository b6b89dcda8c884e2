"""The choice of an output's format from its file extension."""

import os
from collections.abc import Mapping

from fw2v.errors import SettingError
from fw2v.system.outputs import COMPRESSED

_VECTOR_FORMATS = {
    ".txt": "text",
    ".vec": "text",
    ".bin": "binary",
    ".fw2v": "model",
    ".npy": "npy",
    ".floret": "floret",
}
# Each of these implies a format. Any other, such as .out, implies none.
_KNOWN_EXTENSIONS = {
    *_VECTOR_FORMATS,
    *(".npz", ".pkl", ".pickle", ".pt", ".safetensors", ".h5", ".hdf5", ".ftz", ".zip", ".tar"),
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"),
}


def format_by_name(path: str, formats: Mapping[str, str], default: str, remedy: str = "") -> str:
    """Return the format in `formats` for the extension of `path`, or else `default`.

    An extension that implies any other format is refused.
    """
    stem, suffix = os.path.splitext(path.lower())
    suffix = os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix
    if suffix in _KNOWN_EXTENSIONS and suffix not in formats:
        raise SettingError(
            f"{path} cannot be written as {suffix}. End its name in {', '.join(formats)}{remedy}."
        )
    return formats.get(suffix, default)


def vector_format(path: str, named: str | None, default: str = "text") -> str:
    """Return the format `named` by a flag, or else the extension's."""
    return named or format_by_name(path, _VECTOR_FORMATS, default, ", or add -binary 0 for text")


def check_text_name(path: str | None) -> None:
    """Refuse a name for plain text whose extension implies another format."""
    format_by_name(path or "", {".txt": "text"}, "text")
