"""Failures that are reported as a message, never as a traceback."""

import contextlib
import functools
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

_REPR = reprlib.Repr()
_REPR.maxlevel = 1
_REPR.maxlist = 3
_REPR.maxtuple = 3
_REPR.maxstring = 160
_LONGEST_TYPED = 100  # No slip is sought past so many characters of a word.


def brief(value: object) -> str:
    """Return a short repr, for a message."""
    return _REPR.repr(value)


def with_letters_swapped(word: str) -> set[str]:
    """Return what `word` may be a slip for, by a swap of two neighbouring letters."""
    places = range(min(len(word), _LONGEST_TYPED) - 1)
    return {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places} - {word}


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
        """Report that `word` is unknown.

        :param word: The word that was asked for.
        :param suggestions: Known words of similar spelling, or a function that finds them.
        """
        super().__init__(word)
        self.word = word
        self._suggestions = suggestions

    @functools.cached_property
    def suggestions(self) -> list[str]:
        """Find the suggestions lazily, as a loop that skips unknown words cannot afford them."""
        return self._suggestions() if callable(self._suggestions) else self._suggestions

    def __reduce__(self) -> tuple[type, tuple[str, list[str]]]:
        """Pickle the suggestions themselves, and not the function that finds them."""
        return type(self), (self.word, self.suggestions)

    def __str__(self) -> str:
        message = f"{self.word} is not in the vocabulary."
        if self.suggestions:
            message += f" The nearest spellings: {', '.join(self.suggestions)}"
        return message


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into a message that names its extra.

    :param extra: The extra that installs the dependency.
    :param purpose: What needs it, as the subject of the message's first sentence.
    """
    try:
        yield
    except ImportError as error:
        raise Fw2vError(
            f"{purpose} needs {error.name}, which comes with the {extra} extra. "
            f'In the folder of fw2v\'s source, run: pip install ".[{extra}]"'
        ) from error
