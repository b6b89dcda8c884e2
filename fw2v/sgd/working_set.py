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
from fw2v.compute.jit import helper, subroutine
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.reductions import add_rows, lane_sum
from fw2v.compute.tiles import add_to, load, store, zeros
from fw2v.sgd.update import add_scaled, clear
from fw2v.sgd.windows import Windows, span
from fw2v.types import Doubles, Floats, Ids, Longs, Matrix

_ROWS_AT_ONCE = 4  # read side by side
_PREFETCH_ROWS = 48  # how far ahead of the row in use another is fetched
_DAMPING = 3  # Less overshoots in long segments, and more changes little.


class SubwordRows(NamedTuple):
    """The shared rows that make up each word's vector.

    Word w is the mean of the n-gram rows `rows[starts[w] : starts[w + 1]]`, and of its word row if
    the model has those.
    """

    word_rows: Matrix[Floats]
    has_word_rows: bool
    ngrams: Matrix[Floats]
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
    live: Matrix[Floats]  # the vectors in training
    before: Matrix[Floats]  # the same vectors as they were composed
    scales: Doubles  # the fraction of the word's change that each of its rows gets
    starts: Longs  # of each slot's `addresses`
    addresses: Longs  # of the shared rows, with the word row last

    @classmethod
    def allocate(cls, parts: SubwordRows, tokens: int) -> "WorkingSet":
        """Allocate for segments that span at most so many `tokens`."""
        words, size = parts.word_rows.shape
        capacity = min(tokens, words)
        most_ngrams = np.partition(np.diff(parts.starts), -capacity)[-capacity:]
        max_rows = capacity + int(most_ngrams.sum())
        return cls(
            present=np.zeros(words // 64 + 1, np.int64),
            slots=np.zeros(words, np.int32),
            words=np.zeros(capacity, np.int32),
            pairs=np.zeros(capacity, np.int64),
            multipliers=np.ones(capacity),
            live=aligned_zeros(capacity, size),
            before=aligned_zeros(capacity, size),
            scales=np.zeros(capacity),
            starts=np.zeros(capacity + 1, np.int64),
            # Prefetching reads addresses past the last one.
            addresses=np.zeros(max_rows + _PREFETCH_ROWS + _ROWS_AT_ONCE, np.int64),
        )


@helper
def _compose(space: WorkingSet, slot: int, mean: int, width: int) -> None:
    """Write the mean of a slot's shared rows to the address `mean`."""
    index = space.starts[slot]
    stop = space.starts[slot + 1]
    scale = np.float32(1 / (stop - index))
    clear(mean, width)
    while index + _ROWS_AT_ONCE <= stop:
        rows = addresses_at(address(space.addresses, index), _ROWS_AT_ONCE)
        upcoming = addresses_at(address(space.addresses, index + _PREFETCH_ROWS), _ROWS_AT_ONCE)
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(upcoming, column)
            add_to(mean, column, add_rows(load(rows, column, LANES)) * scale)
        index += _ROWS_AT_ONCE
    for k in range(index, stop):
        row = space.addresses[k]
        upcoming_row = space.addresses[k + _PREFETCH_ROWS]
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(upcoming_row, column)
            add_to(mean, column, load(row, column, LANES) * scale)


@helper
def _spread(space: WorkingSet, slot: int, change: int, scale: float, width: int) -> None:
    """Add `change` times `scale` to each of a slot's shared rows."""
    index = space.starts[slot]
    stop = space.starts[slot + 1]
    while index + _ROWS_AT_ONCE <= stop:
        rows = addresses_at(address(space.addresses, index), _ROWS_AT_ONCE)
        for column in range(0, width, LANES):
            # Adding to zeros repeats the change for each of the rows.
            add_to(rows, column, zeros(_ROWS_AT_ONCE, LANES) + load(change, column, LANES) * scale)
        index += _ROWS_AT_ONCE
    for k in range(index, stop):
        add_scaled(space.addresses[k], change, scale, width)


@subroutine
def spread_by_owner(
    parts: SubwordRows, space: WorkingSet, slot: int, owner: int, owners: int, width: int
) -> None:
    """Add a slot's change to those of its rows whose number is `owner` modulo `owners`.

    `owners` is a power of two. An n-gram row whose rate multiplier is below the word's gets less of
    the change, and the word row makes up for it.
    """
    word = space.words[slot]
    change = address(space.live, slot)
    withheld = 0.0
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


@helper
def _assign_slots(parts: SubwordRows, space: WorkingSet, multipliers: Doubles) -> int:
    """Give a slot to each word in `present` in order of rank, clear its bit, and count them."""
    count = 0
    for chunk in range(len(space.present)):
        while space.present[chunk]:
            word = parts.order[64 * chunk + trailing_zeros(space.present[chunk])]
            space.present[chunk] &= space.present[chunk] - 1  # This clears the lowest bit.
            space.slots[word] = count
            space.words[count] = word
            space.pairs[count] = 0
            space.multipliers[count] = multipliers[word] if word < len(multipliers) else 1
            prefetch(address(parts.rows, parts.starts[word]), 0)
            count += 1
    return count


@subroutine
def list_words(
    parts: SubwordRows,
    space: WorkingSet,
    windows: Windows,
    start: int,
    stop: int,
    multipliers: Doubles,
) -> int:
    """Assign a slot to each word in the windows of centres `start` to `stop`, and count them.

    :param windows: Its `inputs` receive the slot of the word at each position.
    :param multipliers: The learning-rate multipliers of the first words.
    """
    first, end = span(windows, start, stop)
    for position in range(first, end):
        rank = parts.ranks[windows.words[position]]
        space.present[rank >> 6] |= 1 << (rank & 63)  # Each chunk holds 64 bits.
    count = _assign_slots(parts, space, multipliers)
    for position in range(first, end):
        word = windows.words[position]
        windows.inputs[position] = space.slots[word]
        space.pairs[space.slots[word]] += windows.lasts[position] - windows.firsts[position]
    for slot in range(count):
        word = space.words[slot]
        listed = space.starts[slot]
        for index in range(parts.starts[word], parts.starts[word + 1]):
            space.addresses[listed] = address(parts.ngrams, parts.rows[index])
            listed += 1
        # In a model without word rows, the next slot overwrites this address.
        space.addresses[listed] = address(parts.word_rows, word)
        space.starts[slot + 1] = listed + parts.has_word_rows
    return count


@subroutine
def gather_words(space: WorkingSet, first: int, stop: int, width: int) -> None:
    """Compose the vectors of slots `first` to `stop`, and keep a copy of each in `before`."""
    for slot in range(first, stop):
        live = address(space.live, slot)
        before = address(space.before, slot)
        _compose(space, slot, live, width)
        for column in range(0, width, LANES):
            store(before, column, load(live, column, LANES))


@subroutine
def weigh_change(
    parts: SubwordRows, space: WorkingSet, slot: int, rate: float, now: int, width: int
) -> None:
    """Replace a slot's live row with its change, and set the scale at which to spread that.

    :param rate: The learning rate at which the word was trained.
    :param now: The address of a scratch row, for the mean of the shared rows as they are now.
    """
    live = address(space.live, slot)
    before = address(space.before, slot)
    _compose(space, slot, now, width)
    squares = zeros(1, LANES)
    overlap = zeros(1, LANES)  # the dot product of this change with the move that the others made
    for column in range(0, width, LANES):
        old = load(before, column, LANES)
        change = load(live, column, LANES) - old
        store(live, column, change)
        squares += change * change
        overlap += change * (load(now, column, LANES) - old)
    space.scales[slot] = 0
    if lane_sum(squares) != 0:
        # The fraction of an error that this word's steps would have corrected, had they seen it.
        corrected = min(1.0, _DAMPING * rate * space.pairs[slot])
        redundant = min(max(corrected * lane_sum(overlap) / lane_sum(squares), 0.0), 1.0)
        space.scales[slot] = (1 - redundant) * parts.spread_factors[space.words[slot]]


@subroutine
def scatter_words(
    parts: SubwordRows, space: WorkingSet, count: int, rate: float, spare: int, width: int
) -> None:
    """Add the changes of the first `count` slots to their shared rows.

    :param rate: The learning rate at which the words were trained.
    :param spare: The address of a scratch row.
    """
    for slot in range(count):
        weigh_change(parts, space, slot, rate, now=spare, width=width)
        if len(parts.multipliers):
            spread_by_owner(parts, space, slot, owner=0, owners=1, width=width)
        elif space.scales[slot]:
            _spread(space, slot, address(space.live, slot), space.scales[slot], width)
