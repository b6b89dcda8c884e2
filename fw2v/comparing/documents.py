"""Splitting a corpus into documents, which are treated as independent."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fw2v.compute.random import random_key, shuffled
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Doubles, Floats

Span = tuple[int, int]  # of a spool

_MAX_DOCS = 300  # more would only be shorter, and so less independent
ENOUGH_DOCUMENTS, _MIN_DOCS = 20, 10  # in each corpus
_LONG, _DOUBTFUL = 10_000, 2_500  # tokens; most articles are under _LONG
MIN_TOKENS = 5_000  # of a corpus
_CORRELATION = 0.3  # assumed between a word's uses in one document


class Layout(NamedTuple):
    """What is known of the parts of the corpora that are compared."""

    groups: int = 2
    block: str | None = None  # the column of which each part is one value
    are_documents: bool = False  # so that none may be cut


_TWO_CORPORA = Layout()


def _line_end_after(spool: Spool, at: int, limit: int) -> int:
    """Return the position after the next line end, or `at` if none is within `limit`."""
    stop = at
    for ids in spool.pieces(at, at + limit):
        if len(ends := np.flatnonzero(ids == LINE_END)):
            return stop + int(ends[0]) + 1
        stop += len(ids)
    return at


def documents_of(
    spool: Spool, parts: list[int], name: str, layout: Layout = _TWO_CORPORA
) -> tuple[list[Span], str]:
    """Return a corpus's documents and what they are, given the bounds of its files in `parts`.

    Short files are joined. A corpus of only a few files is split at line ends, unless the `layout`
    has them as documents or blocks.
    """
    parts = sorted(set(parts))
    start, stop = parts[0], parts[-1]
    if stop - start < MIN_TOKENS:
        raise Fw2vError(
            f"{name} is too small to judge: it has fewer than {MIN_TOKENS:,} tokens of "
            "the vocabulary. Use more text, and a million tokens if you can."
        )
    share = _MAX_DOCS // layout.groups
    if layout.block:
        blocks = joined(list(pairwise(parts)), share)
        kind = "blocks" if len(blocks) == len(parts) - 1 else "sets of blocks"
        return blocks, f"{kind} by {layout.block}"
    fewest = min(ENOUGH_DOCUMENTS, share)
    count = max(round((stop - start) / max(spool.length / _MAX_DOCS, _LONG)), fewest)
    length, whole = (stop - start) // count, layout.are_documents or len(parts) > _MIN_DOCS
    marks = [start + (stop - start) * k // count for k in range(1, count)]
    if not whole:
        cuts = [_line_end_after(spool, mark - 1, min(10 * length, stop - mark)) for mark in marks]
    elif len(parts) > count + 1:
        cuts = [parts[at] for at in np.searchsorted(parts, marks)]
    else:
        cuts = parts
    if len(bounds := sorted({start, *cuts, stop})) <= _MIN_DOCS:  # one file or line outweighs many
        if layout.are_documents:
            bounds = [*(first for first, _ in joined(list(pairwise(parts)), count)), stop]
        else:
            bounds, whole = [start, *marks, stop], False
    if not whole and length < _DOUBTFUL:
        log.warning(
            f"{name} is small, so it was cut into segments of only {length:,} tokens. If its "
            "documents are longer, the results look surer than they are: give each its own file."
        )
    kind = "whole documents" if len(bounds) == len(parts) else "sets of whole documents"
    return list(pairwise(bounds)), kind if whole else "stretches of text"


def joined(documents: list[Span], count: int) -> list[Span]:
    """Merge consecutive documents into at most `count` spans."""
    runs = np.array_split(documents, min(count, len(documents)))
    return [(int(run[0, 0]), int(run[-1, 1])) for run in runs]


def effective_uses(uses: Floats, discount: Doubles | float = 1.0) -> Floats:
    """Return how many independent uses those in each document are worth, as they are correlated."""
    return (uses / (1 + np.minimum(_CORRELATION * discount, 1) * (uses - 1))).astype(np.float32)


def subsample(documents: Sequence[Span], fraction: float, seed: int, run: int) -> list[Span]:
    """Draw documents without replacement, as a repeat would make rare words look related.

    Odd runs reverse the previous run's order, so that all documents are used evenly.
    """
    order = shuffled(len(documents), random_key(seed, "sample", run // 2))[:: -1 if run % 2 else 1]
    return [documents[k] for k in sorted(order[: round(fraction * len(documents))])]
