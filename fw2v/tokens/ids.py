"""The normal form of ids and labels, in which two that look alike are one."""

import re
import string
import unicodedata

# These are the contents of character classes, which Python and DuckDB read alike. The joiners
# U+200C and U+200D are not among the invisible ones, as they shape letters and emoji.
INVISIBLE = "\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
UNICODE_SPACES = "\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"

# East Asian keyboards type these digits and letters in a second form, of full width.
NARROW = string.digits + string.ascii_letters
WIDE = "".join(chr(ord(character) + 0xFEE0) for character in NARROW)
# A text of only these characters is in normal form: ASCII, and most of Latin, Cyrillic, Han and
# Hangul. In UTF-8 they are known by their first bytes.
ALWAYS_NORMAL = "\x01-\x7f\xc0-\u017f\u0400-\u047f\u4000-\u9fff\ub000-\ud7ff"
_THEIR_BYTES = bytes(
    [*range(0xC0), 0xC3, 0xC4, 0xC5, 0xD0, 0xD1, *range(0xE4, 0xEA), 0xEB, 0xEC, 0xED]
)

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_UNUSUAL = re.compile(f"[{INVISIBLE}{UNICODE_SPACES}{WIDE}]")
_TO_NARROW = str.maketrans(WIDE, NARROW)
# A cell's ordinary spaces have become _ by the time that it is a token.
_SPACES_IN_ID = re.compile(f"(?<!_)_*[{UNICODE_SPACES}][_{UNICODE_SPACES}]*")


def _plain(text: str) -> str:
    return _INVISIBLE.sub("", text).translate(_TO_NARROW)


def _normal_id(token: str) -> str:
    """Return `token` without unusual characters, unless it has no others."""
    words = _SPACES_IN_ID.split(_plain(token))
    return "_".join(filter(None, words)) or token


def normal_ids(lines: bytes) -> bytes:
    """Return the id on each of `lines` in NFC, with nothing invisible, and with `_` for spaces."""
    if lines.isascii() or not lines.translate(None, _THEIR_BYTES):
        return lines
    text = lines.decode(errors="surrogateescape")
    if _UNUSUAL.search(text):
        text = "\n".join(
            _normal_id(id_) if _UNUSUAL.search(id_) else id_ for id_ in text.split("\n")
        )
    return unicodedata.normalize("NFC", text).encode(errors="surrogateescape")


def normal_label(label: bytes) -> bytes:
    """Return `label` in NFC, with nothing invisible, and with one plain space between its words."""
    words = _plain(label.decode(errors="surrogateescape")).split()
    return unicodedata.normalize("NFC", " ".join(words)).encode(errors="surrogateescape")
