"""Queries with signs, as in `king - man + woman`."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fw2v.errors import SettingError

MINUS = re.compile("[-−\N{EN DASH}]")
_NEGATED_WORD = re.compile(rf"{MINUS.pattern}\w")
# Tokenizing would drop these signs, and add all the words.
_UNCLEAR_FORMS = (
    rf"\w\+\w.*{MINUS.pattern}\w",  # king+woman-man
    rf"\w{MINUS.pattern}\w.*\+\w",  # king-man+woman
    rf"\w{MINUS.pattern}$",  # king-
    rf"^{MINUS.pattern}\(",  # -(man
)
_UNCLEAR_SIGN = re.compile("|".join(_UNCLEAR_FORMS))


class Terms(NamedTuple):
    """The two sides of a query."""

    added: list[str]
    subtracted: list[str]


def _subtracts(words: Sequence[str], at: int, is_word: Callable[[str], bool]) -> bool:
    """Return whether `words[at]` is a minus, or a word with a minus in front."""
    word = words[at]
    is_last = at + 1 == len(words)
    if not MINUS.fullmatch(word) or is_last:
        return bool(_NEGATED_WORD.match(word)) and not is_word(word)
    if is_word(word):
        raise SettingError(
            f"{word} is a word of the vocabulary, and could also be a minus. To subtract, write "
            f"{word}{words[at + 1]}. To add that word, put it last."
        )
    return True


def _check_signs(words: Sequence[str], has_minus: bool, is_word: Callable[[str], bool]) -> None:
    """Refuse brackets, and signs inside a word. A lone word may still end in a dash."""
    has_plus = any("+" in word for word in words)
    if len(words) == 1 and not has_plus:
        return
    for word in words:
        opens_bracket = has_minus and has_plus and word.startswith("(")
        if (opens_bracket or _UNCLEAR_SIGN.search(word)) and not is_word(word):
            raise SettingError(
                f"The signs in {word} are unclear. Write each with spaces and without brackets, "
                "as in king - man + woman."
            )


def _sorted_by_sign(
    words: Sequence[str], minuses: Sequence[bool], is_word: Callable[[str], bool]
) -> Terms:
    """Sort `words` into terms. `minuses` says of each whether it starts with a minus."""
    added: list[str] = []
    subtracted: list[list[str]] = []  # the words of each term
    open_term = added  # A word without a sign joins this list.
    for word, is_minus in zip(words, minuses, strict=True):
        after_sign = word[1:]
        if is_minus and after_sign:
            subtracted.append([after_sign])
            open_term = added
        elif is_minus:
            open_term = []
            subtracted.append(open_term)
        elif word == "+":
            open_term = added
        elif word.startswith("+") and not is_word(word):
            added.append(after_sign)
            open_term = added
        else:
            open_term.append(word)
    return Terms(added=added, subtracted=[" ".join(term) for term in subtracted if term])


def signed_terms(parts: Sequence[str], is_word: Callable[[str], bool]) -> Terms:
    """Sort a query by its signs.

    A minus applies to the word that it touches. On its own, it applies up to the next sign.

    :param parts: The arguments of the query, each of one or more words.
    :param is_word: Says whether the vocabulary has a string, whose dashes are then no signs.
    """
    words: list[str] = []
    for part in parts:
        if MINUS.search(part) and not is_word(part):
            words.extend(part.split())
        else:
            words.append(part)
    minuses = [_subtracts(words, at, is_word) for at in range(len(words))]
    has_minus = any(minuses)
    _check_signs(words, has_minus, is_word)
    if not has_minus:
        return Terms(added=list(parts), subtracted=[])
    return _sorted_by_sign(words, minuses, is_word)
