"""Failures that are reported as a message, never as a traceback."""

import contextlib
import functools
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

_REPR = reprlib.Repr()
_REPR.maxlevel, _REPR.maxlist, _REPR.maxtuple, _REPR.maxstring = 1, 3, 3, 160


def brief(value: object) -> str:
    """Return a short repr, for a message."""
    return _REPR.repr(value)


class Fw2vError(Exception):
    """An expected failure. The message names the cause and the remedy."""

    result: Any = None  # the call's result, if it failed only after its work was done


class SettingError(Fw2vError, ValueError):
    """A setting, or a combination of them, that makes no sense."""


class CutShortError(Fw2vError, EOFError):
    """A file of vectors ends too soon."""


class DivergedError(Fw2vError):
    """Training made the model worse without bound."""


class RankError(Fw2vError):
    """An MPI job's failure, raised on the ranks that leave reporting it to rank 0."""


class UnknownWordError(Fw2vError, KeyError):
    """A word has no vector. `suggestions` lists similarly spelled words that do."""

    def __init__(self, word: str, suggestions: list[str] | Callable[[], list[str]]) -> None:
        super().__init__(word)
        self.word, self._suggestions = word, suggestions

    @functools.cached_property
    def suggestions(self) -> list[str]:
        """Find the suggestions lazily, as a loop that skips unknown words cannot afford them."""
        return self._suggestions() if callable(self._suggestions) else self._suggestions

    def __reduce__(self) -> tuple[type, tuple[str, list[str]]]:
        return type(self), (self.word, self.suggestions)

    def __str__(self) -> str:
        hint = f" The nearest spellings: {', '.join(self.suggestions)}" if self.suggestions else ""
        return f"{self.word} is not in the vocabulary.{hint}"


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into a message that names its extra."""
    try:
        yield
    except ImportError as error:
        raise Fw2vError(
            f"{purpose} needs {error.name}, which comes with the {extra} extra. "
            f'In the folder of fw2v\'s source, run: pip install ".[{extra}]"'
        ) from error
