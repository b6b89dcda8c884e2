"""Validating a corpus from a Python iterable, a row at a time.

Nothing here catches an exception around the user's own code, so its errors arrive unchanged.
"""

import numbers
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from fw2v.errors import SettingError, brief
from fw2v.progress import log
from fw2v.types import BETWEEN_TOKENS, SENTENCE_END

NAMING_TEXTS = "Give strings of text as texts=, or split each into a list of tokens."
_TOKENS_AT_ONCE = 50_000
_WHITE_SPACE = " \t\n\r\v\f"
_SPACES = re.compile(f"[{_WHITE_SPACE}]+")


class IterableCorpus(NamedTuple):
    """A corpus in a Python iterable."""

    items: Iterable[Any]
    are_texts: bool  # else lists of tokens
    repeatable: bool


def is_missing(row: object) -> bool:
    """Return whether `row` is None, or pandas's NaN or NA."""
    return row is None or (isinstance(row, float) and row != row) or type(row).__name__ == "NAType"


def _described(value: object) -> str:
    return f"the {type(value).__name__} {brief(value)}"


def _warn_of_missing(count: int, kind: str) -> None:
    if count:
        log.warning(f"Skipped {count:,} {kind}(s) that are None or NaN.")


def checked_texts(texts: Iterable[Any]) -> Iterator[str]:
    missing = 0
    for number, text in enumerate(texts):
        if isinstance(text, str):
            yield text
        elif is_missing(text):
            missing += 1
        else:
            raise SettingError(
                f"Item {number:,} of texts= is {_described(text)}, not a string. Give lists of "
                "tokens, or paths, as the first argument."
            )
    _warn_of_missing(missing, "text")


def _as_str(token: object, number: int) -> str:
    if isinstance(token, str | numbers.Integral) and not isinstance(token, bool):
        return token if isinstance(token, str) else str(token)
    raise SettingError(
        f"Sentence {number:,} holds {_described(token)}. A token is a string or a whole number."
    )


def _joined(lines: list[str], tokens: int) -> str:
    text = f"{BETWEEN_TOKENS}{SENTENCE_END}{BETWEEN_TOKENS}".join(lines)
    if lines and text.count(BETWEEN_TOKENS) != tokens + len(lines) - 2:
        raise SettingError("A token holds the character NUL, which no word may.")
    return text


def texts_in_place(items: Iterable[Any]) -> Iterator[str]:
    """Yield one text per item, whether it is a string, a list of tokens or missing."""
    for number, item in enumerate(items):
        if isinstance(item, str):
            yield item
        elif is_missing(item):
            yield ""
        elif isinstance(item, Iterable) and not isinstance(item, bytes | Mapping):
            tokens = (_as_str(token, number).strip(_WHITE_SPACE) for token in item)
            yield " ".join(_SPACES.sub("_", token) for token in tokens)
        else:
            raise SettingError(
                f"Text {number:,} is {_described(item)}, not a string or a list of tokens."
            )


def checked_sentences(sentences: Iterable[Any]) -> Iterator[str]:
    """Yield many sentences in each string, since a step per sentence would be slow."""
    lines: list[str] = []
    missing = tokens = 0
    for number, sentence in enumerate(sentences):
        if type(sentence) is not list:
            if is_missing(sentence):
                missing += 1
                continue
            if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
                raise SettingError(
                    f"Sentence {number:,} is {_described(sentence)}, not a list of tokens. "
                    + NAMING_TEXTS
                )
            sentence = sentence.tolist() if hasattr(sentence, "tolist") else list(sentence)
        try:
            line = BETWEEN_TOKENS.join(sentence)
        except TypeError:
            all_ints = set(map(type, sentence)) == {int}
            strings = map(str, sentence) if all_ints else (_as_str(x, number) for x in sentence)
            line = BETWEEN_TOKENS.join(strings)
        lines.append(line)
        tokens += len(sentence) or 1
        if tokens >= _TOKENS_AT_ONCE:
            yield _joined(lines, tokens)
            lines, tokens = [], 0
    yield _joined(lines, tokens)
    _warn_of_missing(missing, "sentence")


def check_texts(texts: object, caller: str) -> None:
    if (
        isinstance(texts, str | bytes | Mapping)
        or hasattr(texts, "columns")
        or not isinstance(texts, Iterable)
    ):
        raise SettingError(
            f"{caller} takes strings, in a list or one column, and not a {type(texts).__name__}."
        )
