"""The matrices that only a positional model has, and the vectors that follow from them.

`-positional 1` trains `inputs` x, `outputs` o and the weights p. A word's vector is

    (o + x ⊙ input_shares) @ rotation

where the last two are absent from most models. They are stored, and an update keeps them, so that a
word whose rows stay as they were keeps its vector.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fw2v.settings.models import WeightSettings
from fw2v.system.checked import LazyRows, whole
from fw2v.types import Floats
from fw2v.weights import offset_weights

POSITIONS = "positions"  # p: a row for each offset from -window to window, with zeros for offset 0
INPUT_SHARES = "input-shares"  # one row, under -add-context 1
# The weights act on each dimension by itself, so `align` cannot rotate the trained rows.
ROTATION = "rotation"
OF_POSITIONAL_MODEL = POSITIONS, INPUT_SHARES, ROTATION


def positional_vectors(matrices: Mapping[str, LazyRows]) -> Floats:
    """Return the word vectors of a positional model, before any `-center 1`."""
    inputs = whole(matrices["inputs"])
    outputs = whole(matrices["outputs"])
    if INPUT_SHARES in matrices:
        vectors = inputs * whole(matrices[INPUT_SHARES])
        vectors += outputs
    else:
        # An output vector starts at zero, which has no direction. So a word that was never trained
        # gets its random input vector, as in the other models.
        vectors = np.where(outputs.any(axis=1, keepdims=True), outputs, inputs)
    if ROTATION in matrices:
        vectors = vectors @ whole(matrices[ROTATION])
    return vectors


def mean_weights(positions: Floats, flags: Mapping[str, Any]) -> Floats:
    """Return each dimension's weight for a context whose words may stand at any offset.

    :param flags: The model's stored settings.
    """
    total = offset_weights(WeightSettings.stored_in(flags)).sum()
    weights: Floats = positions.sum(axis=0) / np.float32(total)
    return weights


def context_vectors(matrices: Mapping[str, LazyRows], flags: Mapping[str, Any]) -> Floats:
    """Return the vectors whose mean over a context, times a word's output vector, is its score.

    They are the weighted inputs, in the same space as the word vectors.

    :param flags: The model's stored settings.
    """
    vectors = whole(matrices["inputs"]) * mean_weights(whole(matrices[POSITIONS]), flags)
    return vectors @ whole(matrices[ROTATION]) if ROTATION in matrices else vectors


def positional_rows(flags: Mapping[str, Any], size: int) -> dict[str, int]:
    """Return the number of rows in each of these matrices, for a positional model's `flags`."""
    offsets = 2 * WeightSettings.stored_in(flags).window + 1
    return {POSITIONS: offsets, INPUT_SHARES: 1, ROTATION: size}
