"""Writing a spool's ids as lines of text again."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.tokens.counting import WordCounts
from fw2v.types import LINE_END, Bytes, Ids, Longs

_NEWLINE = ord("\n")
_SPACE = ord(" ")


@kernel
def _spell(ids: Ids, previous: int, starts: Longs, spellings: Bytes, text: Bytes) -> int:
    """Write the words of `ids`, which follow the id `previous`, to `text`, and count the bytes."""
    filled = 0
    for word in ids:
        if word == LINE_END or previous != LINE_END:
            text[filled] = _NEWLINE if word == LINE_END else _SPACE
            filled += 1
        if word != LINE_END:
            for at in range(starts[word], starts[word + 1] - 1):
                text[filled] = spellings[at]
                filled += 1
        previous = word
    return filled


class Speller:
    """Turns the ids of `counted` into text."""

    def __init__(self, counted: WordCounts) -> None:
        self._starts, self._spellings = counted.spellings
        # Each length includes a separator. The extra last one is found by LINE_END, which is -1.
        self._lengths = np.append(np.diff(self._starts), 1).astype(np.int32)

    def text(self, ids: Ids, last: int = LINE_END) -> Bytes:
        """Return the words of `ids`, with spaces between them and a newline for each LINE_END.

        :param last: The id before these, which decides whether the text starts with a space.
        """
        text = np.empty(self._lengths[ids].sum(), np.uint8)
        length = _spell(
            ids, previous=last, starts=self._starts, spellings=self._spellings, text=text
        )
        return text[:length]


def write_lines(stream: BinaryIO, pieces: Iterable[Ids], counted: WordCounts) -> None:
    """Write consecutive `pieces` of a spool as text, with the spellings in `counted`."""
    speller = Speller(counted)
    last = LINE_END
    for ids in pieces:
        stream.write(speller.text(ids, last).data)
        last = int(ids[-1])
