"""Dropping HTML's tags from raw text, and reading its character references."""

import html.entities
import re

_LONGEST_TAG = 2000  # bytes
# Without attributes or a slash, only these are tags, as <unk> and List<String> are none.
ELEMENTS = (
    "a abbr article aside b big blockquote body br caption center cite code dd del div dl dt em "
    "figcaption figure font footer h[1-6] head header hr html i img ins li main mark nav ol p pre "
    "q section small span strike strong sub sup table tbody td tfoot th thead title tr tt u ul wbr"
).replace(" ", "|")
_INSIDE = r"[^<>\n\r\0]{0,900}"  # a tag ends on its line, so that lines keep their places
_NAME = r"[a-z][\w:-]{0,40}"
_TAG = re.compile(
    rf"""<(?:(?:{ELEMENTS}) ?|/{_NAME} ?|{_NAME} ?/|{_NAME} {_INSIDE}=["'\w]{_INSIDE}"""
    rf"|!--{_INSIDE}--|!doctype {_INSIDE})>".encode(),
    re.IGNORECASE,
)
_REFERENCE = re.compile(rb"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_OPEN_TAG = re.compile(rb"<[^<>\n\r]*\Z")


def _character(reference: re.Match[bytes]) -> bytes:
    written = reference[0].decode()
    if not (written[1] == "#" or written[1:] in html.entities.html5):
        return reference[0]
    return " ".join(html.unescape(written).splitlines()).encode() or b" "


def without_markup(text: bytes) -> bytes:
    """Return `text` with a space for each tag, and the character of each reference like &amp;."""
    text = _TAG.sub(b" ", text) if b"<" in text else text
    return _REFERENCE.sub(_character, text) if b"&" in text else text


def before_open_tag(text: bytes | bytearray, cut: int) -> int:
    """Return `cut`, or the start of a tag that a cut there might split."""
    found = _OPEN_TAG.search(text, max(cut - _LONGEST_TAG, 0), cut)
    return found.start() if found else cut
