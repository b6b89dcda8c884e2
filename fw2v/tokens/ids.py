"""The normal form of ids and labels, in which two that look alike are one."""

import re
import unicodedata

# These are the contents of character classes, which Python and DuckDB read alike. The joiners
# U+200C and U+200D are not among the invisible ones, as they shape letters and emoji.
INVISIBLE = "\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
UNICODE_SPACES = "\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_UNUSUAL = re.compile(f"[{INVISIBLE}{UNICODE_SPACES}]")
# A cell's ordinary spaces have become _ by the time that it is a token.
_SPACES_IN_ID = re.compile(f"(?<!_)_*[{UNICODE_SPACES}][_{UNICODE_SPACES}]*")


def _normal_id(token: str) -> str:
    """Return `token` without unusual characters, unless it has no others."""
    words = _SPACES_IN_ID.split(_INVISIBLE.sub("", token))
    return "_".join(filter(None, words)) or token


def normal_ids(lines: bytes) -> bytes:
    """Return the id on each of `lines` in NFC, with nothing invisible, and with `_` for spaces."""
    if lines.isascii():
        return lines
    text = lines.decode(errors="surrogateescape")
    if _UNUSUAL.search(text):
        text = "\n".join(
            _normal_id(id_) if _UNUSUAL.search(id_) else id_ for id_ in text.split("\n")
        )
    return unicodedata.normalize("NFC", text).encode(errors="surrogateescape")


def normal_label(label: bytes) -> bytes:
    """Return `label` in NFC, with nothing invisible, and with one plain space between its words."""
    words = _INVISIBLE.sub("", label.decode(errors="surrogateescape")).split()
    return unicodedata.normalize("NFC", " ".join(words)).encode(errors="surrogateescape")
