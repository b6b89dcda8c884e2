"""Finding a word's row."""

import difflib
import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property

_SCANS = 4  # a table of millions of words takes seconds to build, and a scan a twentieth of that
_SPELLINGS_SEARCHED = 100_000  # the most frequent; about half a second


def nearest_spellings(word: str, words: Sequence[object]) -> list[str]:
    cases = [other for other in (word.lower(), word.title(), word.upper()) if other in words]
    alike = difflib.get_close_matches(word, map(str, words[:_SPELLINGS_SEARCHED]), 5, 0.7)
    return list(dict.fromkeys(cases + alike))[:5]


class Index:
    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._scans = words, 0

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

    def find_all(self, words: Iterable[str], absent: int) -> list[int]:
        return list(map(self._rows.get, words, itertools.repeat(absent)))
