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
_TO_FORCE_TEXT = ", or add -binary 0 for text"
# Each of these implies a format. Any other, such as .out, implies none.
_KNOWN_EXTENSIONS = {
    *_VECTOR_FORMATS,
    *(".npz", ".pkl", ".pickle", ".pt", ".safetensors", ".h5", ".hdf5", ".ftz", ".zip", ".tar"),
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"),
}


def format_by_name(path: str, formats: Mapping[str, str], default: str, remedy: str = "") -> str:
    """Return the format that the extension of `path` implies, and refuse one not in `formats`.

    :param path: An output's name. An extension that only compresses it is passed over.
    :param formats: The formats that can be written, by extension.
    :param default: The format for an extension that implies none.
    :param remedy: A clause to end the refusal's advice with, such as ", or add -binary 0".
    """
    stem, suffix = os.path.splitext(path.lower())
    if suffix in COMPRESSED:
        _, suffix = os.path.splitext(stem)
    if suffix in _KNOWN_EXTENSIONS and suffix not in formats:
        raise SettingError(
            f"{path} cannot be written as {suffix}. End its name in {', '.join(formats)}{remedy}."
        )
    return formats.get(suffix, default)


def vector_format(path: str, named: str | None, default: str = "text") -> str:
    """Return the format `named` by a flag, or else the extension's, or else `default`."""
    if named:
        return named
    return format_by_name(path, _VECTOR_FORMATS, default, remedy=_TO_FORCE_TEXT)


def classifier_format(path: str, named: str | None, default: str = "model") -> str:
    """Return the format as `vector_format` does, for a model that may be a classifier."""
    # word2vec's binary format has no room for labels, so here .bin is fastText's.
    formats = _VECTOR_FORMATS | {".bin": "fasttext", ".ftz": "ftz"}
    return named or format_by_name(path, formats, default, remedy=_TO_FORCE_TEXT)


def check_text_name(path: str | None) -> None:
    """Refuse a name for plain text whose extension implies another format."""
    if path:
        format_by_name(path, {".txt": "text"}, default="text")
