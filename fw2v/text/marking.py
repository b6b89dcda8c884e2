"""Reading text so that every line keeps its place, even one with no words."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator

from fw2v.errors import SettingError
from fw2v.settings.text import TextSettings
from fw2v.system.streams import input_name
from fw2v.text import rows
from fw2v.text.sources import Reading, Source

log = logging.getLogger(__name__)

# The tokenizer drops blank lines, so each line end travels as a word that no text can hold.
LINE_MARK = b"\0"
_SENTENCE_END_TOKEN = re.compile(r"(?a)(?<![^\0])\s*</s>\s*(?![^\0])")


def _with_newlines(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each piece with LF for every line end, and whether it had a lone CR."""
    after_return = False
    for piece in pieces:
        text = piece.removeprefix(b"\n") if after_return else piece
        after_return = piece.endswith(b"\r")
        text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
        yield text.replace(b"\r", b"\n"), text.find(b"\r", 0, -1) >= 0


def with_line_marks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    return (text.replace(b"\n", b" %b " % LINE_MARK) for text, _ in _with_newlines(pieces))


def _without_blank_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    has_words = False
    for piece in pieces:
        *lines, rest = piece.split(b"\n")
        ended = [line for k, line in enumerate(lines) if line.strip() or (has_words and not k)]
        has_words = bool(rest.strip()) or (has_words and not lines)
        yield b"\n".join([*ended, rest])


class MarkedSource(Source):
    """Has one LINE_MARK after each row of a table, or each unit of other files."""

    _keeps_empty_rows = True

    def _from_texts(self, texts: Iterable[str]) -> Iterator[bytes]:
        if self.reading.unit != "line":
            raise SettingError("Each row of a table gets one vector. Drop -unit.")
        return rows.as_lines(texts)

    def _from_tokens(
        self, lines: Iterable[str], kind: str, settings: TextSettings
    ) -> Iterator[bytes]:
        return rows.from_tokens(_SENTENCE_END_TOKEN.sub("", x) if "</s>" in x else x for x in lines)

    def _file_pieces(self, path: str, encoding: str) -> Iterator[bytes]:
        pieces, empty, warned = super()._file_pieces(path, encoding), True, False
        if self.reading.unit == "paragraph":
            pieces = _without_blank_lines(pieces)
        for text, has_return in _with_newlines(pieces):
            if has_return and not warned:
                log.warning(f"A lone CR in {input_name(path)} ends a line, unlike in wc -l.")
            empty, warned = empty and not text, warned or has_return
            yield text
        yield b"\n" * (empty and self.reading.unit == "file")

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        yield with_line_marks(itertools.chain.from_iterable(super()._parts(settings)))


class MarkedTexts(Source):
    def __init__(self, texts: Iterable[str], reading: Reading) -> None:
        super().__init__([], reading=reading)
        self._texts = texts

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        yield with_line_marks(rows.as_lines(self._texts))
