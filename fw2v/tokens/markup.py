"""Dropping HTML's tags from raw text, and reading its character references."""

import html.entities
import re

_LONGEST_TAG_BYTES = 2000
# Without attributes or a slash, only these are tags, as <unk> and List<String> are none.
ELEMENTS = (
    "a abbr article aside b big blockquote body br caption center cite code dd del div dl dt em "
    "figcaption figure font footer h[1-6] head header hr html i img ins li main mark nav ol p pre "
    "q section small span strike strong sub sup table tbody td tfoot th thead title tr tt u ul wbr"
).replace(" ", "|")
_INSIDE = r"[^<>\n\r\0]{0,900}"  # A tag ends on its line, so that lines keep their places.
_NAME = r"[a-z][\w:-]{0,40}"
_TAG_FORMS = (
    rf"(?:{ELEMENTS}) ?",  # <p>
    rf"/{_NAME} ?",  # </name>
    rf"{_NAME} ?/",  # <name/>
    rf"""{_NAME} {_INSIDE}=["'\w]{_INSIDE}""",  # <name key="value">
    rf"!--{_INSIDE}--",  # <!-- comment -->
    rf"!doctype {_INSIDE}",  # <!doctype html>
)
_TAG = re.compile(f"<(?:{'|'.join(_TAG_FORMS)})>".encode(), re.IGNORECASE)
_REFERENCE = re.compile(rb"&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_OPEN_TAG = re.compile(rb"<[^<>\n\r]*\Z")


def _character(reference: re.Match[bytes]) -> bytes:
    """Return what a reference stands for, or the reference itself if HTML has no such name."""
    written = reference[0].decode()
    is_numeric = written[1] == "#"
    if not is_numeric and written[1:] not in html.entities.html5:
        return reference[0]
    # A line break becomes a space, so that lines keep their places.
    character = " ".join(html.unescape(written).splitlines())
    return character.encode() or b" "


def without_markup(text: bytes) -> bytes:
    """Return `text` with a space for each tag, and the character of each reference like &amp;."""
    if b"<" in text:
        text = _TAG.sub(b" ", text)
    if b"&" in text:
        text = _REFERENCE.sub(_character, text)
    return text


def before_open_tag(text: bytes | bytearray, cut: int) -> int:
    """Return the offset `cut`, or the start of a tag that a cut there might split."""
    open_tag = _OPEN_TAG.search(text, pos=max(cut - _LONGEST_TAG_BYTES, 0), endpos=cut)
    return open_tag.start() if open_tag else cut
