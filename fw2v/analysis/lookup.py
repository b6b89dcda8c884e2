"""Finding the words of a test set among the vectors, whatever their case."""

from collections.abc import Callable, Sequence


class Lookup:
    """Over the first `restrict` words, or all for 0. Of those that fold alike, the first counts."""

    def __init__(
        self, words: Sequence[str], restrict: int, fold: Callable[[str], str] = str.upper
    ) -> None:
        self.fold = fold
        self.spellings = [fold(word) for word in words[: restrict or None]]  # by row
        self._rows = {word: row for row, word in reversed(list(enumerate(self.spellings)))}

    def __len__(self) -> int:
        return len(self.spellings)

    def rows(self, words: Sequence[str]) -> list[int] | None:
        """The row of each of `words`, if all have one."""
        found = [self._rows.get(self.fold(word), -1) for word in words]
        return None if -1 in found else found
