"""Finding a word's row."""

import difflib
import itertools
from collections.abc import Sequence
from functools import cached_property

from fw2v.errors import with_letters_swapped
from fw2v.formats.items import Catalog

# A table of millions of words takes seconds to build, and a scan a twentieth of that. So the
# first few words are found by scanning.
_SCANS = 4
# Only so many of the most frequent words are compared in spelling, which takes about half a second.
_SPELLINGS_SEARCHED = 100_000
_MOST_SUGGESTIONS = 5
_LEAST_SIMILARITY = 0.7  # This is on difflib's scale, from 0 to 1.


def nearest_spellings(word: str, words: Sequence[object]) -> list[str]:
    """Return a few of `words` to suggest for an unknown `word`, the likeliest slips first."""
    other_cases = [cased for cased in (word.lower(), word.title(), word.upper()) if cased in words]
    # difflib rates a swap of two letters low, especially in a short word.
    swaps = with_letters_swapped(word) | with_letters_swapped(word.lower())
    swapped = [str(known) for known in words if known in swaps]
    candidates = map(str, words[:_SPELLINGS_SEARCHED])
    similar = difflib.get_close_matches(
        word, candidates, n=_MOST_SUGGESTIONS, cutoff=_LEAST_SIMILARITY
    )
    return list(dict.fromkeys(other_cases + swapped + similar))[:_MOST_SUGGESTIONS]


class Index:
    """Finds the rows of `words`, and of the items that `catalog` names."""

    def __init__(self, words: Sequence[str], catalog: Catalog | None = None) -> None:
        self._words = words
        self._catalog = catalog
        self._scans = 0

    @cached_property
    def _rows(self) -> dict[str, int]:
        self._scans = _SCANS  # Once the table exists, no more scans are needed.
        rows = dict(zip(self._words, itertools.count()))
        vars(self)["find"] = rows.get  # This does what the method would, in a third of the time.
        return rows

    def find(self, word: str) -> int | None:
        """Return the row of `word`, or None if it has none."""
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
        if not self._catalog:
            return rows
        for at, row in enumerate(rows):
            if row == absent:
                named_rows = self.named(words[at])
                if len(named_rows) == 1:
                    rows[at] = named_rows[0]
        return rows
