"""Failures that are reported as a message, never as a traceback."""

import contextlib
import functools
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

_BRIEFLY = reprlib.Repr()
_BRIEFLY.maxlevel, _BRIEFLY.maxlist, _BRIEFLY.maxtuple, _BRIEFLY.maxstring = 1, 3, 3, 160


def brief(value: object) -> str:
    """What a user gave, for a message, however large it is."""
    return _BRIEFLY.repr(value)


class Fw2vError(Exception):
    """An expected failure. The message names the cause and the remedy."""

    result: Any = None  # of a call that had done its work, and failed only afterwards


class SettingError(Fw2vError, ValueError):
    """A setting, or a combination of them, that makes no sense."""


class DivergedError(Fw2vError):
    """Training made the model worse without bound."""


class RankError(Fw2vError):
    """A failure of an MPI job, on the ranks that leave it to rank 0 to report."""


class UnknownWordError(Fw2vError, KeyError):
    """A word that has no vector. `suggestions` lists the nearest spellings that have."""

    def __init__(self, word: str, suggestions: list[str] | Callable[[], list[str]]) -> None:
        super().__init__(word)
        self.word, self._suggestions = word, suggestions

    @functools.cached_property
    def suggestions(self) -> list[str]:
        """Sought only when asked for, as a loop that skips unknown words could not afford it."""
        return self._suggestions() if callable(self._suggestions) else self._suggestions

    def __reduce__(self) -> tuple[type, tuple[str, list[str]]]:
        return type(self), (self.word, self.suggestions)

    def __str__(self) -> str:
        hint = f" The nearest spellings: {', '.join(self.suggestions)}" if self.suggestions else ""
        return f"{self.word} is not in the vocabulary.{hint}"


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise Fw2vError(
            f"{purpose} needs {error.name}, which comes with the {extra} extra. "
            f'In the folder of fw2v\'s source, run: pip install ".[{extra}]"'
        ) from error
