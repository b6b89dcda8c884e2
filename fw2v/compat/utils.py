"""The functions of `gensim.utils` that scripts use beside the models."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import IO, Any

from xopen import xopen

from fw2v.compat.absent import missing_attribute
from fw2v.compat.files import FilePath
from fw2v.compat.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, keep_vocab_item
from fw2v.system.outputs import open_output

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "any2unicode",
    "any2utf8",
    "deaccent",
    "keep_vocab_item",
    "open",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

_LETTERS = re.compile(r"[^\W\d]+")  # and underscores


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    decomposed = unicodedata.normalize("NFD", to_unicode(text))
    unmarked = (letter for letter in decomposed if unicodedata.category(letter) != "Mn")
    return unicodedata.normalize("NFC", "".join(unmarked))


def simple_tokenize(text: str) -> Iterator[str]:
    return iter(_LETTERS.findall(text))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield the runs of letters in `text`."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Return the runs of letters in lower case, but for the too short and the too long."""
    tokens = tokenize(doc, True, deacc, errors="ignore")
    return [token for token in tokens if min_len <= len(token) <= max_len and token[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: FilePath) -> None:
    with open_output(os.fspath(filename)) as stream:
        stream.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)


def open(
    uri: FilePath,
    mode: str = "r",
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    """Open a local file, which is compressed if its name says so."""
    binary_mode: Any = f"{mode[0]}b"
    stream = xopen(uri, binary_mode, threads=0)
    return stream if "b" in mode else io.TextIOWrapper(stream, encoding, errors, newline)


__getattr__ = missing_attribute(__name__)
