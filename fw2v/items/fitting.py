"""Fitting what a `Recommender` counts in its corpus, besides the vectors that are trained."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import kernel
from fw2v.formats.items import Items, Pairs, RepeatBins, Repeats
from fw2v.items.occurrences import Occurrences, parts_of
from fw2v.items.pair_counting import with_pairs_of
from fw2v.settings.models import SESSIONS
from fw2v.tokens.spool import Spool
from fw2v.types import Doubles, Longs, Matrix


class _Waits(NamedTuple):
    """The fields of `Repeats`, each by the bin of times and the length of the wait."""

    possible: Matrix[Doubles]
    observed: Matrix[Doubles]
    by_chance: Matrix[Doubles]


@kernel
def _count_waits(
    part: Occurrences, popularity: Doubles, bin_by_times: Longs, waits: _Waits
) -> None:
    """Count each wait for an item to recur, which ends when it does or when its session ends.

    :param bin_by_times: The row of `waits` for an item that was seen 1, 2, 3... times.
    :param waits: Each of its arrays has a column for each length of a wait, from 0. The last is
        for all the longer ones too.
    """
    longest = waits.possible.shape[1] - 1
    for item in range(len(popularity)):
        stop = part.item_starts[item + 1]
        times_before = 0
        for at in range(part.item_starts[item], stop):
            place = part.places[at]
            line_end = part.line_starts[part.lines[place] + 1] - 1
            recurs = at + 1 < stop and part.places[at + 1] < line_end
            steps = (part.places[at + 1] if recurs else line_end - 1) - place
            row = bin_by_times[min(times_before, len(bin_by_times) - 1)]
            waits.possible[row, min(steps, longest)] += 1
            waits.by_chance[row, min(steps, longest)] += popularity[item]
            if recurs and steps <= longest:
                waits.observed[row, steps] += 1
            times_before = times_before + 1 if recurs else 0


def _with_repeats_of(
    part: Occurrences, counts: Longs, bins: RepeatBins, earlier: Repeats
) -> Repeats:
    """Return the `earlier` repeats, with those of the sessions in `part` added.

    :param counts: How often each item has occurred, which gives the repeats expected by chance.
    """
    waits = _Waits(*np.zeros((3, len(bins.times), bins.horizon + 1)))
    bin_by_times = bins.of_times(np.arange(1, bins.times[-1] + 1))
    _count_waits(part, counts / counts.sum(dtype=float), bin_by_times, waits)

    def at_each_step(by_length: Doubles) -> Doubles:
        """A wait was a chance to recur at each of its steps."""
        return np.cumsum(by_length[:, ::-1], axis=1)[:, ::-1]

    def binned(by_step: Doubles) -> Doubles:
        return np.add.reduceat(by_step, bins.steps, axis=1).ravel()

    return Repeats(
        possible=earlier.possible + binned(at_each_step(waits.possible)),
        observed=earlier.observed + binned(waits.observed),
        by_chance=earlier.by_chance + binned(at_each_step(waits.by_chance)),
    )


def uncounted_items(lines: str, spool: Spool, words: int) -> Items:
    """Return the record of a recommender of so many `words`, before anything has been counted."""
    return Items(lines, mean_length=spool.tokens / spool.lines, pairs=Pairs.none(words))


def fit_items(
    lines: str, spool: Spool, counts: Longs, earlier: Items | None, threads: int
) -> Items:
    """Return the record of a recommender for the baskets or sessions in `spool`.

    :param lines: BASKETS or SESSIONS.
    :param counts: How often each item has occurred, in this corpus and in any earlier one.
    :param earlier: The record of the model that is being updated, if that is a recommender. One
        without pairs gets none, as those of a single day would stand for all of its past.
    """
    items = (earlier or uncounted_items(lines, spool, len(counts))).resized(len(counts))
    pairs = items.pairs
    repeats = items.repeats
    bins = items.repeat_bins
    if lines == SESSIONS and not repeats:
        repeats = Repeats(*np.zeros((3, bins.size)))
    for part in parts_of(spool, len(counts)):
        if pairs:
            pairs = with_pairs_of(part, lines, counts, earlier=pairs, threads=threads)
        if repeats and lines == SESSIONS:
            repeats = _with_repeats_of(part, counts, bins, earlier=repeats)
    return replace(items, lines=lines, repeats=repeats, pairs=pairs)
