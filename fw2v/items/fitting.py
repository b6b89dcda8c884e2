"""Fitting what a `Recommender` counts in its corpus, besides the vectors that are trained."""

import numpy as np

from fw2v.formats.items import Items, Repeats
from fw2v.settings.models import SESSIONS
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Longs

STEPS = 20  # Repeats are counted up to so many steps after an item.
_PIECE = 1 << 16  # So many ids are read at once.


def count_repeats(spool: Spool, counts: Longs, earlier: Repeats | None = None) -> Repeats:
    """Count how often the items of a session recur, by the steps since they were last seen.

    :param counts: How often each item has occurred, which gives the repeats expected by chance.
    :param earlier: The repeats of a model that is being updated, to which these are added.
    """
    possible, observed, by_chance = np.zeros((3, STEPS)) if earlier is None else np.array(earlier)
    popularity = counts / counts.sum()
    for start in range(0, spool.length, _PIECE):
        length = min(_PIECE, spool.length - start)
        # The piece goes on for STEPS more ids, which past the end of the corpus are line ends.
        piece = spool.read(start, min(start + length + STEPS, spool.length))
        piece = np.append(piece, np.full(STEPS, LINE_END, piece.dtype))
        ids = piece[:length]
        chances = popularity[ids]
        is_awaited = ids != LINE_END  # An item is awaited until it recurs or its session ends.
        for step in range(STEPS):
            later_ids = piece[step + 1 : step + 1 + length]
            is_awaited &= later_ids != LINE_END
            recurs = is_awaited & (later_ids == ids)
            possible[step] += is_awaited.sum()
            observed[step] += recurs.sum()
            by_chance[step] += chances.sum(where=is_awaited)
            is_awaited &= ~recurs
    return Repeats(possible=possible, observed=observed, by_chance=by_chance)


def fit_items(lines: str, spool: Spool, counts: Longs, earlier: Items | None) -> Items:
    """Return the record of a recommender for the baskets or sessions in `spool`.

    :param lines: BASKETS or SESSIONS.
    :param counts: How often each item has occurred, in this corpus and in any earlier one.
    :param earlier: The record of the model that is being updated, if that is a recommender.
    """
    mean_length = earlier.mean_length if earlier else spool.tokens / spool.lines
    repeats = earlier.repeats if earlier else None
    if lines == SESSIONS:
        repeats = count_repeats(spool, counts, repeats)
    return Items(lines, mean_length, repeats)
