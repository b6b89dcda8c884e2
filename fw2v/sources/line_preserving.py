"""Reading text so that every line keeps its place, even one with no words."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fw2v.errors import SettingError
from fw2v.settings.text import TextSettings
from fw2v.sources import rows
from fw2v.sources.source import Source
from fw2v.tokens.reader import LINE_MARK

_SENTENCE_END_TOKEN = re.compile(r"(?a)(?<![^\0])\s*</s>\s*(?![^\0])")


def _with_newlines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each piece with LF for every line end."""
    after_return = False
    for piece in pieces:
        text = piece.removeprefix(b"\n") if after_return else piece
        after_return = piece.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def with_line_marks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    return (text.replace(b"\n", b" %b " % LINE_MARK) for text in _with_newlines(pieces))


def whole_texts(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup marked text so that each piece ends in a LINE_MARK, and drop byte-order marks."""
    pending: list[bytes] = []
    for piece in pieces:
        if cut := 1 + piece.rfind(LINE_MARK):
            yield b"".join([*pending, piece[:cut]]).replace(codecs.BOM_UTF8, b"")
            pending = []
        pending.append(piece[cut:])


def _without_blank_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    has_words = False
    for piece in pieces:
        *lines, rest = piece.split(b"\n")
        ended = [line for k, line in enumerate(lines) if line.strip() or (has_words and not k)]
        has_words = bool(rest.strip()) or (has_words and not lines)
        yield b"\n".join([*ended, rest])


@dataclass(frozen=True, eq=False, kw_only=True)
class LinePreservingSource(Source):
    """A source with one LINE_MARK after each row of a table, or each unit of a text file.

    :param group_keys: If it is a list, reading adds the key of each group of `-group-by` to it.
    """

    group_keys: list[tuple[str, ...]] | None = None

    _keeps_empty_rows = True

    def _group_keys(self) -> list[tuple[str, ...]] | None:
        return self.group_keys

    def _from_texts(self, texts: Iterable[str]) -> Iterator[bytes]:
        if self.rules.unit != "line":
            raise SettingError("Each row of a table gets one vector. Drop -unit.")
        return rows.as_lines(texts)

    def _from_tokens(self, lines: Iterable[str], kind: str) -> Iterator[bytes]:
        return rows.from_tokens(_SENTENCE_END_TOKEN.sub("", x) if "</s>" in x else x for x in lines)

    def _file_pieces(self, path: str, settings: TextSettings) -> Iterator[bytes]:
        pieces = super()._file_pieces(path, settings)
        if self.rules.unit == "paragraph":
            pieces = _without_blank_lines(pieces)
        last, ends_in_return = b"", None
        for last in pieces:
            if ends_in_return is None and (b"\r" in last or b"\n" in last):
                ends_in_return = last.count(b"\r") - last.count(b"\r\n") > last.count(b"\n")
            # Among lines that end in LF, a stray CR would put every later vector out of step.
            yield last if ends_in_return else last.replace(b"\r", b" ")
        is_unended = last.endswith(b"\r") and not ends_in_return
        if is_unended or (not last and self.rules.unit == "file"):
            yield b"\n"

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        yield itertools.chain.from_iterable(map(with_line_marks, super()._parts(settings)))


@dataclass(frozen=True, eq=False, kw_only=True)
class LinePreservingTexts(Source):
    """The strings that a Python program gives, with one LINE_MARK after each."""

    texts: Iterable[str]

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        yield with_line_marks(rows.as_lines(self.texts))
