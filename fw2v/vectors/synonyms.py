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
_ALWAYS_FREQUENT = 1000  # words, so that a small corpus has some
_FUNCTION_WORDS, _MAX_FREQUENCY = 100, 1e-3  # at most 100 words, each above this frequency
_NUMBER = re.compile(r"\W*\d")  # as 1982 and 7th are, whose neighbours are other numbers
_BACKGROUND_RANK = 50
_MAX_DISTANCE = 0.6  # relative to either word's distance at _BACKGROUND_RANK


def as_search_terms(vectors: WordVectors) -> WordVectors:
    """Return the words as an analyzer sees them, with spaces in the model's phrases.

    Lucene refuses a whole file for one term with no letter or digit, so those are left out.
    """
    phrases = vectors.tokenizer.phrases()
    rows = [
        row
        for row, word in enumerate(vectors.words)
        if word not in (SENTENCE_END, UNKNOWN_WORD)
        and any(character.isalpha() or character.isdecimal() for character in word)
    ]
    terms = restricted(vectors, rows)
    spaced = [word.replace("_", " ") if word in phrases else word for word in terms.words]
    return WordVectors(spaced, terms.matrix, terms.record)


def _candidates(terms: WordVectors) -> WordVectors:
    """Return the terms frequent enough to trust, without numbers and function words."""
    kept = np.array([not _NUMBER.match(word) for word in terms.words], np.bool_)
    if terms.counts is not None and len(terms) > _ALWAYS_FREQUENT:
        ranked = np.sort(terms.counts)
        kept &= terms.counts >= min(_MIN_COUNT, ranked[-_ALWAYS_FREQUENT])
        most = max(_MAX_FREQUENCY * terms.counts.sum(), ranked[-_FUNCTION_WORDS - 1])
        kept &= terms.counts <= most
    return restricted(terms, np.flatnonzero(kept).tolist())


def sure_synonyms(
    terms: WordVectors, settings: NeighborSettings, listener: Listener
) -> Iterator[Listing]:
    terms = _candidates(terms)
    wider = dataclasses.replace(settings, top=max(settings.top, _BACKGROUND_RANK))
    backgrounds, close = np.zeros(len(terms)), []
    for row, others, cosines in nearest_rows(terms, wider, listener):
        if len(cosines) >= _BACKGROUND_RANK:
            backgrounds[row] = cosines[_BACKGROUND_RANK - 1]
        nearest = zip(others[: settings.top], cosines, strict=False)
        close.append([(other, cosine) for other, cosine in nearest if cosine >= _MIN_COSINE])
    limits = (_MAX_DISTANCE * (1 - backgrounds)).tolist()
    for row, near in enumerate(close):
        sure = [(k, cosine) for k, cosine in near if 1 - cosine < min(limits[row], limits[k])]
        yield terms.words[row], [(terms.words[k], cosine) for k, cosine in sure]
