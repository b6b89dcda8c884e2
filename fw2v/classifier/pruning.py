"""Keeping only the weights that matter, in a linear classifier of many labels.

A feature says something of a few labels, and next to nothing of the hundreds of others. So dropping
the small weights costs far less accuracy than sharing dimensions.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fw2v.formats.archive import row_slices
from fw2v.formats.classifier import MOST_SPARSE_LABELS, ClassifierParts, nonzero_entries
from fw2v.subwords.sparse import SparseRows
from fw2v.system.checked import whole
from fw2v.types import Doubles, Floats

# A feature will occur in new text so much less often than it did in as much training text, as in
# absolute discounting (Ney, Essen and Kneser 1994).
DISCOUNT = 0.75

_SMALL_BYTES = 30e6  # A model of this size stays whole.
_FEWEST_LABELS = 32  # With fewer, most of a row's weights matter.
_LOST_SHARE = 0.02  # of the importance of all the weights
_MOST_KEPT = 1 / 6  # A weight and its place take three times the room, so this halves the file.
# Floats from 0 up are in the order of their bits, so the high bits sort them into narrow bins.
_BITS_WITHIN_BIN = 20
_BINS = 1 << (32 - _BITS_WITHIN_BIN)


def _importances(weights: Floats, uses: Doubles) -> Iterator[tuple[Floats, Floats]]:
    """Yield views of a few rows, with the expected square of what each weight adds to a score."""
    expected_uses = (uses - DISCOUNT).clip(min=0).astype(np.float32)[:, np.newaxis]
    start = 0
    for rows in row_slices(weights):
        importances = np.square(rows)
        importances *= expected_uses[start : start + len(rows)]
        yield rows, importances
        start += len(rows)


def prune(weights: Floats, uses: Doubles) -> bool:
    """Set the least important `weights` to zero, if that lets a large model be far smaller.

    :param weights: What each feature, in a row, adds to the score of each label.
    :param uses: How often each feature occurred in training.
    :return: Whether they were pruned.
    """
    label_count = weights.shape[1]
    dense_bytes = weights.nbytes * np.mean(uses > 0)  # Rows that are never used are not stored.
    if dense_bytes <= _SMALL_BYTES or not _FEWEST_LABELS <= label_count <= MOST_SPARSE_LABELS:
        return False
    sums = np.zeros(_BINS)
    counts = np.zeros(_BINS, np.int64)
    for _, importances in _importances(weights, uses):
        positive = importances.ravel().compress(importances.ravel() > 0)
        bins = positive.view(np.int32) >> _BITS_WITHIN_BIN
        sums += np.bincount(bins, positive, _BINS)
        counts += np.bincount(bins, minlength=_BINS)
    first_kept = np.searchsorted(sums.cumsum(), _LOST_SHARE * sums.sum())
    if not np.isfinite(sums).all() or counts[first_kept:].sum() > _MOST_KEPT * weights.size:
        return False

    least = np.int32(first_kept << _BITS_WITHIN_BIN).view(np.float32)
    for rows, importances in _importances(weights, uses):
        is_kept = importances >= least
        # A row keeps its greatest weight in any case, so that no word is left without a vector.
        is_kept[np.arange(len(rows)), importances.argmax(axis=1)] = True
        rows *= is_kept
    return True


def with_sparse_rows(parts: ClassifierParts) -> ClassifierParts:
    """Return a classifier whose weights were pruned, without their zeros."""
    word_count, size = parts.word_rows.shape
    entries = nonzero_entries(whole(parts.word_rows), whole(parts.ngram_rows))
    rows = SparseRows.of(*entries, shape=(word_count + len(parts.ngram_rows), size))
    return replace(
        parts, word_rows=rows.first(word_count), ngram_rows=rows.part(slice(word_count, None))
    )
