"""Counting which items occur together, and keeping each item's strongest partners.

A pair enters the table only if two lines of one corpus have it. Otherwise the partners of an item
that was sold once would be the basket that it was sold in. Weights are whole numbers, so that their
sums keep nothing of the order of the lines.
"""

import itertools
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.formats.items import PAIR_UNIT, Pairs
from fw2v.items.occurrences import Occurrences
from fw2v.items.pairs import SHRINKAGE, count_factors
from fw2v.settings.models import SESSIONS
from fw2v.system.parallel import map_in_order
from fw2v.types import Doubles, Ids, Longs, Matrix

MOST_PARTNERS = 100
FEWEST_LINES = 2
LARGEST_BASKET = 1000  # A basket of more different items says little of any pair.
# Of a basket with more, only every second or third... item counts its pairs, for so many times the
# weight. The time of counting then grows with the tokens, and not with their square.
_LARGEST_UNSAMPLED = 200
SESSION_RADIUS = 15
_DISTANCE_POWER = 0.7
_BACKWARD_SHARE = 0.6  # A partner that came before the item counts for this share of one after it.

_TOKENS_AT_ONCE = 1 << 15  # A thread takes the items of about so many tokens,
_ITEMS_AT_ONCE = 1 << 13  # but no more items than this.
_MOST_RANGES = 256  # Each range needs a new tally, which is as long as the vocabulary.
_NO_PARTNER = np.iinfo(np.int32).max  # It sorts after every row.
_ROW_BITS = 31
_STRENGTH_STEPS = 1 << 14  # Strengths are compared in steps of 1 / (this * PAIR_UNIT).


class _Weights(NamedTuple):
    """What one occurrence of a pair adds."""

    in_session: Longs  # by the partner's offset, from -SESSION_RADIUS; empty for baskets
    in_basket: Longs  # by the number of different items in it
    strides: Longs  # by that number too: one item in so many counts its pairs


class _Tally(NamedTuple):
    """The pairs of one item. All but `met` are by the partner's row, and 0 for any other row."""

    met: Ids  # the partners, in the order in which they were met
    weights: Longs
    line_counts: Ids
    last_lines: Ids  # 1 + the number of the last line that had the pair


def _weights_for(lines: str) -> _Weights:
    after = PAIR_UNIT * np.arange(1, SESSION_RADIUS + 1) ** -_DISTANCE_POWER
    by_offset = np.concatenate([_BACKWARD_SHARE * after[::-1], [0], after])
    others = (np.arange(LARGEST_BASKET + 1) - 1).clip(min=1)
    strides = 1 + others // _LARGEST_UNSAMPLED
    return _Weights(
        in_session=np.rint(by_offset if lines == SESSIONS else []).astype(np.int64),
        in_basket=np.rint(strides * PAIR_UNIT / np.sqrt(others)).astype(np.int64),
        strides=strides,
    )


@helper
def _tally_pairs(part: Occurrences, item: int, weights: _Weights, tally: _Tally, met: int) -> int:
    """Add the pairs of `item` to a `tally` that has `met` partners, and return their new number."""
    is_session = len(weights.in_session) > 0
    previous_line = -1
    for at in range(part.item_starts[item], part.item_starts[item + 1]):
        place = part.places[at]
        line = part.lines[place]
        start = part.line_starts[line]
        stop = part.line_starts[line + 1] - 1
        size = part.distinct[line]
        if is_session:
            start = max(start, place - SESSION_RADIUS)
            stop = min(stop, place + SESSION_RADIUS + 1)
        elif (
            line == previous_line or size > LARGEST_BASKET or (item + size) % weights.strides[size]
        ):
            continue
        previous_line = line
        for other_place in range(start, stop):
            partner = part.ids[other_place]
            if partner == item:
                continue
            if not tally.line_counts[partner]:
                tally.met[met] = partner
                met += 1
            is_new_in_line = tally.last_lines[partner] != line + 1
            if is_new_in_line:
                tally.last_lines[partner] = line + 1
                tally.line_counts[partner] += 1
            if is_session:
                tally.weights[partner] += weights.in_session[other_place - place + SESSION_RADIUS]
            elif is_new_in_line:
                tally.weights[partner] += weights.in_basket[size]
    return met


