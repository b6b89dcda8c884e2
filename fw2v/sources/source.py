"""The sources of a corpus, which are read as chunks of UTF-8 that end between tokens."""

import copy
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from typing_extensions import Self

from fw2v.errors import SettingError, needing_extra
from fw2v.settings.files import CorpusFiles
from fw2v.settings.text import TextSettings
from fw2v.sources import rows
from fw2v.sources.files import TABLE_NAME, as_utf8, list_files, without_nul
from fw2v.sources.iterables import IterableCorpus, checked_sentences, checked_texts
from fw2v.sources.units import in_units
from fw2v.system.streams import is_stream, read_pieces
from fw2v.tokens.markup import before_open_tag
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.tokenizer import MAX_TOKEN_BYTES

CHUNK_BYTES = 1 << 20  # small enough that a chunk's own word table stays in the cache

_HEAD_BYTES = 1 << 18
# Up to the last of the commonest marks that end any word, for raw text without spaces. Those of
# a reference such as &#39; may stand inside a word.
_TO_LAST_MARK = re.compile(
    b"(?s).*(?:[!$%(-+/:<-@-]|[A-Za-z][.,]|" + "，|。|、|\u00a0|\u200b)".encode()
)


_PLAIN = TextRules()


def _chunks(whole: Iterable[bytes], rules: TextRules) -> Iterator[bytes]:
    """Cut text into chunks of about CHUNK_BYTES, none of which is empty or ends inside a token."""
    pending, size = bytearray(), CHUNK_BYTES
    for piece in (p[at : at + size] for p in whole for at in range(0, len(p), size)):
        pending += piece
        if len(pending) < size:
            continue
        cut = 1 + max(pending.rfind(space) for space in b" \t\n\r\v\f")
        if rules.tokenize == "words":
            mark = _TO_LAST_MARK.match(pending, max(cut, len(pending) - len(piece)))
            cut, stop = before_open_tag(pending, mark.end() if mark else cut), len(pending)
        else:
            # A token that is far too long already need not be held whole to be dropped.
            stop = cut + 4 * MAX_TOKEN_BYTES + 4
        if cut:
            yield bytes(memoryview(pending)[:cut])
        pending = pending[cut:stop]
    if pending:
        yield bytes(pending)


class Source:
    """The files that `paths` name after `flag`, with the rules by which they are read.

    A file that cannot be opened is refused at once.
    """

    _keeps_empty_rows = False
    group_keys: list[tuple[str, ...]] | None = None  # if a list, reading adds those of -group-by

    def __init__(
        self, paths: Sequence[str], flag: str = "-train", rules: TextRules = _PLAIN
    ) -> None:
        self.paths, self.rules = paths, rules
        self.files = list_files(paths, flag, are_tables=bool(rules.columns))
        self._begun: list[Iterator[Iterator[bytes]]] = []  # by `head`; shared with copies
        self.gave_tokens = False  # whether `head` met ready tokens, and not text

    @classmethod
    def of(cls, files: CorpusFiles, settings: TextSettings) -> "Source":
        return cls(files.train, rules=TextRules.of(files, settings))

    def with_rules(self, rules: TextRules) -> Self:
        """Return the same text, to be read by other `rules`."""
        other = copy.copy(self)
        other.rules = rules
        return other

    @property
    def can_be_read_again(self) -> bool:
        return not any(map(is_stream, self.files))

    @property
    def has_text(self) -> bool:
        """Whether it holds text, and not ready tokens, which `-tokenize` does not apply to."""
        return not self.rules.columns.keys

    @property
    def named_as_tables(self) -> list[str]:
        return list(filter(TABLE_NAME.search, self.files))

    def encloses(self, path: str) -> bool:
        """Whether a file written at or under `path` would become part of the corpus."""
        place, *folders = (os.path.join(os.path.realpath(p), "") for p in (path, *self.paths))
        return place.startswith(tuple(folders))

    def _from_tokens(self, lines: Iterable[str], kind: str) -> Iterator[bytes]:
        self.gave_tokens = True
        if self.rules.tokenize == "words" or self.rules.unit != "line":
            flag = "-tokenize" if self.rules.tokenize == "words" else "-unit"
            raise SettingError(
                f"{flag} is for text, and {kind} are already lines of tokens. Drop it."
            )
        return rows.from_tokens(lines)

    def _table_pieces(self, settings: TextSettings) -> Iterator[bytes]:
        with needing_extra("tables", "-field"):
            from fw2v.sources.tables import grouping, reading

        if self.rules.columns.keys:
            groups = grouping.read_groups(self.files, self.rules, settings, self.group_keys)
            yield from self._from_tokens(groups, "the groups of -group-by")
            return
        column = reading.read_fields(self.files, self.rules, settings, self._keeps_empty_rows)
        for (_, are_lists), alike in itertools.groupby(column, itemgetter(1, 2)):
            values = map(itemgetter(0), alike)
            if are_lists:
                yield from self._from_tokens(values, "the lists of -field")
            else:
                yield from self._from_texts(values)

    def _from_texts(self, texts: Iterable[str]) -> Iterator[bytes]:
        return rows.from_texts(texts, self.rules.unit, self.rules.version)

    def _file_pieces(self, path: str, settings: TextSettings) -> Iterator[bytes]:
        text = as_utf8(read_pieces(path, CHUNK_BYTES), path, settings.encoding)
        return in_units(without_nul(text, path), self.rules.unit, self.rules.version)

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        """Yield the bytes of each text file in turn, or those of all the tables as one part."""
        if self.rules.columns:
            yield self._table_pieces(settings)
            return

        for path in self.files:
            yield self._file_pieces(path, settings)

    def _parts_once(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        return self._begun.pop() if self._begun else self._parts(settings)

    def head(self, settings: TextSettings) -> bytes:
        """Return the first bytes of the text. The next reading still gives all of it."""
        parts, size = self._parts_once(settings), 0
        begun, head = list[Iterator[bytes]](), list[bytes]()
        while size < _HEAD_BYTES and (rest := next(parts, None)) is not None:
            first = len(head)
            while size < _HEAD_BYTES and (piece := next(rest, None)) is not None:
                head.append(piece)
                size += len(piece)
            begun.append(itertools.chain(head[first:], rest))
        self._begun.append(itertools.chain(begun, parts))
        return b"".join(head)[:_HEAD_BYTES]

    def pieces(self, settings: TextSettings) -> Iterator[bytes]:
        """Yield all the text, with a line end after each file. A piece may end anywhere."""
        return itertools.chain.from_iterable(self._parts_once(settings))

    def chunks(self, settings: TextSettings) -> Iterator[bytes]:
        return _chunks(self.pieces(settings), self.rules)

    def chunks_by_part(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        return (_chunks(pieces, self.rules) for pieces in self._parts_once(settings))


class RowSource(Source):
    """The texts or lists of tokens that a Python program gives."""

    def __init__(self, given: IterableCorpus, rules: TextRules) -> None:
        if rules.columns:
            raise SettingError("field= is for files. Give the column itself, as texts=frame[name].")
        super().__init__([], rules=rules)
        self.given = given

    @property
    def can_be_read_again(self) -> bool:
        return self.given.repeatable

    @property
    def has_text(self) -> bool:
        return self.given.are_texts

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        if self.given.are_texts:
            yield self._from_texts(checked_texts(self.given.items))
        else:
            yield self._from_tokens(checked_sentences(self.given.items), "sentences")
