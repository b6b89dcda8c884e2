"""Training with subwords: a thread's private word vectors for one segment of the text.

A word's vector is the mean of several shared rows. It is composed once for the segment, and the
usual kernel trains that one row. Its whole change then goes to each of its rows, as in fastText.

Words that share rows, and threads that share words, may each have corrected the same error. So a
word's change is scaled down if its rows have meanwhile moved the same way.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.addresses import address, addresses_at, prefetch, prefetch_far
from fw2v.compute.bits import trailing_zeros
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import add_rows, lane_sum
from fw2v.compute.tiles import add_to, load, store, zeros
from fw2v.sgd.update import add_scaled, clear
from fw2v.sgd.windows import Windows, span
from fw2v.types import Doubles, Floats, Ids, Longs

_ROWS_AT_ONCE = 4  # read side by side
_PREFETCH_ROWS = 48
_DAMPING = 3  # less overshoots in long segments, and more changes little


class SubwordRows(NamedTuple):
    """The shared rows that make up each word's vector.

    Word w is the mean of the n-gram rows `rows[starts[w] : starts[w + 1]]`, and of its word row if
    the model has those.
    """

    word_rows: Floats
    has_word_rows: bool
    ngrams: Floats
    rows: Ids
    starts: Longs
    spread_factors: Floats  # by word: the scale of a change that moves its mean by all of it
    multipliers: Floats  # learning-rate multipliers of the n-gram rows; empty if all are 1
    segment_length: int  # the approximate length of a segment, in centres
    # Words are composed in alphabetical order, so that they find shared rows still in the cache.
    order: Ids
    ranks: Ids  # of each word in that order


class WorkingSet(NamedTuple):
    """The composed vectors of the words in one segment, with a slot for each word."""

    present: Longs  # a bit for each word, by its rank
    slots: Ids  # by word
    # By slot:
    words: Ids
    pairs: Longs  # the number of pairs that the word is in
    multipliers: Doubles  # learning-rate multipliers
    live: Floats  # the vectors in training
    before: Floats  # the same vectors as they were composed
    scales: Doubles  # the fraction of the word's change that each of its rows gets
    starts: Longs  # of each slot's `addresses`
    addresses: Longs  # of the shared rows, with the word row last

    @classmethod
    def allocate(cls, parts: SubwordRows, tokens: int) -> "WorkingSet":
        """Allocate for segments that span at most so many `tokens`."""
        words, size = parts.word_rows.shape
        capacity = min(tokens, words)
        max_rows = capacity + int(np.partition(np.diff(parts.starts), -capacity)[-capacity:].sum())
        return cls(
            np.zeros(words // 64 + 1, np.int64),
            np.zeros(words, np.int32),
            np.zeros(capacity, np.int32),
            np.zeros(capacity, np.int64),
            np.ones(capacity),
            aligned_zeros(capacity, size),
            aligned_zeros(capacity, size),
            np.zeros(capacity),
            np.zeros(capacity + 1, np.int64),
            np.zeros(max_rows + _PREFETCH_ROWS + _ROWS_AT_ONCE, np.int64),
        )


@helper
def _compose(space: WorkingSet, slot: int, mean: int, width: int) -> None:
    """Write the mean of a slot's shared rows to the address `mean`."""
    at, stop = space.starts[slot], space.starts[slot + 1]
    scale = np.float32(1 / (stop - at))
    clear(mean, width)
    while at + _ROWS_AT_ONCE <= stop:
        rows = addresses_at(address(space.addresses, at), _ROWS_AT_ONCE)
        upcoming = addresses_at(address(space.addresses, at + _PREFETCH_ROWS), _ROWS_AT_ONCE)
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(upcoming, column)
            add_to(mean, column, add_rows(load(rows, column, LANES)) * scale)
        at += _ROWS_AT_ONCE
    for k in range(at, stop):
        row, next_row = space.addresses[k], space.addresses[k + _PREFETCH_ROWS]
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(next_row, column)
            add_to(mean, column, load(row, column, LANES) * scale)


@helper
def _spread(space: WorkingSet, slot: int, change: int, scale: float, width: int) -> None:
    """Add `change` times `scale` to each of a slot's shared rows."""
    at, stop = space.starts[slot], space.starts[slot + 1]
    while at + _ROWS_AT_ONCE <= stop:
        rows = addresses_at(address(space.addresses, at), _ROWS_AT_ONCE)
        for column in range(0, width, LANES):
            add_to(rows, column, zeros(_ROWS_AT_ONCE, LANES) + load(change, column, LANES) * scale)
        at += _ROWS_AT_ONCE
    for k in range(at, stop):
        add_scaled(space.addresses[k], change, scale, width)


