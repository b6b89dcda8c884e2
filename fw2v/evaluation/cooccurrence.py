"""The baseline of `-valid` that guesses by counting which words occur together.

A word's score is the sum, over the context's words, of the share of their occurrences that had it
nearby. Ties go to the commoner word.
"""

import functools
from typing import Any

import numpy as np

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.evaluation.hits import WHOLE_BASKET, Trial, left_out
from fw2v.items.recommender import recency_weights
from fw2v.settings.models import BASKETS, SESSIONS
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Doubles, Ids

# These limits bound the time and the memory on any corpus.
_MAX_TOKENS, _PIECE = 20_000_000, 100_000
_MAX_PAIRS = 500_000  # of a word, from evenly spaced occurrences
_MAX_PARTNERS = 2000  # of a word, the commonest


def _sample(spool: Spool) -> Ids:
    """Return the corpus, or evenly spaced pieces of a large one."""
    step, end = _PIECE * -(-spool.length // _MAX_TOKENS), np.array([LINE_END], np.int32)
    if step == _PIECE:
        return spool.read(0, spool.length)
    pieces = (spool.read(at, min(at + _PIECE, spool.length)) for at in range(0, spool.length, step))
    return np.concatenate([part for piece in pieces for part in (piece, end)])


class _Partners:
    """Counts, on demand, the words within `radius` of a word in its lines."""

    def __init__(self, ids: Ids, words: int, radius: int) -> None:
        from scipy import sparse

        self._ids, self._radius = ids, radius
        # A row for each word lists its places, by a counting sort. The first row is the line ends'.
        cells = np.ones(len(ids), np.bool_), ids - LINE_END, np.arange(len(ids) + 1, dtype=np.int32)
        by_word = sparse.csc_array(cells, (words + 1, len(ids))).tocsr()
        self._places, self._starts = by_word.indices, by_word.indptr[1:]
        self._ends = np.append(-1, self._places[: self._starts[0]]).astype(self._places.dtype)
        self._mean_length = len(ids) / len(self._ends)

    def shares(self, word: int) -> tuple[Ids, Doubles]:
        """Return the words near `word`, itself included, and the share of its places with each."""
        places = self._places[self._starts[word] : self._starts[word + 1]]
        pairs = len(places) * min(2 * self._radius + 1, self._mean_length)
        places = places[:: 1 + int(pairs / _MAX_PAIRS)]
        lines = np.searchsorted(self._ends, places)
        firsts = np.maximum(self._ends[lines - 1] + 1, places - self._radius)
        lengths = np.minimum(self._ends[lines], places + self._radius + 1) - firsts
        nearby = np.arange(lengths.sum()) + np.repeat(
            firsts - np.cumsum(lengths) + lengths, lengths
        )
        partners, counts = np.unique(self._ids[nearby], return_counts=True)
        if len(counts) > _MAX_PARTNERS:
            kept = np.argsort(-counts, kind="stable")[:_MAX_PARTNERS]
            partners, counts = partners[kept], counts[kept]
        return partners, counts / max(len(places), 1)


def cooccurrence_hit_rate(
    corpus: Spool, vocabulary: Vocabulary, trials: list[Trial], window: int, top: int
) -> dict[str, Any]:
    """Return the baseline's entry in the report. In a session, recent items weigh more."""
    items, words, hits = vocabulary.items, len(vocabulary.words), 0
    lines = items and items.lines
    partners = _Partners(_sample(corpus), words, WHOLE_BASKET if lines == BASKETS else window)
    shares_of, recency = functools.cache(partners.shares), recency_weights(window, None)[:-1]
    tie_breaks = 1e-9 / (1 + np.argsort(np.argsort(-vocabulary.totals, kind="stable")))
    for trial in (trial for trial in trials if trial.hidden < words):
        weighted = [(word, 1.0) for word in sorted(set(trial.context))]
        if lines == SESSIONS:
            weighted = list(zip(reversed(trial.context), recency, strict=False))
        scores = tie_breaks.copy()
        for word, weight in weighted:
            near, shares = shares_of(word)
            np.add.at(scores, near, weight * shares)
        scores[left_out(trial, items)] = -1
        own = scores[trial.hidden]
        hits += int(own >= 0 and np.count_nonzero(scores >= own) <= top)
    return {"cooccurrence_hit_rate": hits / len(trials)}
