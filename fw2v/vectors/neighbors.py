"""The nearest words of every word."""

from collections.abc import Iterator

from fw2v.formats.records import ModelRecord
from fw2v.progress import Listener, Progress
from fw2v.settings.analysis import NeighborSettings
from fw2v.system import machine
from fw2v.vectors.all_pairs import nearest_to_each
from fw2v.vectors.word_vectors import Ranking, WordVectors

Listing = tuple[str, Ranking]


def restricted(vectors: WordVectors, rows: list[int]) -> WordVectors:
    """Return the words of ascending `rows`, with their counts. A contiguous range is a view."""
    contiguous = rows and rows[-1] - rows[0] + 1 == len(rows)
    chosen = slice(rows[0], rows[-1] + 1) if contiguous else rows
    counts = None if vectors.counts is None else vectors.counts[chosen]
    words = [vectors.words[row] for row in rows]
    return WordVectors(words, vectors.matrix[chosen], ModelRecord(counts=counts))


def nearest_rows(
    vectors: WordVectors, settings: NeighborSettings, listener: Listener
) -> Iterator[tuple[int, list[int], list[float]]]:
    """Yield each row with its nearest rows and their cosines, the nearest first."""
    if len(vectors) < 2:
        return
    threads = settings.threads or machine.usable_cores()
    trust = vectors.trust(settings.discount) if settings.discount else None
    for heaps in nearest_to_each(vectors.matrix, settings.top, threads, trust):
        for row, (others, cosines) in enumerate(zip(heaps.rows, heaps.cosines, strict=True)):
            yield heaps.first + row, others.tolist(), cosines.tolist()
        listener(Progress("Comparing", heaps.first + len(heaps.rows), len(vectors)))


def neighbors_of_all(
    vectors: WordVectors, settings: NeighborSettings, listener: Listener
) -> Iterator[Listing]:
    if untrained := vectors.untrained_rows:
        vectors = restricted(vectors, [row for row in range(len(vectors)) if row not in untrained])
    words, floor = vectors.words, settings.min_similarity
    floor = -2 if floor is None or floor == -1 else floor  # rounding may pass -1
    for row, others, cosines in nearest_rows(vectors, settings, listener):
        near = zip(others, cosines, strict=True)
        yield words[row], [(words[other], cosine) for other, cosine in near if cosine >= floor]
