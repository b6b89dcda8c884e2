"""Finding the documents and long lines that repeat earlier text, exactly or nearly.

A text is known by a sample of the hashes of its runs of words (Broder 1997). It is a duplicate if
most of those occur before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.comparing.documents import Span
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Flags, Longs

_SHINGLE = 8  # words
_SAMPLE_BITS = 2  # one shingle in four is kept
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_REPEATED_SHARE, _FEWEST_SHINGLES = 0.5, 4
_LONG_LINE = 30  # tokens; shorter ones recur by chance, or as formulas


class Unique(NamedTuple):
    """What is left of some documents."""

    spans: list[list[Span]]  # of each document; none for a duplicate
    documents: int  # that were duplicates
    lines: int  # likewise, in the other documents


def _shingles(spool: Spool, documents: Sequence[Span]) -> tuple[Longs, Longs, Longs]:
    """Return the sampled shingles' places, where each first occurs, and the line ends.

    Places count through the `documents` in turn.
    """
    places, hashes, ends, done = [], [], [], 0
    for span in documents:
        for ids in spool.pieces(*span):
            at = np.flatnonzero(ids != LINE_END)
            words, count = ids[at].astype(np.uint64), max(len(at) - _SHINGLE + 1, 0)
            mixed = np.zeros(count, np.uint64)
            for offset in range(_SHINGLE):
                mixed = (mixed ^ words[offset : offset + count] ^ (mixed >> np.uint64(29))) * _MIXER
            sampled = np.flatnonzero(mixed >> np.uint64(64 - _SAMPLE_BITS) == 1)
            places.append(done + at[sampled])
            hashes.append(mixed[sampled])
            ends.append(done + 1 + np.flatnonzero(ids == LINE_END))
            done += len(ids)
    _, firsts, kinds = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
    found = np.concatenate(places)
    return found, found[firsts[kinds]], np.concatenate(ends)


def _are_repeated(bounds: Longs, places: Longs, first_places: Longs) -> Flags:
    """Return which of the texts between `bounds` have most of their shingles from earlier ones."""
    texts, count = np.searchsorted(bounds, places, "right") - 1, len(bounds) - 1
    repeated = np.bincount(texts[first_places < bounds[texts]], minlength=count)
    total = np.bincount(texts, minlength=count)
    return (repeated > _REPEATED_SHARE * total) & (total >= _FEWEST_SHINGLES)


def without_duplicates(spool: Spool, documents: Sequence[Span]) -> Unique:
    """Return the `documents` without those, and those long lines, that repeat earlier ones."""
    bounds = np.cumsum([0, *(stop - start for start, stop in documents)])
    if not bounds[-1]:
        return Unique([[] for _ in documents], 0, 0)
    places, first_places, ends = _shingles(spool, documents)
    is_duplicate, lines = _are_repeated(bounds, places, first_places), np.union1d(bounds, ends)
    copied = np.flatnonzero(
        _are_repeated(lines, places, first_places) & (np.diff(lines) > _LONG_LINE)
    )
    owners = np.searchsorted(bounds, lines[copied], "right") - 1
    cuts = [[start] for start, _ in documents]
    for line, owner in zip(copied.tolist(), owners.tolist(), strict=True):
        cuts[owner] += (lines[line : line + 2] - bounds[owner] + documents[owner][0]).tolist()
    spans = [
        [] if is_copy else list(zip(own[::2], [*own[1::2], stop], strict=True))
        for own, (_, stop), is_copy in zip(cuts, documents, is_duplicate, strict=True)
    ]
    return Unique(spans, int(is_duplicate.sum()), int(np.count_nonzero(~is_duplicate[owners])))
