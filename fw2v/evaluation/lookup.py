"""Case-insensitive lookup of a test set's words among the vectors."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from fw2v.progress import log
from fw2v.system.streams import examples

# Once decomposed and folded: the dot of İ, white space, and characters without width.
_INVISIBLE = re.compile(r"(?<=i)\u0307|[\s\xad\u200b-\u200f\u2060\ufeff]")


def _appearance(word: str) -> str:
    """Return a key that is equal for words that look the same."""
    if word.isascii():
        return word.lower().strip()
    return _INVISIBLE.sub("", unicodedata.normalize("NFKD", word).casefold())


class Lookup:
    """A case-folded index of the first `restrict` words, or all for 0. The first match wins."""

    def __init__(
        self, words: Sequence[str], restrict: int, fold: Callable[[str], str] = str.upper
    ) -> None:
        self._words, self._fold = words[: restrict or None], fold
        self.folded = list(map(fold, self._words))  # by row
        self._rows = {word: row for row, word in reversed(list(enumerate(self.folded)))}
        self._asked: dict[str, int] = {}  # each word's row, or -1
        self._items = self._found_items = 0

    def __len__(self) -> int:
        return len(self.folded)

    def row(self, word: str) -> int:
        """Return the word's row, or -1 if it is absent."""
        return self._rows.get(self._fold(word), -1)

    def rows(self, words: Sequence[str]) -> list[int] | None:
        """Return the rows of a question's or a pair's words, or None if any is absent."""
        found = list(map(self.row, words))
        self._asked.update(zip(words, found, strict=True))
        self._items += 1
        self._found_items += -1 not in found
        return None if -1 in found else found

    @property
    def missing(self) -> list[str]:
        return [word for word, row in self._asked.items() if row < 0]

    def describe_missing(self) -> str:
        if not self.missing:
            return ""
        return f" Missing are {examples(self.missing)}; the vectors have {examples(self._words)}."

    def warn_of_mismatches(self, items: str) -> None:
        """Warn where matching words as gensim and C do gives a misleading score."""
        if 2 * self._found_items < self._items:
            log.warning(
                f"Only {self._found_items:,} of the {self._items:,} {items} have all their words."
                + self.describe_missing()
            )
        if missing := {_appearance(word): word for word in self.missing}:
            alike = [word for word in self._words if _appearance(word) in missing]
            if alike:
                log.warning(
                    f"{len(alike):,} word(s) of the vectors go unmatched, only for the way an "
                    f"accent, a capital or a space is written: {alike[0]!a:.60} is not "
                    f"{missing[_appearance(alike[0])]!a:.60}. Write both files alike."
                )
        asked = set(self._asked.values())
        for word, key in zip(self._words, self.folded, strict=True):
            row = self._rows[key]
            if row in asked and word.lower() != self._words[row].lower():
                log.warning(
                    f"Ignoring case makes one word of {examples([self._words[row], word])}, as in "
                    "gensim, so the first stands for both. There may be more such pairs."
                )
                break
