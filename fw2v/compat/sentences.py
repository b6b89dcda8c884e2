"""gensim's iterables over text files."""

import io
import itertools
import os
from collections.abc import Iterator
from typing import Any

from fw2v.compat.files import existing
from fw2v.sources.files import list_files
from fw2v.system.streams import open_unpacked

MAX_WORDS_IN_BATCH = 10_000


class LineSentence:
    """The tokens of each line of a path or an open file."""

    def __init__(
        self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def _lines(self) -> Iterator[str | bytes]:
        if hasattr(self.source, "seek"):
            self.source.seek(0)
            yield from self.source
        else:
            with (
                open_unpacked(existing(self.source)) as stream,
                io.TextIOWrapper(stream, "utf-8-sig") as lines,
            ):
                yield from lines

    def __iter__(self) -> Iterator[list[str]]:
        for line in itertools.islice(self._lines(), self.limit):
            tokens = (line.decode() if isinstance(line, bytes) else line).split()
            for start in range(0, len(tokens), self.max_sentence_length):
                yield tokens[start : start + self.max_sentence_length]


class Text8Corpus(LineSentence):
    def __init__(self, fname: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        super().__init__(fname, max_sentence_length)


class PathLineSentences(LineSentence):
    """The tokens of each line of every file in a folder, in sorted order."""

    def __iter__(self) -> Iterator[list[str]]:
        for path in list_files([os.fspath(self.source)], "source="):
            yield from LineSentence(path, self.max_sentence_length, self.limit)
