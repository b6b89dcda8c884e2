"""Choosing, among the neighbours of words, those that a search engine may use as synonyms.

A high cosine is not enough. Rare words, names and years lie in clusters whose members are all close
to each other, so a pair must also stand out from the surroundings of both its words.
"""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from fw2v.progress import Listener
from fw2v.settings.analysis import NeighborSettings
from fw2v.types import SENTENCE_END, UNKNOWN_WORD
from fw2v.vectors.neighbors import Listing, nearest_rows, restricted
from fw2v.vectors.word_vectors import WordVectors

_MIN_COSINE = 0.7
_MIN_COUNT = 50
# So many of the most frequent words need not reach _MIN_COUNT, so that a small corpus has some.
_ALWAYS_FREQUENT = 1000
# A function word is among so many of the most frequent, and takes more than this share of tokens.
_FUNCTION_WORDS = 100
_MAX_FREQUENCY = 1e-3
# The neighbours of a number, such as 1982 or 7th, are other numbers.
_NUMBER = re.compile(r"\W*\d")
# Synonyms are nearer to each other than this share of either's distance to its neighbour of this
# rank, which stands for its surroundings.
_MAX_DISTANCE = 0.6
_BACKGROUND_RANK = 50


def _is_searchable(word: str) -> bool:
    if word in (SENTENCE_END, UNKNOWN_WORD):
        return False
    return any(character.isalpha() or character.isdecimal() for character in word)


def as_search_terms(vectors: WordVectors) -> WordVectors:
    """Return the words as an analyzer sees them, with spaces in the model's phrases.

    Lucene refuses a whole file for one term with no letter or digit, so those are left out.
    """
    phrases = vectors.reader.phrase_tokens()
    rows = [row for row, word in enumerate(vectors.words) if _is_searchable(word)]
    terms = restricted(vectors, rows)
    spaced = [word.replace("_", " ") if word in phrases else word for word in terms.words]
    return WordVectors(spaced, terms.matrix, terms.record)


def _candidates(terms: WordVectors) -> WordVectors:
    """Return the terms frequent enough to trust, without numbers and function words."""
    is_kept = np.array([not _NUMBER.match(word) for word in terms.words], np.bool_)
    if terms.counts is not None and len(terms) > _ALWAYS_FREQUENT:
        ascending = np.sort(terms.counts)
        min_count = min(_MIN_COUNT, ascending[-_ALWAYS_FREQUENT])
        max_count = max(_MAX_FREQUENCY * terms.counts.sum(), ascending[-_FUNCTION_WORDS - 1])
        is_kept &= terms.counts >= min_count
        is_kept &= terms.counts <= max_count
    return restricted(terms, np.flatnonzero(is_kept).tolist())


def sure_synonyms(
    terms: WordVectors, settings: NeighborSettings, listener: Listener
) -> Iterator[Listing]:
    """Yield each of `terms` that is a candidate, with its synonyms and their cosines."""
    terms = _candidates(terms)
    deeper = dataclasses.replace(settings, top=max(settings.top, _BACKGROUND_RANK))
    background_cosines = np.zeros(len(terms))
    close_neighbors = []
    for row, others, cosines in nearest_rows(terms, deeper, listener):
        if len(cosines) >= _BACKGROUND_RANK:
            background_cosines[row] = cosines[_BACKGROUND_RANK - 1]
        nearest = zip(others[: settings.top], cosines, strict=False)
        close_neighbors.append(
            [(other, cosine) for other, cosine in nearest if cosine >= _MIN_COSINE]
        )

    max_distances = (_MAX_DISTANCE * (1 - background_cosines)).tolist()
    for row, neighbors in enumerate(close_neighbors):
        synonyms = [
            (terms.words[other], cosine)
            for other, cosine in neighbors
            if 1 - cosine < min(max_distances[row], max_distances[other])
        ]
        yield terms.words[row], synonyms
