"""Making a table's text fit for DuckDB while it is copied, and noting what it holds."""

import codecs
import re
from collections.abc import Iterable, Iterator

_SPACES_ALONE = re.compile(rb"\n +(?=\n)")
_ALL_BUT_QUOTES_AND_LINE_ENDS = bytes(set(range(256)) - set(b'"\n'))
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# An escaped backslash and a whole pair are matched too, so that they are stepped over.
_ESCAPES = re.compile(rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))")


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the text again before an LF or CRLF, or failing that before a comma."""
    held = b""
    for piece in pieces:
        text = held + piece
        cut = next((at for mark in b"\n\r," if (at := text.rfind(mark)) > 0), len(text))
        cut -= text[cut - 1 : cut + 1] == b"\r\n"
        held = text[cut:]
        yield text[:cut]
    yield held


def plain_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Drop a byte-order mark, and the mixed line ends and lines of spaces that DuckDB refuses."""
    for number, marked in enumerate(filter(None, _whole_lines(pieces))):
        piece = marked if number else marked.removeprefix(codecs.BOM_UTF8)
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        trimmed = piece.rstrip(b" ") if piece.endswith(b" ") else piece
        yield _SPACES_ALONE.sub(b"\n", trimmed if trimmed.endswith(b"\n") else piece)


def without_half_characters(json_pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Put a space for each lone surrogate, as is left of an emoji where a text was cut short."""
    for piece in json_pieces:
        if _SURROGATE.search(piece):
            piece = _ESCAPES.sub(lambda found: b" " if found["half"] else found[0], piece)
        yield piece


class Survey:
    """A record of the quotation marks and NaNs in a table. It spares most tables a second pass."""

    def __init__(self) -> None:
        self.has_nan = False
        self.has_quotes = self.has_escaped_quotes = False
        self.has_open_quotes = False  # on some line, and so perhaps a line break inside a value

    def of_json(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.has_nan = self.has_nan or b"NaN" in piece
            yield piece

    def of_delimited(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if b'"' in piece:
                self.has_quotes = True
                self.has_escaped_quotes |= b"\\" in piece and b'\\"' in piece
                if not self.has_open_quotes:
                    marks = piece.translate(None, _ALL_BUT_QUOTES_AND_LINE_ENDS)
                    self.has_open_quotes = 2 * marks.count(b'""') < marks.count(b'"')
            yield piece
