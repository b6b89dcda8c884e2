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
        """Name the text, which is read anew at each iteration.

        :param source: A path, which may be compressed, or an open file that can seek. For
            `PathLineSentences` it is a folder, or one file.
        :param max_sentence_length: A line of more tokens is cut into sentences of this length.
        :param limit: Read only this many first lines of a file. None reads all.
        """
        self.source = source
        self.max_sentence_length = max_sentence_length
        self.limit = limit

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
            text = line.decode() if isinstance(line, bytes) else line
            tokens = text.split()
            for start in range(0, len(tokens), self.max_sentence_length):
                yield tokens[start : start + self.max_sentence_length]


class Text8Corpus(LineSentence):
    """A text such as text8, whose one long line is cut into sentences."""

    def __init__(self, fname: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        """Name the text, which is read anew at each iteration.

        :param fname: A path, which may be compressed, or an open file that can seek.
        :param max_sentence_length: A line of more tokens is cut into sentences of this length.
        """
        super().__init__(fname, max_sentence_length)


class PathLineSentences(LineSentence):
    """The tokens of each line of every file in a folder, in sorted order."""

    def __iter__(self) -> Iterator[list[str]]:
        for path in list_files([os.fspath(self.source)], "source="):
            yield from LineSentence(path, self.max_sentence_length, self.limit)
