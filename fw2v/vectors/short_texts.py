"""The mean vectors of a few short texts, for which a corpus's reader would take long to start."""

from typing import Any

import numpy as np

from fw2v.formats.records import Stored
from fw2v.tokens.reader import TextReader
from fw2v.types import SENTENCE_END, Floats
from fw2v.vectors import cosines
from fw2v.vectors.index import Index

_MOST_TEXTS = 16
_MOST_CHARACTERS = 10_000  # of them all
_LONGEST_TOKEN = 250  # characters; a longer one may have more bytes than a corpus's token may
_ABSENT = -1


def _mean(text: str, stored: Stored, index: Index, reader: TextReader) -> Floats | None:
    tokens = reader.tokens(text)
    rows = [row for row in index.find_all(tokens, _ABSENT) if row != _ABSENT]
    fewest_known = len(tokens) if stored.record.subwords else len(tokens) / 2
    if not rows or len(rows) < fewest_known or max(map(len, tokens)) > _LONGEST_TOKEN:
        return None
    if SENTENCE_END in tokens or SENTENCE_END in text:
        return None
    vectors = stored.vectors[rows]
    if not cosines.square(vectors):  # One of them is not finite.
        return None
    mean: Floats = (vectors.sum(axis=0, dtype=float) / len(rows)).astype(np.float32)
    return mean if np.count_nonzero(mean) else None


def plain_means(texts: Any, stored: Stored, index: Index, reader: TextReader) -> Floats | None:
    """Return what `Embedder` gives for `-pool mean`, or None to leave the `texts` to it.

    Only a short list of short strings is taken, and none that calls for a message or for n-grams.
    """
    if type(texts) is not list or not 0 < len(texts) <= _MOST_TEXTS:
        return None
    if set(map(type, texts)) != {str} or sum(map(len, texts)) > _MOST_CHARACTERS:
        return None
    means = []
    for text in texts:
        is_plain = text.isprintable() or text.replace("\n", "").isprintable()
        mean = _mean(text, stored, index, reader) if is_plain else None
        if mean is None:
            return None
        means.append(mean)
    return np.array(means)
