"""Queries with signs, as in `king - man + woman`."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fw2v.errors import SettingError

MINUS = re.compile("[-−\N{EN DASH}]")
_NEGATED_WORD = re.compile(rf"{MINUS.pattern}\w")
# Tokenizing would drop these signs, and add all the words.
_UNCLEAR_SIGN = re.compile(
    rf"\w\+\w.*{MINUS.pattern}\w|\w{MINUS.pattern}\w.*\+\w|\w{MINUS.pattern}$|^{MINUS.pattern}\("
)


class Terms(NamedTuple):
    added: list[str]
    subtracted: list[str]


def _subtracts(words: Sequence[str], at: int, is_word: Callable[[str], bool]) -> bool:
    word = words[at]
    if not MINUS.fullmatch(word) or at + 1 == len(words):
        return bool(_NEGATED_WORD.match(word)) and not is_word(word)
    if is_word(word):
        raise SettingError(
            f"{word} is a word of the vocabulary, and could also be a minus. To subtract, write "
            f"{word}{words[at + 1]}. To add that word, put it last."
        )
    return True


def _check_signs(words: Sequence[str], subtracts: bool, is_word: Callable[[str], bool]) -> None:
    """Refuse brackets, and signs inside a word. A lone word may still end in a dash."""
    has_plus = any("+" in word for word in words)
    if len(words) == 1 and not has_plus:
        return
    for word in words:
        opens_bracket = subtracts and has_plus and word.startswith("(")
        if (opens_bracket or _UNCLEAR_SIGN.search(word)) and not is_word(word):
            raise SettingError(
                f"The signs in {word} are unclear. Write each with spaces and without brackets, "
                "as in king - man + woman."
            )


def signed_terms(parts: Sequence[str], is_word: Callable[[str], bool]) -> Terms:
    """Sort the `parts` of a query by their signs. Whatever `is_word` keeps its dash.

    A minus applies to the word that it touches. On its own, it applies up to the next sign.
    """
    words = []
    for part in parts:
        words += part.split() if MINUS.search(part) and not is_word(part) else [part]
    minuses = [_subtracts(words, at, is_word) for at in range(len(words))]
    _check_signs(words, any(minuses), is_word)
    if not any(minuses):
        return Terms(list(parts), [])
    added: list[str] = []
    subtracted: list[list[str]] = []
    term = added
    for word, is_minus in zip(words, minuses, strict=True):
        if is_minus:
            subtracted.append([word[1:]] if word[1:] else [])
            term = added if word[1:] else subtracted[-1]
        elif word.startswith("+") and (word == "+" or not is_word(word)):
            term = added
            term += filter(None, [word[1:]])
        else:
            term.append(word)
    return Terms(added, [" ".join(term) for term in subtracted if term])
