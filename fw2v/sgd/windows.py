"""Subsampling a block of word ids, and drawing the window of each word that is kept."""

from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import CERTAIN, random_halves
from fw2v.types import LINE_END, Ids, Longs, Thresholds
from fw2v.weights import keep_probabilities


def keep_thresholds(counts: Longs, sample: float) -> Thresholds:
    """Return each word's probability of being kept, as a 32-bit fraction."""
    thresholds: Thresholds = (keep_probabilities(counts, sample) * CERTAIN).astype(np.uint32)
    return thresholds


class Windows(NamedTuple):
    """The words that subsampling keeps, and the first and last position of each one's window."""

    words: Ids
    firsts: Ids
    lasts: Ids
    inputs: Ids  # the row of each word's input vector

    @classmethod
    def allocate(cls, tokens: int, separate_inputs: bool = False) -> "Windows":
        """Allocate for so many `tokens`. `inputs` aliases `words` unless `separate_inputs`."""
        words, firsts, lasts, inputs = np.zeros((4, tokens + 1), np.int32)
        return cls(words, firsts, lasts, inputs if separate_inputs else words)


@helper
def span(windows: Windows, start: int, stop: int) -> tuple[int, int]:
    """Return the range of positions that the windows of centres `start` to `stop` cover."""
    first, last = start, stop - 1
    for centre in range(start, stop):
        first = min(first, windows.firsts[np.uint64(centre)])
        last = max(last, windows.lasts[np.uint64(centre)])
    return first, last + 1


@kernel
def shuffle_within_lines(ids: Ids, key: int) -> None:
    """Put the words of each line in a random order, so that a window is a sample of its basket."""
    line_start = 0
    for at in range(len(ids)):
        if ids[at] == LINE_END:
            line_start = at + 1
        else:
            other = line_start + (random_halves(key, at)[0] * (at - line_start + 1) >> 32)
            ids[at], ids[other] = ids[other], ids[at]


@kernel
def draw_windows(
    ids: Ids,
    block_start: int,
    block_stop: int,
    offset: int,
    keep: Thresholds,
    window: int,
    shrink: bool,
    key: int,
    windows: Windows,
) -> tuple[int, int]:
    """Subsample `ids`, which start at `offset` in the corpus, and draw each kept word's radius.

    Return the range of positions that came from `ids[block_start:block_stop]`. These are the
    centres; the rest serve only as context. A word left alone on its line is dropped, so no window
    is empty.
    """
    words, firsts, lasts, _ = windows
    kept = line_start = first_centre = centre_stop = 0
    begin, end = block_start, block_stop
    while begin > 0 and ids[begin - 1] != LINE_END:
        begin -= 1
    while end < len(ids) and ids[end] != LINE_END:
        end += 1
    for index in range(begin, end + 1):
        word = ids[index] if index < end else LINE_END
        if word != LINE_END:
            keep_draw, radius_draw = random_halves(key, offset + index)
            words[kept] = word
            lasts[kept] = 1 + (radius_draw * window >> 32) if shrink else window
            kept += keep_draw <= keep[word]
        else:
            if kept == line_start + 1:
                kept = line_start
                first_centre, centre_stop = min(first_centre, kept), min(centre_stop, kept)
            for position in range(line_start, kept):
                radius = lasts[position]
                firsts[position] = max(position - radius, line_start)
                lasts[position] = min(position + radius, kept - 1)
            line_start = kept
        if index < block_start:
            first_centre = kept
        if index < block_stop:
            centre_stop = kept
    return first_centre, centre_stop