@kernel
def spread_by_owner(
    parts: SubwordRows, space: WorkingSet, slot: int, owner: int, owners: int, width: int
) -> None:
    """Add a slot's change to those of its rows whose number is `owner` modulo `owners`.

    `owners` is a power of two. An n-gram row whose rate multiplier is below the word's gets less of
    the change, and the word row makes up for it.
    """
    word, change, withheld = space.words[slot], address(space.live, slot), 0.0
    if space.scales[slot] == 0:
        return
    for row in parts.rows[parts.starts[word] : parts.starts[word + 1]]:
        fraction = 1.0
        if len(parts.multipliers):
            fraction = min(parts.multipliers[row] / space.multipliers[slot], 1.0)
        if row & (owners - 1) == owner:
            add_scaled(address(parts.ngrams, row), change, space.scales[slot] * fraction, width)
        withheld += 1 - fraction
    if parts.has_word_rows and word & (owners - 1) == owner:
        scale = space.scales[slot] * (1 + withheld)
        add_scaled(address(parts.word_rows, word), change, scale, width)


@kernel
def list_words(
    parts: SubwordRows,
    space: WorkingSet,
    windows: Windows,
    start: int,
    stop: int,
    multipliers: Doubles,
) -> int:
    """Assign a slot to each word in the windows of centres `start` to `stop`, and count them."""
    (first, end), count = span(windows, start, stop), 0
    for position in range(first, end):
        rank = parts.ranks[windows.words[position]]
        space.present[rank >> 6] |= 1 << (rank & 63)
    for chunk in range(len(space.present)):
        while space.present[chunk]:
            word = parts.order[64 * chunk + trailing_zeros(space.present[chunk])]
            space.present[chunk] &= space.present[chunk] - 1
            space.slots[word], space.words[count], space.pairs[count] = count, word, 0
            space.multipliers[count] = multipliers[word] if word < len(multipliers) else 1
            prefetch(address(parts.rows, parts.starts[word]), 0)
            count += 1
    for position in range(first, end):
        word = windows.words[position]
        windows.inputs[position] = space.slots[word]
        space.pairs[space.slots[word]] += windows.lasts[position] - windows.firsts[position]
    for slot in range(count):
        word, listed = space.words[slot], space.starts[slot]
        for at in range(parts.starts[word], parts.starts[word + 1]):
            space.addresses[listed] = address(parts.ngrams, parts.rows[at])
            listed += 1
        space.addresses[listed] = address(parts.word_rows, word)
        space.starts[slot + 1] = listed + parts.has_word_rows
    return count


@kernel
def gather_words(space: WorkingSet, first: int, stop: int, width: int) -> None:
    """Compose the vectors of slots `first` to `stop`, and keep a copy of each in `before`."""
    for slot in range(first, stop):
        live, before = address(space.live, slot), address(space.before, slot)
        _compose(space, slot, live, width)
        for column in range(0, width, LANES):
            store(before, column, load(live, column, LANES))


@kernel
def weigh_change(
    parts: SubwordRows, space: WorkingSet, slot: int, rate: float, now: int, width: int
) -> None:
    """Replace a slot's live row with its change, and set the scale at which to spread that.

    `now` is the address of a scratch row.
    """
    live, before = address(space.live, slot), address(space.before, slot)
    _compose(space, slot, now, width)
    squares = along = zeros(1, LANES)
    for column in range(0, width, LANES):
        old = load(before, column, LANES)
        change = load(live, column, LANES) - old
        store(live, column, change)
        squares += change * change
        along += change * (load(now, column, LANES) - old)
    space.scales[slot] = 0
    if lane_sum(squares) != 0:
        # The fraction of an error that this word's steps would have corrected, had they seen it.
        corrected = min(1.0, _DAMPING * rate * space.pairs[slot])
        redundant = min(max(corrected * lane_sum(along) / lane_sum(squares), 0.0), 1.0)
        space.scales[slot] = (1 - redundant) * parts.spread_factors[space.words[slot]]


@kernel
def scatter_words(
    parts: SubwordRows, space: WorkingSet, count: int, rate: float, spare: int, width: int
) -> None:
    """Add the changes of the first `count` slots to their shared rows."""
    for slot in range(count):
        weigh_change(parts, space, slot, rate, spare, width)
        if len(parts.multipliers):
            spread_by_owner(parts, space, slot, 0, 1, width)
        elif space.scales[slot]:
            _spread(space, slot, address(space.live, slot), space.scales[slot], width)