@helper
def _choose(
    tally: _Tally, met: int, item_factor: float, partner_factors: Doubles, chosen: Ids, keys: Longs
) -> int:
    """Put the strongest partners in `chosen`, and return their number. Ties go to the lower row."""
    count = 0
    weakest = 0
    for partner in tally.met[:met]:
        if tally.line_counts[partner] < FEWEST_LINES:
            continue
        strength = tally.weights[partner] / (item_factor * partner_factors[partner] + SHRINKAGE)
        steps = np.int64(min(strength * _STRENGTH_STEPS, _NO_PARTNER))
        key = (steps << _ROW_BITS) - partner
        if count < len(chosen):
            slot = count
            count += 1
        elif key > keys[weakest]:
            slot = weakest
        else:
            continue
        chosen[slot] = partner
        keys[slot] = key
        if count == len(chosen):
            weakest = int(keys.argmin())
    return count


@kernel
def _count(
    part: Occurrences,
    earlier: Pairs,
    weights: _Weights,
    factors: tuple[Doubles, Doubles],
    first_item: int,
    tally: _Tally,
    keys: Longs,
    partners: Matrix[Ids],
    sums: Matrix[Longs],
) -> None:
    """Fill a row of `partners` and of `sums` for each item from `first_item` on."""
    item_factors, partner_factors = factors
    for number in range(len(partners)):
        item = first_item + number
        met = 0
        for at in range(earlier.starts[item], earlier.starts[item + 1]):
            partner = earlier.partners[at]
            tally.met[met] = partner
            tally.weights[partner] = earlier.weights[at]
            tally.line_counts[partner] = FEWEST_LINES
            met += 1
        met = _tally_pairs(part, item, weights, tally, met)
        count = _choose(tally, met, item_factors[item], partner_factors, partners[number], keys)
        for slot in range(count):
            sums[number, slot] = tally.weights[partners[number, slot]]
        for partner in tally.met[:met]:
            tally.weights[partner] = 0
            tally.line_counts[partner] = 0
            tally.last_lines[partner] = 0


def _ranges(part: Occurrences) -> list[tuple[int, int]]:
    """Return ranges of items that each take about as long to count, or less."""
    item_count = len(part.item_starts) - 1
    token_count = len(part.places)
    tokens_at_once = max(_TOKENS_AT_ONCE, token_count // _MOST_RANGES)
    by_tokens = np.searchsorted(part.item_starts, np.arange(0, token_count, tokens_at_once))
    edges = {*by_tokens.tolist(), *range(0, item_count, _ITEMS_AT_ONCE), item_count}
    return list(itertools.pairwise(sorted(edges)))


def with_pairs_of(
    part: Occurrences, lines: str, counts: Longs, earlier: Pairs, threads: int
) -> Pairs:
    """Return the `earlier` pairs with those of `part` added, and the weakest left out.

    :param lines: BASKETS or SESSIONS.
    :param counts: How often each item has occurred, in this corpus and in any earlier one.
    """
    weights = _weights_for(lines)
    factors = count_factors(counts)
    # The arrays of a file are read-only, for which the kernel would be compiled again.
    earlier = Pairs._make(np.require(array, requirements="W") for array in earlier)

    def count(items: tuple[int, int]) -> tuple[Longs, Ids, Longs]:
        first, stop = items
        tally = _Tally(
            met=np.empty(len(counts), np.int32),
            weights=np.zeros(len(counts), np.int64),
            line_counts=np.zeros(len(counts), np.int32),
            last_lines=np.zeros(len(counts), np.int32),
        )
        keys = np.empty(MOST_PARTNERS, np.int64)
        partners = np.full((stop - first, MOST_PARTNERS), _NO_PARTNER, np.int32)
        sums = np.empty(partners.shape, np.int64)
        _count(part, earlier, weights, factors, first, tally, keys, partners, sums)
        rows, slots = np.nonzero(partners != _NO_PARTNER)
        found = partners[rows, slots]
        order = np.argsort((rows << _ROW_BITS) + found)
        return np.bincount(rows, minlength=stop - first), found[order], sums[rows, slots][order]

    lengths, partners, sums = zip(*map_in_order(count, _ranges(part), threads), strict=True)
    return Pairs(
        starts=np.append(0, np.cumsum(np.concatenate(lengths))),
        partners=np.concatenate(partners),
        weights=np.concatenate(sums),
    )
