"""Splitting a corpus into documents, which are treated as independent."""

from itertools import pairwise

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.text.spool import Spool
from fw2v.types import LINE_END

Span = tuple[int, int]  # of a spool

_MAX_DOCS = 300  # more would only be shorter, and so less independent
_WANTED, _MIN_DOCS = 20, 10  # in each corpus
_LONG, _DOUBTFUL, _SHORTEST = 10_000, 2_500, 250  # tokens; most articles are under _LONG


def _line_end_after(spool: Spool, at: int, limit: int) -> int:
    """Return the position after the next line end, or `at` if none is within `limit`."""
    stop = at
    for ids in spool.pieces(at, at + limit):
        if len(ends := np.flatnonzero(ids == LINE_END)):
            return stop + int(ends[0]) + 1
        stop += len(ids)
    return at


def documents_of(
    spool: Spool, parts: list[int], name: str, block: str | None = None
) -> tuple[list[Span], str]:
    """Return a corpus's documents and what they are, given the bounds of its files in `parts`.

    Short files are joined. A corpus of only a few files is split at line ends. If the parts are
    the values of a `block` column, none is split.
    """
    parts = sorted(set(parts))
    start, stop = parts[0], parts[-1]
    if stop - start < _WANTED * _SHORTEST:
        raise Fw2vError(
            f"{name} is too small to judge: it has fewer than {_WANTED * _SHORTEST:,} tokens of "
            "the vocabulary. Use more text, and a million tokens if you can."
        )
    if block:
        blocks = joined(list(pairwise(parts)), _MAX_DOCS // 2)
        return (
            blocks,
            f"{'blocks' if len(blocks) == len(parts) - 1 else 'sets of blocks'} by {block}",
        )
    count = max(round((stop - start) / max(spool.length / _MAX_DOCS, _LONG)), _WANTED)
    length, whole = (stop - start) // count, len(parts) > _MIN_DOCS
    marks = [start + (stop - start) * k // count for k in range(1, count)]
    if not whole:
        cuts = [_line_end_after(spool, mark - 1, min(10 * length, stop - mark)) for mark in marks]
    elif len(parts) > count + 1:
        cuts = [parts[at] for at in np.searchsorted(parts, marks)]
    else:
        cuts = parts
    if len(bounds := sorted({start, *cuts, stop})) <= _MIN_DOCS:  # one file or line outweighs many
        bounds, whole = [start, *marks, stop], False
    if not whole and length < _DOUBTFUL:
        log.warning(
            f"{name} is small, so it was cut into segments of only {length:,} tokens. If its "
            "documents are longer, the results look surer than they are: give each its own file."
        )
    return list(pairwise(bounds)), "whole documents" if whole else "stretches of text"


def joined(documents: list[Span], count: int) -> list[Span]:
    """Merge consecutive documents into at most `count` spans."""
    runs = np.array_split(documents, min(count, len(documents)))
    return [(int(run[0, 0]), int(run[-1, 1])) for run in runs]
