"""The baselines of `-valid` on text: the commonest words, and the words that occur together.

In the second, a word's score is the sum, over the context's words, of the share of their
occurrences that had it nearby. Ties go to the commoner word.
"""

import functools
import math
from typing import Any

import numpy as np

from fw2v.evaluation.hits import Trial
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Doubles, Ids, Longs

# These limits bound the time and the memory on any corpus.
_MAX_TOKENS = 20_000_000
_PIECE = 100_000  # A larger corpus is sampled in pieces of this many tokens.
_MAX_PAIRS = 500_000  # of a word, from evenly spaced occurrences
_MAX_PARTNERS = 2000  # of a word, the commonest

_TIE_BREAK = 1e-9  # The commonest word gets this much, which is less than any share.


def _sample(spool: Spool) -> Ids:
    """Return the corpus, or evenly spaced pieces of a large one."""
    if spool.length <= _MAX_TOKENS:
        return spool.read(0, spool.length)
    step = _PIECE * math.ceil(spool.length / _MAX_TOKENS)
    line_end = np.array([LINE_END], np.int32)
    pieces = []
    for start in range(0, spool.length, step):
        pieces.append(spool.read(start, min(start + _PIECE, spool.length)))
        pieces.append(line_end)
    return np.concatenate(pieces)


class _Partners:
    """Counts, on demand, the words within `radius` of a word in its lines."""

    def __init__(self, ids: Ids, vocabulary_size: int, radius: int) -> None:
        from scipy import sparse

        self._ids = ids
        self._radius = radius
        # This matrix has a column for each place, with one entry in the row of its word. Turning it
        # into rows is a counting sort, which lists each word's places. Row 0 is for the line ends.
        entries = np.ones(len(ids), np.bool_)
        rows = ids - LINE_END
        column_starts = np.arange(len(ids) + 1, dtype=np.int32)
        shape = (vocabulary_size + 1, len(ids))
        by_word = sparse.csc_array((entries, rows, column_starts), shape=shape).tocsr()
        self._places = by_word.indices
        self._word_starts = by_word.indptr[1:]
        line_ends = self._places[: self._word_starts[0]]
        # The first line starts after an imaginary end at -1.
        self._line_ends = np.append(-1, line_ends).astype(self._places.dtype)
        self._mean_line_length = len(ids) / len(self._line_ends)

    def _sampled_places(self, word: int) -> Ids:
        """Return the places of `word`, thinned out to give about `_MAX_PAIRS` pairs at most."""
        places = self._places[self._word_starts[word] : self._word_starts[word + 1]]
        pair_count = len(places) * min(2 * self._radius + 1, self._mean_line_length)
        step = 1 + int(pair_count / _MAX_PAIRS)
        return places[::step]

    def shares(self, word: int) -> tuple[Ids, Doubles]:
        """Return the words near `word`, itself included, and the share of its places with each."""
        places = self._sampled_places(word)
        lines = np.searchsorted(self._line_ends, places)
        starts = np.maximum(self._line_ends[lines - 1] + 1, places - self._radius)
        stops = np.minimum(self._line_ends[lines], places + self._radius + 1)
        # List the places of all the windows, one window after another, without a loop.
        lengths = stops - starts
        starts_in_list = np.cumsum(lengths) - lengths
        nearby = np.arange(lengths.sum()) + np.repeat(starts - starts_in_list, lengths)
        partners, counts = np.unique(self._ids[nearby], return_counts=True)
        if len(counts) > _MAX_PARTNERS:
            kept = np.argsort(-counts, kind="stable")[:_MAX_PARTNERS]
            partners = partners[kept]
            counts = counts[kept]
        return partners, counts / max(len(places), 1)


def _is_hit(scores: Doubles, hidden: int, top: int) -> bool:
    return bool(np.count_nonzero(scores >= scores[hidden]) <= top)


def text_baselines(
    corpus: Spool, counts: Longs, trials: list[Trial], window: int, top: int
) -> dict[str, Any]:
    """Return the baselines' entries in the report. Neither guesses a word of the context.

    :param corpus: The text that was trained on, in which the pairs are counted.
    :param counts: How often each word of the vocabulary has occurred.
    :param window: How far apart two words may be.
    :param top: The number of guesses in each trial.
    """
    shares_of = functools.cache(_Partners(_sample(corpus), len(counts), window).shares)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))  # Ties go to the earlier word.
    tie_breaks = _TIE_BREAK / (1 + ranks)
    commonest_hits = 0
    cooccurrence_hits = 0
    for hidden, tokens in trials:
        if hidden >= len(counts):
            continue
        context = np.unique(tokens[tokens < len(counts)])
        rank_among_guesses = ranks[hidden] - np.count_nonzero(ranks[context] < ranks[hidden])
        commonest_hits += int(rank_among_guesses < top)
        scores = tie_breaks.copy()
        for word in context.tolist():
            partners, shares = shares_of(word)
            scores[partners] += shares
        scores[context] = -np.inf
        cooccurrence_hits += _is_hit(scores, hidden, top)
    return {
        "commonest_hit_rate": commonest_hits / len(trials),
        "cooccurrence_hit_rate": cooccurrence_hits / len(trials),
    }
