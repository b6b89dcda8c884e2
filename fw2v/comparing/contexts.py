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
from fw2v.types import LINE_END, Floats, Ids, Longs, Matrix
from fw2v.vectors.cosines import units
from fw2v.weights import weight_at

NUMBERS_AT_ONCE = 1 << 26  # Words are taken in batches whose arrays hold about this many numbers.
_PIECE = 1 << 18  # tokens that are read at a time
# Each span that a thread takes needs a separate sum for every word, so there are only a few.
_SPANS_FOR_THREADS = 4
# Frequent words and far ones cost time in training, but here they only help to tell uses apart.
# So subsampling is no stronger than this, and a context is this many times as wide as the window.
_MIN_SAMPLE = 1e-3
_WINDOWS = 2
# A direction with less than this share of the mean variance is only initialization noise.
_MIN_VARIANCE = 0.01


@helper
def _fill_context(ids: Ids, at: int, features: Floats, weights: Floats, context: Floats) -> None:
    """Set `context` to the sum of the features near `at` in its line, weighted by distance."""
    context[:] = 0
    for step in (-1, 1):
        for distance in range(1, len(weights)):
            other = at + step * distance
            if other < 0 or other >= len(ids) or ids[other] == LINE_END:
                break
            # The word itself is left out, or its frequency alone would change its contexts.
            if ids[other] != ids[at]:
                neighbour = features[ids[other]]
                weight = weights[distance]
                for k in range(len(context)):
                    context[k] += weight * neighbour[k]


@summing_kernel
def _add_contexts(
    ids: Ids,
    start: int,
    stop: int,
    slots: Ids,
    features: Matrix[Floats],
    weights: Floats,
    context: Floats,
    sums: Matrix[Floats],
    uses: Longs,
) -> None:
    """Add the unit-length context of each token of `ids[start:stop]` to `sums`, and count it.

    `slots` has each word's index in `sums` and `uses`, or -1 to skip it. `context` is a buffer.
    """
    for at in range(start, stop):
        word = ids[at]
        if word == LINE_END or slots[word] < 0:
            continue
        _fill_context(ids, at, features, weights, context)
        squared_length = np.float32(0)
        total = sums[slots[word]]
        for k in range(len(context)):
            squared_length += context[k] * context[k]
        if squared_length > 0:
            uses[slots[word]] += 1
            scale = np.float32(1) / np.sqrt(squared_length)
            for k in range(len(context)):
                total[k] += scale * context[k]


@summing_kernel
def _project_contexts(
    ids: Ids,
    places: Longs,
    slots: Ids,
    features: Matrix[Floats],
    weights: Floats,
    context: Floats,
    directions: Matrix[Floats],
    projections: Floats,
) -> None:
    """Fill `projections` as `ContextSpace.projected` says. `context` is a buffer."""
    for use in range(len(places)):
        _fill_context(ids, places[use], features, weights, context)
        squared_length = np.float32(1e-30)  # An empty context then gives 0, and not 0 / 0.
        product = np.float32(0)
        direction = directions[slots[use]]
        for k in range(len(context)):
            squared_length += context[k] * context[k]
            product += context[k] * direction[k]
        projections[use] = product / np.sqrt(squared_length)


def _features(matrix: Floats, counts: Longs, sample: float) -> Floats:
    """Return what each word adds to a context.

    That is its unit vector, whitened so that no direction dominates, times its chance of surviving
    subsampling.
    """
    keep_chances = keep_thresholds(counts, sample) / CERTAIN
    probs = (counts * keep_chances / (counts @ keep_chances)).astype(np.float32)
    centred = units(matrix)
    centred -= probs @ centred
    covariance = (centred.T * probs) @ centred
    variances, axes = np.linalg.eigh(covariance.astype(float))
    deviations = np.sqrt(np.maximum(variances, _MIN_VARIANCE * variances.mean() + 1e-30))
    features: Floats = centred @ (axes / deviations).astype(np.float32)
    features *= keep_chances.astype(np.float32)[:, np.newaxis]
    return features


class ContextSpace:
    """The contexts of the tokens of a corpus, as vectors in the space of one model.

    :param spool: The corpus.
    :param matrix: The model's vectors.
    :param counts: Each word's count in the corpus.
    :param settings: Those by which the model was trained.
    """

    def __init__(self, spool: Spool, matrix: Floats, counts: Longs, settings: TrainSettings):
        self._spool = spool
        self._threads = settings.threads
        sample = max(settings.sample, _MIN_SAMPLE) if settings.sample else 0
        self._features = _features(matrix, counts, sample)
        # Weights fall with distance, as near words reflect a word's usage, and far ones the topic.
        distances = np.arange(_WINDOWS * settings.window + 1.0).clip(1)
        self._weights = (weight_at(distances, settings) / distances).astype(np.float32)

    def summed(self, rows: Longs, spans: Sequence[Span]) -> tuple[Floats, Longs]:
        """Return the sums of unit-length contexts, and their counts, by span and then by word."""
        slots = np.full(len(self._features), -1, np.int32)
        slots[rows] = np.arange(len(rows))
        return self._sum_by_slot(slots, slot_count=len(rows), spans=spans)

    def totals(self, rows: Longs, documents: list[Span]) -> tuple[Floats, Longs]:
        """Return the sums and the counts of `summed` over consecutive `documents`, by word."""
        sums, uses = self.summed(rows, joined(documents, _SPANS_FOR_THREADS))
        return sums.sum(axis=0), uses.sum(axis=0)

    def backgrounds(self, spans: Sequence[Span]) -> Floats:
        """Return each span's mean context over all its words."""
        all_in_one_slot = np.zeros(len(self._features), np.int32)
        sums, uses = self._sum_by_slot(all_in_one_slot, slot_count=1, spans=spans)
        return (sums[:, 0] / uses.clip(1)).astype(np.float32)

    def projected(self, ids: Ids, places: Longs, slots: Ids, directions: Floats) -> Floats:
        """Return the product of the unit-length context at each of `places` with a direction.

        :param ids: Any text, as word ids.
        :param places: Positions in `ids`.
        :param slots: For each of `places`, the row of `directions` that it is projected on.
        """
        projections = np.empty(len(places), np.float32)
        _project_contexts(
            ids=ids,
            places=places,
            slots=slots,
            features=self._features,
            weights=self._weights,
            context=np.empty(directions.shape[1], np.float32),
            directions=directions,
            projections=projections,
        )
        return projections

    def _sum_by_slot(
        self, slots: Ids, slot_count: int, spans: Sequence[Span]
    ) -> tuple[Floats, Longs]:
        size = self._features.shape[1]
        margin = len(self._weights)  # A piece is read with the contexts of its outermost tokens.
        sums = np.zeros((len(spans), slot_count, size), np.float32)
        uses = np.zeros((len(spans), slot_count), np.int64)

        def add_span(index: int) -> None:
            span_start, span_stop = spans[index]
            context = np.empty(size, np.float32)
            for start in range(span_start, span_stop, _PIECE):
                stop = min(start + _PIECE, span_stop)
                read_start = max(start - margin, span_start)
                read_stop = min(stop + margin, span_stop)
                _add_contexts(
                    ids=self._spool.read(read_start, read_stop),
                    start=start - read_start,
                    stop=stop - read_start,
                    slots=slots,
                    features=self._features,
                    weights=self._weights,
                    context=context,
                    sums=sums[index],
                    uses=uses[index],
                )

        list(map_in_order(add_span, range(len(spans)), self._threads))
        return sums, uses
