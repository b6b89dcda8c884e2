"""The format that the name of an output asks for."""

import os
from collections.abc import Mapping

from fw2v.errors import SettingError
from fw2v.system.outputs import COMPRESSED

_VECTOR_ENDINGS = {
    ".txt": "text",
    ".vec": "text",
    ".bin": "binary",
    ".fw2v": "model",
    ".npy": "npy",
    ".floret": "floret",
}
# Each promises a format to whoever opens the file. Any other ending, such as .out, says nothing.
_TELLING_ENDINGS = {
    *_VECTOR_ENDINGS,
    *(".npz", ".pkl", ".pickle", ".pt", ".safetensors", ".h5", ".hdf5", ".ftz", ".zip", ".tar"),
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"),
}


def format_by_name(path: str, formats: Mapping[str, str], usual: str, remedy: str = "") -> str:
    """Return the format that `formats` has for the ending of `path`, or else the `usual` one.

    An ending that promises any other format is refused.
    """
    stem, ending = os.path.splitext(path.lower())
    ending = os.path.splitext(stem)[1] if ending in COMPRESSED else ending
    if ending in _TELLING_ENDINGS and ending not in formats:
        raise SettingError(
            f"{path} cannot be written as {ending}. End its name in {', '.join(formats)}{remedy}."
        )
    return formats.get(ending, usual)


def vector_format(path: str, named: str | None, usual: str = "text") -> str:
    """Return the format for vectors at `path`: the one that a flag has `named`, or its name's."""
    return named or format_by_name(path, _VECTOR_ENDINGS, usual, ", or add -binary 0 for text")


def check_text_name(path: str | None) -> None:
    """Refuse a name for plain text that promises another format."""
    format_by_name(path or "", {".txt": "text"}, "text")
