"""Converting rows, of a table or a Python iterable, to the bytes of a text file."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from fw2v.sources.units import in_units
from fw2v.types import BETWEEN_TOKENS

Item = TypeVar("Item")

_BATCH_CHARACTERS = 1 << 19
_MANY_ROWS = 8192  # A batch with so many rows has short ones.
_WHITE_SPACE = b" \t\n\r\v\f"
_HALF_AN_EMOJI = re.compile("[\ud83c-\ud83e][\udc00-\udfff]?")  # A text was cut short there.
_AS_TEXT = bytes.maketrans(b" \0", b"_ ")  # A space joins a token, and BETWEEN_TOKENS ends one.


class Keys:
    """What identifies each row or group that has been read: its cells of `-group-by` and `-keep`.

    :ivar cells: A tuple for each row or group, in order. Its user takes them from the left.
    :ivar types: The SQL type of each cell, which is VARCHAR unless all the files declare another.
    """

    def __init__(self) -> None:
        self.cells: deque[tuple[str | None, ...]] = deque()
        self.types: list[str] = []

    def note_types(self, types: Sequence[str]) -> None:
        """Take in the types that one more file has."""
        pairs = zip(self.types or types, types, strict=True)
        self.types = [new if new == earlier else "VARCHAR" for earlier, new in pairs]


class UnfinishedLine(str):
    """A part of a long line of tokens, which the next line goes on from."""


def batches_by_length(
    items: Iterable[Item], characters: int, length_of: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Yield the `items` in lists of about so many `characters`. The last list may be empty."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += length_of(item) + 1  # With its line end, so that empty items count too.
        if size >= characters:
            yield batch
            batch = []
            size = 0
    yield batch


def _batches(rows: Iterable[str]) -> Iterator[list[str]]:
    return batches_by_length(rows, _BATCH_CHARACTERS, length_of=len)


def _encoded(rows: Iterable[str], ending: str) -> bytes:
    """Return the `rows` in UTF-8, with `ending` after each."""
    text = ending.join([*rows, ""])
    try:
        return text.encode()
    except UnicodeEncodeError:
        # Any other lone surrogate may be an undecodable byte, so its word is left out and counted.
        return _HALF_AN_EMOJI.sub(" ", text).encode(errors="surrogatepass")


def _may_have_breaks(batch: list[str]) -> bool:
    # Among short rows, one search of them all is quicker than a search of each.
    if len(batch) < _MANY_ROWS:
        return True
    text = "".join(batch)
    return "\n" in text or "\r" in text


def as_line(text: str) -> bytes:
    """Return the line that `as_lines` gives for one text, without its end."""
    line = text.replace("\n", " ").replace("\r", " ").replace("\0", " ")
    return line.encode() if line.isascii() else _encoded([line], "\n")[:-1]


def as_lines(texts: Iterable[str]) -> Iterator[bytes]:
    """Yield exactly one line for each text, whatever breaks it holds."""
    for batch in _batches(texts):
        if _may_have_breaks(batch):
            batch = [text.replace("\n", " ").replace("\r", " ") for text in batch]
        yield _encoded(batch, "\n").replace(b"\0", b" ")


def from_texts(texts: Iterable[str], unit: str, text_rules: int) -> Iterator[bytes]:
    """Yield the text of rows, with a line end after each `unit`. No paragraph spans two rows."""
    if unit == "line":
        pieces = as_lines(texts)
    else:
        pieces = (_encoded(batch, " \n\n").replace(b"\0", b" ") for batch in _batches(texts))
    return in_units(pieces, unit, text_rules)


def _length_in_batch(line: str) -> int:
    """Return a line's length, or a whole batch's for one that has to be the last of its batch."""
    return _BATCH_CHARACTERS if isinstance(line, UnfinishedLine) else len(line)


def from_tokens(lines: Iterable[str]) -> Iterator[bytes]:
    """Yield text for tokens joined by BETWEEN_TOKENS, each stripped and with `_` for spaces."""
    for batch in batches_by_length(lines, _BATCH_CHARACTERS, length_of=_length_in_batch):
        text = _encoded(batch, "\0</s>\0")
        if batch and isinstance(batch[-1], UnfinishedLine):
            text = text.removesuffix(b"</s>\0")
        if any(space in text for space in _WHITE_SPACE):
            text = b" ".join(text.split()).replace(b" \0", b"\0").replace(b"\0 ", b"\0")
        yield text.translate(_AS_TEXT).replace(b" </s> ", b"\n")


def as_token_lines(ids: Sequence[str]) -> bytes:
    """Return a line for each of `ids`, with the token that it would be in a log."""
    if BETWEEN_TOKENS in "".join(ids):
        ids = [name.replace(BETWEEN_TOKENS, " ") for name in ids]
    lines = ["\0</s>\0".join(ids)] if ids else []  # A step for each id would be slow.
    return b"".join(from_tokens(lines)).replace(b" ", b"")
