"""Finding a word's row."""

import difflib
import itertools
from collections.abc import Sequence
from functools import cached_property

from fw2v.formats.items import Catalog

_SCANS = 4  # a table of millions of words takes seconds to build, and a scan a twentieth of that
_SPELLINGS_SEARCHED = 100_000  # the most frequent; about half a second


def nearest_spellings(word: str, words: Sequence[object]) -> list[str]:
    cases = [other for other in (word.lower(), word.title(), word.upper()) if other in words]
    alike = difflib.get_close_matches(word, map(str, words[:_SPELLINGS_SEARCHED]), 5, 0.7)
    return list(dict.fromkeys(cases + alike))[:5]


class Index:
    def __init__(self, words: Sequence[str], catalog: Catalog | None = None) -> None:
        self._words, self._catalog, self._scans = words, catalog, 0

    @cached_property
    def _rows(self) -> dict[str, int]:
        self._scans = _SCANS
        return dict(zip(self._words, itertools.count()))

    def find(self, word: str) -> int | None:
        if self._scans >= _SCANS:
            return self._rows.get(word)
        self._scans += 1
        try:
            return self._words.index(word)
        except ValueError:
            return None

    def named(self, name: str) -> list[int]:
        """Return the rows of the items that have this name."""
        return self._catalog.words_named(name) if self._catalog else []

    def find_all(self, words: Sequence[str], absent: int) -> list[int]:
        """Return the row of each word, or of the one item that it names, or else `absent`."""
        rows = list(map(self._rows.get, words, itertools.repeat(absent)))
        for at, row in enumerate(rows if self._catalog else ()):
            if row == absent and len(named := self.named(words[at])) == 1:
                rows[at] = named[0]
        return rows
