"""Finding the documents and long lines that repeat earlier text, exactly or nearly.

A text is known by a sample of the hashes of its shingles, which are runs of words (Broder 1997). It
is a duplicate if most of those occur before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fw2v.comparing.documents import Span
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Flags, Ids, Longs

_SHINGLE_WORDS = 8
_SAMPLE_BITS = 2  # A shingle is kept if its hash starts with 01, so one in four is.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_REPEATED_SHARE = 0.5  # A text with more than this share of repeated shingles is a duplicate.
_FEWEST_SHINGLES = 4  # A text with fewer is never one.
_LONG_LINE = 30  # Lines of no more tokens than this recur by chance, or as formulas.


class Unique(NamedTuple):
    """What is left of some documents."""

    spans: list[list[Span]]  # of each document; none for a duplicate
    duplicate_documents: int
    repeated_lines: int  # in the documents that are not duplicates


class _Shingles(NamedTuple):
    """The sampled shingles of some documents. Places count through the documents in turn."""

    places: Longs
    first_places: Longs  # where each of them first occurs


def _hashes(words: Ids) -> NDArray[np.uint64]:
    """Return the hash of the shingle that starts at each word, as far as whole ones fit."""
    wide_words = words.astype(np.uint64)
    count = max(len(words) - _SHINGLE_WORDS + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for offset in range(_SHINGLE_WORDS):
        next_words = wide_words[offset : offset + count]
        hashes = (hashes ^ next_words ^ (hashes >> np.uint64(29))) * _MIXER
    return hashes


def _scan(spool: Spool, documents: Sequence[Span]) -> tuple[_Shingles, Longs]:
    """Return the sampled shingles of the `documents`, and the place after each line end."""
    places = []
    hashes = []
    line_stops = []
    piece_start = 0
    for start, stop in documents:
        for ids in spool.pieces(start, stop):
            word_places = np.flatnonzero(ids != LINE_END)
            piece_hashes = _hashes(ids[word_places])
            sampled = np.flatnonzero(piece_hashes >> np.uint64(64 - _SAMPLE_BITS) == 1)
            places.append(piece_start + word_places[sampled])
            hashes.append(piece_hashes[sampled])
            line_stops.append(piece_start + 1 + np.flatnonzero(ids == LINE_END))
            piece_start += len(ids)
    _, firsts, inverse = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
    all_places = np.concatenate(places)
    shingles = _Shingles(places=all_places, first_places=all_places[firsts[inverse]])
    return shingles, np.concatenate(line_stops)


def _are_repeated(bounds: Longs, shingles: _Shingles) -> Flags:
    """Return which of the texts between `bounds` have most of their shingles from earlier ones."""
    text_count = len(bounds) - 1
    texts = np.searchsorted(bounds, shingles.places, "right") - 1  # by shingle
    is_from_earlier_text = shingles.first_places < bounds[texts]
    repeated = np.bincount(texts[is_from_earlier_text], minlength=text_count)
    total = np.bincount(texts, minlength=text_count)
    return (repeated > _REPEATED_SHARE * total) & (total >= _FEWEST_SHINGLES)


def _around(document: Span, gaps: list[Span]) -> list[Span]:
    """Return the spans of a document that lie before, between and after its `gaps`."""
    start, stop = document
    spans = []
    for gap_start, gap_stop in gaps:
        spans.append((start, gap_start))
        start = gap_stop
    spans.append((start, stop))
    return spans


def without_duplicates(spool: Spool, documents: Sequence[Span]) -> Unique:
    """Return the `documents` without those, and those long lines, that repeat earlier ones."""
    bounds = np.cumsum([0, *(stop - start for start, stop in documents)])
    if not bounds[-1]:
        return Unique(spans=[[] for _ in documents], duplicate_documents=0, repeated_lines=0)
    shingles, line_stops = _scan(spool, documents)
    is_duplicate = _are_repeated(bounds, shingles)

    line_bounds = np.union1d(bounds, line_stops)
    is_long = np.diff(line_bounds) > _LONG_LINE
    repeated_lines = np.flatnonzero(_are_repeated(line_bounds, shingles) & is_long)
    owners = np.searchsorted(bounds, line_bounds[repeated_lines], "right") - 1
    gaps: list[list[Span]] = [[] for _ in documents]
    for line, owner in zip(repeated_lines.tolist(), owners.tolist(), strict=True):
        to_spool = documents[owner][0] - bounds[owner]
        gap_start, gap_stop = (line_bounds[line : line + 2] + to_spool).tolist()
        gaps[owner].append((gap_start, gap_stop))

    spans = [
        [] if is_duplicate[index] else _around(document, gaps[index])
        for index, document in enumerate(documents)
    ]
    return Unique(
        spans=spans,
        duplicate_documents=int(is_duplicate.sum()),
        repeated_lines=int(np.count_nonzero(~is_duplicate[owners])),
    )
