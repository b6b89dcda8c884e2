"""A thread's private rows for a stretch of text: gathered, trained on, and scattered back.

A word's vector is the mean of several shared rows. It is composed once for the stretch, and the
usual kernel trains that one row. Its whole change then goes to each of its rows, as in fastText.

Words that share rows, and threads that share words, may each have corrected the same error. So a
word gives less of its change if its rows have meanwhile moved the same way.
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

_GROUP = 4  # rows that are read side by side
_AHEAD = 48  # rows
_CAUTION = 3  # less overshoots in long stretches, and more changes little


class Parts(NamedTuple):
    """Word w is made of the n-grams' `rows[starts[w] : starts[w + 1]]`, and its own row."""

    own: Floats
    has_own: bool
    ngrams: Floats
    rows: Ids
    starts: Longs
    spreads: Floats  # by word: the share of its change that moves its mean by all of it
    shares: Floats  # by n-gram row: of its steps; empty if all take them whole
    stretch: int  # centres, about
    # Words are taken in the order of their spelling, as they then find rows still in the cache.
    order: Ids
    places: Ids  # of each word in that order


class WorkingSet(NamedTuple):
    present: Longs  # a bit for each place in the order of words
    slots: Ids  # by word
    # By slot:
    words: Ids
    pairs: Longs  # that the word is in
    shares: Doubles  # of its steps
    live: Floats
    before: Floats
    gives: Doubles  # the share of its change that each of its rows gets
    starts: Longs  # of each slot's `addresses`
    addresses: Longs  # of the shared rows, with a word's own row last

    @classmethod
    def allocate(cls, parts: Parts, tokens: int) -> "WorkingSet":
        """For stretches that span at most so many `tokens`."""
        words, size = parts.own.shape
        room = min(tokens, words)
        most_rows = room + int(np.partition(np.diff(parts.starts), -room)[-room:].sum())
        return cls(
            np.zeros(words // 64 + 1, np.int64),
            np.zeros(words, np.int32),
            np.zeros(room, np.int32),
            np.zeros(room, np.int64),
            np.ones(room),
            aligned_zeros(room, size),
            aligned_zeros(room, size),
            np.zeros(room),
            np.zeros(room + 1, np.int64),
            np.zeros(most_rows + _AHEAD + _GROUP, np.int64),
        )


@helper
def _compose(space: WorkingSet, slot: int, mean: int, width: int) -> None:
    at, stop = space.starts[slot], space.starts[slot + 1]
    share = np.float32(1 / (stop - at))
    clear(mean, width)
    while at + _GROUP <= stop:
        group = addresses_at(address(space.addresses, at), _GROUP)
        coming = addresses_at(address(space.addresses, at + _AHEAD), _GROUP)
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(coming, column)
            add_to(mean, column, add_rows(load(group, column, LANES)) * share)
        at += _GROUP
    for k in range(at, stop):
        row, next_row = space.addresses[k], space.addresses[k + _AHEAD]
        for column in range(0, width, LANES):
            if column % CACHE_LINE == 0:
                prefetch_far(next_row, column)
            add_to(mean, column, load(row, column, LANES) * share)


@helper
def _spread(space: WorkingSet, slot: int, change: int, share: float, width: int) -> None:
    at, stop = space.starts[slot], space.starts[slot + 1]
    while at + _GROUP <= stop:
        group = addresses_at(address(space.addresses, at), _GROUP)
        for column in range(0, width, LANES):
            add_to(group, column, zeros(_GROUP, LANES) + load(change, column, LANES) * share)
        at += _GROUP
    for k in range(at, stop):
        add_scaled(space.addresses[k], change, share, width)


@kernel
def spread_by_owner(
    parts: Parts, space: WorkingSet, slot: int, owner: int, owners: int, width: int
) -> None:
    """To the rows that are `owner` modulo `owners`, which is a power of two.

    A row of a word that is held back takes less, and the own row makes up for it.
    """
    word, change, withheld = space.words[slot], address(space.live, slot), 0.0
    if space.gives[slot] == 0:
        return
    for row in parts.rows[parts.starts[word] : parts.starts[word + 1]]:
        taken = min(parts.shares[row] / space.shares[slot], 1.0) if len(parts.shares) else 1.0
        if row & (owners - 1) == owner:
            add_scaled(address(parts.ngrams, row), change, space.gives[slot] * taken, width)
        withheld += 1 - taken
    if parts.has_own and word & (owners - 1) == owner:
        add_scaled(address(parts.own, word), change, space.gives[slot] * (1 + withheld), width)


@kernel
def list_words(
    parts: Parts, space: WorkingSet, windows: Windows, start: int, stop: int, shares: Doubles
) -> int:
    """Give a slot to each word in the windows of some centres, and count them."""
    (first, end), count = span(windows, start, stop), 0
    for position in range(first, end):
        place = parts.places[windows.words[position]]
        space.present[place >> 6] |= 1 << (place & 63)
    for group in range(len(space.present)):
        while space.present[group]:
            word = parts.order[64 * group + trailing_zeros(space.present[group])]
            space.present[group] &= space.present[group] - 1
            space.slots[word], space.words[count], space.pairs[count] = count, word, 0
            space.shares[count] = shares[word] if word < len(shares) else 1
            prefetch(address(parts.rows, parts.starts[word]), 0, False)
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
        space.addresses[listed] = address(parts.own, word)
        space.starts[slot + 1] = listed + parts.has_own
    return count


@kernel
def gather_words(space: WorkingSet, first: int, stop: int, width: int) -> None:
    for slot in range(first, stop):
        live, before = address(space.live, slot), address(space.before, slot)
        _compose(space, slot, live, width)
        for column in range(0, width, LANES):
            store(before, column, load(live, column, LANES))


@kernel
def weigh_change(
    parts: Parts, space: WorkingSet, slot: int, rate: float, now: int, width: int
) -> None:
    """Turn a live row into its change, and find how much of that it gives. `now` is a spare row."""
    live, before = address(space.live, slot), address(space.before, slot)
    _compose(space, slot, now, width)
    squares = along = zeros(1, LANES)
    for column in range(0, width, LANES):
        old = load(before, column, LANES)
        mine = load(live, column, LANES) - old
        store(live, column, mine)
        squares += mine * mine
        along += mine * (load(now, column, LANES) - old)
    space.gives[slot] = 0
    if lane_sum(squares) != 0:
        # How much of an error the word's own steps would have undone, had they met it.
        settled = min(1.0, _CAUTION * rate * space.pairs[slot])
        done = min(max(settled * lane_sum(along) / lane_sum(squares), 0.0), 1.0)
        space.gives[slot] = (1 - done) * parts.spreads[space.words[slot]]


@kernel
def scatter_words(
    parts: Parts, space: WorkingSet, count: int, rate: float, spare: int, width: int
) -> None:
    for slot in range(count):
        weigh_change(parts, space, slot, rate, spare, width)
        if len(parts.shares):
            spread_by_owner(parts, space, slot, 0, 1, width)
        elif space.gives[slot]:
            _spread(space, slot, address(space.live, slot), space.gives[slot], width)
