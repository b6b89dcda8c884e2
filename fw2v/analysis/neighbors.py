"""Every word with its nearest words."""

from collections.abc import Iterator

import numpy as np

from fw2v.formats.model import Model
from fw2v.progress import Listener, Progress
from fw2v.queries.neighbors import nearest_to_each
from fw2v.settings.analysis import NeighborSettings
from fw2v.system import machine
from fw2v.types import SENTENCE_END
from fw2v.vectors import Ranking, WordVectors


def as_search_terms(vectors: WordVectors) -> WordVectors:
    """As a search engine meets them: the model's phrases with spaces, and no sentence end."""
    phrases, words, matrix = vectors.wording.phrases(), vectors.words, vectors.matrix
    counts = vectors.counts
    if SENTENCE_END in vectors and len(words) > 1:
        row = vectors.row(SENTENCE_END)
        words = words[:row] + words[row + 1 :]
        matrix = np.delete(matrix, row, axis=0) if row else matrix[1:]
        counts = None if counts is None else np.delete(counts, row)
    terms = [word.replace("_", " ") if word in phrases else word for word in words]
    return WordVectors(terms, matrix, Model(counts=counts))


def neighbors_of_all(
    vectors: WordVectors, settings: NeighborSettings, listener: Listener
) -> Iterator[tuple[str, Ranking]]:
    words, threads = vectors.words, settings.threads or machine.usable_cores()
    least = settings.min_similarity if settings.min_similarity > -1 else -2  # rounding may pass -1
    trust = vectors.trust(settings.discount) if settings.discount else None
    for heaps in nearest_to_each(vectors.matrix, settings.top, threads, trust):
        for own, (rows, cosines) in enumerate(zip(heaps.rows, heaps.cosines, strict=True)):
            near = zip(rows.tolist(), cosines.tolist(), strict=True)
            yield words[heaps.first + own], [(words[row], c) for row, c in near if c >= least]
        listener(Progress("Comparing", heaps.first + len(heaps.rows), len(words)))
