"""Writing a spool's ids as lines of text again."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.tokens.counting import WordCounts
from fw2v.types import LINE_END, Bytes, Ids, Longs

_NEWLINE, _SPACE = b"\n "


@kernel
def _spell(ids: Ids, last: int, starts: Longs, spellings: Bytes, text: Bytes) -> int:
    """Write the words of `ids`, which follow the id `last`, into `text`, and count the bytes."""
    filled = 0
    for word in ids:
        if word == LINE_END or last != LINE_END:
            text[filled] = _NEWLINE if word == LINE_END else _SPACE
            filled += 1
        if word != LINE_END:
            for at in range(starts[word], starts[word + 1] - 1):
                text[filled] = spellings[at]
                filled += 1
        last = word
    return filled


class Speller:
    """Turns the ids of `counted` into text."""

    def __init__(self, counted: WordCounts) -> None:
        self._starts, self._spellings = counted.spellings
        self._lengths = np.append(np.diff(self._starts), 1).astype(np.int32)

    def text(self, ids: Ids, last: int = LINE_END) -> Bytes:
        """Return the words of `ids`, which follow the id `last`."""
        text = np.empty(self._lengths[ids].sum(), np.uint8)
        return text[: _spell(ids, last, self._starts, self._spellings, text)]


def write_lines(stream: BinaryIO, pieces: Iterable[Ids], counted: WordCounts) -> None:
    speller, last = Speller(counted), LINE_END
    for ids in pieces:
        stream.write(speller.text(ids, last).data)
        last = int(ids[-1])
