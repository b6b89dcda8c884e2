"""Where a corpus comes from, and reading it as chunks of UTF-8 that end between tokens."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from fw2v.errors import SettingError, needing_extra
from fw2v.settings.files import CorpusFiles, LayoutFiles
from fw2v.settings.text import TextSettings
from fw2v.system.streams import is_stream, read_pieces
from fw2v.text import rows
from fw2v.text.columns import Columns
from fw2v.text.files import TABLE_NAME, as_utf8, list_files, without_nul
from fw2v.text.iterables import Rows, checked_sentences, checked_texts
from fw2v.text.lists import WordList
from fw2v.text.tokenizer import MAX_TOKEN_BYTES
from fw2v.text.units import in_units

log = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 20  # small enough that a chunk's own word table stays in the cache

# Up to the last of the commonest marks that end any word, for raw text without spaces.
_TO_LAST_MARK = re.compile(
    b"(?s).*(?:[!#-&(-+/:-@-]|[A-Za-z][.,]|" + "，|。|、|\u00a0|\u200b)".encode()
)


class Reading(NamedTuple):
    """The layout that `LayoutFiles` gives, and the content of its lists."""

    unit: str = "line"
    columns: Columns = Columns()
    stopwords: WordList | None = None
    phrases: WordList | None = None

    @classmethod
    def of(cls, files: LayoutFiles) -> "Reading":
        lists = map(WordList.read, (files.stopwords, files.phrases))
        return cls(files.unit, Columns.of(files), *lists)

    def stored(self, vocabulary: Iterable[str], settings: TextSettings) -> dict[str, Any]:
        """Return the rules that a model of this `vocabulary` keeps."""
        phrases = self.phrases and self.phrases.leading_to(vocabulary, settings)
        lists = {"stopwords": self.stopwords, "phrases": phrases}
        lines = {name: [line for _, line in own.lines] for name, own in lists.items() if own}
        return {"unit": self.unit, **self.columns.stored(), **lines}

    def with_lists_of(self, stored: Mapping[str, Any]) -> "Reading":
        """A model's lists serve where none is given."""
        kept = (
            WordList(f"the model's {name}", list(enumerate(stored[name], 1)))
            if name in stored
            else None
            for name in ("stopwords", "phrases")
        )
        stopwords, phrases = kept
        return self._replace(stopwords=self.stopwords or stopwords, phrases=self.phrases or phrases)

    def described(self) -> dict[str, Any]:
        """By flag, without defaults. A list stands for what it holds, and not for its path."""
        flags = self.columns.flags()
        lists = {"-stopwords": self.stopwords, "-phrases": self.phrases}
        flags |= {name: listed.digest for name, listed in lists.items() if listed}
        return flags if self.unit == "line" else flags | {"-unit": self.unit}


_PLAIN = Reading()


def _chunks(whole: Iterable[bytes], settings: TextSettings) -> Iterator[bytes]:
    """None is empty, and none ends inside a token."""
    pending, size = bytearray(), CHUNK_BYTES
    for piece in (p[at : at + size] for p in whole for at in range(0, len(p), size)):
        pending += piece
        if len(pending) < size:
            continue
        cut = 1 + max(pending.rfind(space) for space in b" \t\n\r\v\f")
        if settings.tokenize == "words":
            mark = _TO_LAST_MARK.match(pending, max(cut, len(pending) - len(piece)))
            cut, stop = mark.end() if mark else cut, len(pending)
        else:
            # A token that is far too long already need not be held whole to be dropped.
            stop = cut + 4 * MAX_TOKEN_BYTES + 4
        if cut:
            yield bytes(memoryview(pending)[:cut])
        pending = pending[cut:stop]
    if pending:
        yield bytes(pending)


class Source:
    """The files that `paths` name after `flag`. One that cannot be opened is refused at once."""

    _keeps_empty_rows = False

    def __init__(
        self, paths: Sequence[str], flag: str = "-train", reading: Reading = _PLAIN
    ) -> None:
        self.paths, self.reading = paths, reading
        self.files = list_files(paths, flag, are_tables=bool(reading.columns))

    @classmethod
    def of(cls, files: CorpusFiles) -> "Source":
        return cls(files.train, reading=Reading.of(files))

    @property
    def can_be_read_again(self) -> bool:
        return not any(map(is_stream, self.files))

    @property
    def has_text(self) -> bool:
        """As against ready tokens, which `-tokenize` does not serve."""
        return not self.reading.columns.keys

    @property
    def named_as_tables(self) -> list[str]:
        return list(filter(TABLE_NAME.search, self.files))

    def encloses(self, path: str) -> bool:
        """Whether a file written at or under `path` would become part of the corpus."""
        place, *folders = (os.path.join(os.path.realpath(p), "") for p in (path, *self.paths))
        return place.startswith(tuple(folders))

    def _from_tokens(
        self, lines: Iterable[str], kind: str, settings: TextSettings
    ) -> Iterator[bytes]:
        if settings.tokenize != "none" or self.reading.unit != "line":
            flag = "-unit" if settings.tokenize == "none" else "-tokenize"
            raise SettingError(
                f"{flag} is for text, and {kind} are already lines of tokens. Drop it."
            )
        return rows.from_tokens(lines)

    def _table_pieces(self, settings: TextSettings) -> Iterator[bytes]:
        with needing_extra("tables", "-field"):
            from fw2v.text.tables import grouping, reading

        columns = self.reading.columns
        if columns.keys:
            groups = grouping.read_groups(self.files, columns, settings)
            yield from self._from_tokens(groups, "the groups of -group-by", settings)
            return
        column = reading.read_fields(self.files, columns, settings, self._keeps_empty_rows)
        for (_, are_lists), alike in itertools.groupby(column, itemgetter(1, 2)):
            values = map(itemgetter(0), alike)
            if are_lists:
                yield from self._from_tokens(values, "the lists of -field", settings)
            else:
                yield from self._from_texts(values, settings)

    def _from_texts(self, texts: Iterable[str], settings: TextSettings) -> Iterator[bytes]:
        return rows.from_texts(texts, self.reading.unit, settings.text_rules)

    def _file_pieces(self, path: str, settings: TextSettings) -> Iterator[bytes]:
        text = as_utf8(read_pieces(path, CHUNK_BYTES), path, settings.encoding)
        return in_units(without_nul(text, path), self.reading.unit, settings.text_rules)

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        """The pieces of each file of text, or of all the rows."""
        if self.reading.columns:
            yield self._table_pieces(settings)
            return
        if settings.tokenize == "words" and (tables := self.named_as_tables):
            log.warning(f"All of {tables[0]} is read as text. For one column, add -field NAME.")
        for path in self.files:
            yield self._file_pieces(path, settings)

    def chunks(self, settings: TextSettings) -> Iterator[bytes]:
        """All the text, with a line end after each file."""
        return _chunks(itertools.chain.from_iterable(self._parts(settings)), settings)

    def chunks_by_part(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        return (_chunks(pieces, settings) for pieces in self._parts(settings))


class RowSource(Source):
    def __init__(self, given: Rows, reading: Reading) -> None:
        if reading.columns:
            raise SettingError("field= is for files. Give the column itself, as texts=frame[name].")
        super().__init__([], reading=reading)
        self._given = given

    @property
    def can_be_read_again(self) -> bool:
        return self._given.repeatable

    @property
    def has_text(self) -> bool:
        return self._given.are_texts

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        if self._given.are_texts:
            yield self._from_texts(checked_texts(self._given.items), settings)
        else:
            yield self._from_tokens(checked_sentences(self._given.items), "sentences", settings)
