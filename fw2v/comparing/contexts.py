"""A word's vector in a span of the corpus: the sum of its contexts there, in one shared space."""

from collections.abc import Sequence

import numpy as np

from fw2v.comparing.documents import Span, joined
from fw2v.compute.jit import helper, summing_kernel
from fw2v.compute.random import CERTAIN
from fw2v.settings.models import TrainSettings
from fw2v.sgd.windows import keep_thresholds
from fw2v.system.parallel import map_in_order
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Floats, Ids, Longs
from fw2v.vectors.cosines import units
from fw2v.weights import weight_at

_PIECE = 1 << 18  # tokens
_SPANS_FOR_THREADS = 4  # each needs a separate sum for every word
# Frequent words and far ones cost time in training, but here they only help to tell uses apart.
_MIN_SAMPLE, _WINDOWS = 1e-3, 2
_MIN_VARIANCE = 0.01  # of the mean; a direction with less is only initialization noise


@helper
def _fill_context(ids: Ids, at: int, features: Floats, weights: Floats, context: Floats) -> None:
    context[:] = 0
    for step in (-1, 1):
        for distance in range(1, len(weights)):
            other = at + step * distance
            if other < 0 or other >= len(ids) or ids[other] == LINE_END:
                break
            if ids[other] != ids[at]:  # or its frequency alone would change its contexts
                near, weight = features[ids[other]], weights[distance]
                for k in range(len(context)):
                    context[k] += weight * near[k]


@summing_kernel
def _add_contexts(
    ids: Ids,
    start: int,
    stop: int,
    slots: Ids,
    features: Floats,
    weights: Floats,
    context: Floats,
    sums: Floats,
    uses: Longs,
) -> None:
    for at in range(start, stop):
        word = ids[at]
        if word == LINE_END or slots[word] < 0:
            continue
        _fill_context(ids, at, features, weights, context)
        squares, total = np.float32(0), sums[slots[word]]
        for k in range(len(context)):
            squares += context[k] * context[k]
        if squares > 0:
            uses[slots[word]] += 1
            scale = np.float32(1) / np.sqrt(squares)
            for k in range(len(context)):
                total[k] += scale * context[k]


@summing_kernel
def _project_contexts(
    ids: Ids,
    places: Longs,
    slots: Ids,
    features: Floats,
    weights: Floats,
    context: Floats,
    directions: Floats,
    found: Floats,
) -> None:
    for use in range(len(places)):
        _fill_context(ids, places[use], features, weights, context)
        squares, product, direction = np.float32(1e-30), np.float32(0), directions[slots[use]]
        for k in range(len(context)):
            squares += context[k] * context[k]
            product += context[k] * direction[k]
        found[use] = product / np.sqrt(squares)


def _features(matrix: Floats, counts: Longs, sample: float) -> Floats:
    """Return unit vectors, whitened so that no direction dominates, and weighted by `sample`."""
    kept = keep_thresholds(counts, sample) / CERTAIN
    probs = (counts * kept / (counts @ kept)).astype(np.float32)
    centred = units(matrix)
    centred -= probs @ centred
    variances, axes = np.linalg.eigh(((centred.T * probs) @ centred).astype(float))
    std = np.sqrt(np.maximum(variances, _MIN_VARIANCE * variances.mean() + 1e-30))
    features: Floats = centred @ (axes / std).astype(np.float32)
    features *= kept.astype(np.float32)[:, np.newaxis]
    return features


class ContextSpace:
    def __init__(self, spool: Spool, matrix: Floats, counts: Longs, settings: TrainSettings):
        self._spool, self._threads = spool, settings.threads
        sample = settings.sample and max(settings.sample, _MIN_SAMPLE)
        self._features = _features(matrix, counts, sample)
        # Near words reflect a word's usage, and far ones more the topic.
        distances = np.arange(_WINDOWS * settings.window + 1.0).clip(1)
        self._weights = (weight_at(distances, settings) / distances).astype(np.float32)

    def summed(self, rows: Longs, spans: Sequence[Span]) -> tuple[Floats, Longs]:
        """Return the sums of unit-length contexts, and their counts, by span and then by word."""
        slots = np.full(len(self._features), -1, np.int32)
        slots[rows] = np.arange(len(rows))
        return self._by_slot(slots, len(rows), spans)

    def totals(self, rows: Longs, documents: list[Span]) -> tuple[Floats, Longs]:
        """Return the sums and the counts of `summed` over consecutive `documents`, by word."""
        sums, uses = self.summed(rows, joined(documents, _SPANS_FOR_THREADS))
        return sums.sum(axis=0), uses.sum(axis=0)

    def backgrounds(self, spans: Sequence[Span]) -> Floats:
        """Return each span's mean context over all its words."""
        sums, uses = self._by_slot(np.zeros(len(self._features), np.int32), 1, spans)
        return (sums[:, 0] / uses.clip(1)).astype(np.float32)

    def projected(self, ids: Ids, places: Longs, slots: Ids, directions: Floats) -> Floats:
        """Return the product of the context at each of `places` with its slot's direction."""
        found, context = (np.empty(n, np.float32) for n in (len(places), directions.shape[1]))
        buffers = self._features, self._weights, context
        _project_contexts(ids, places, slots, *buffers, directions, found)
        return found

    def _by_slot(self, slots: Ids, count: int, spans: Sequence[Span]) -> tuple[Floats, Longs]:
        size, margin = self._features.shape[1], len(self._weights)
        sums = np.zeros((len(spans), count, size), np.float32)
        uses = np.zeros((len(spans), count), np.int64)

        def add(span: int) -> None:
            first, end = spans[span]
            buffers = self._features, self._weights, np.empty(size, np.float32)
            for start in range(first, end, _PIECE):
                stop, offset = min(start + _PIECE, end), max(start - margin, first)
                ids = self._spool.read(offset, min(stop + margin, end))
                bounds = start - offset, stop - offset
                _add_contexts(ids, *bounds, slots, *buffers, sums[span], uses[span])

        list(map_in_order(add, range(len(spans)), self._threads))
        return sums, uses
