"""The parameters of a positional model: its weights, and the share of the inputs in its result."""

import math

import numpy as np

from fw2v.compute.memory import aligned_zeros
from fw2v.settings.models import TrainSettings
from fw2v.sgd.hot_rows import ThreadRows
from fw2v.sgd.positional import Positions
from fw2v.types import Floats, Longs
from fw2v.weights import offset_weights

# The inputs start at about this length. They then tell the words of a context apart from the first
# step on, which gets several points more of the analogies right than word2vec's short start.
INPUT_LENGTH = 1.6
# β is this for each dimension, as a weight's gradient shrinks with the size of the vectors.
_WEIGHT_RATE = 2e-5
# Under -add-context 1 the inputs are added at this share of the outputs' length.
_ADDED_LENGTH = 0.25


def starting_positions(settings: TrainSettings, chunk_length: int, smallest: float) -> Positions:
    """Return weights that are the fuzzy weights in every dimension, or 0 if below `smallest`."""
    fuzzy_weights = offset_weights(settings, smallest)
    weights = aligned_zeros(len(fuzzy_weights), settings.size)
    weights[:, : settings.size] = fuzzy_weights[:, np.newaxis]
    return Positions(
        weights=ThreadRows.of(weights),
        scale=np.float32(1 / fuzzy_weights.sum()),
        rate=np.float32(_WEIGHT_RATE * settings.size),
        chunk_length=chunk_length,
    )


def input_shares(inputs: Floats, outputs: Floats, positions: Floats, counts: Longs) -> Floats:
    """Return the factor on each dimension of the inputs that `-add-context 1` adds, as one row.

    It follows the dimension's mean weight. Where the weights of the offsets cancel, a dimension
    describes a word's neighbours and not the word, and is left out.
    """
    weights = positions.mean(axis=0, dtype=float)
    # Equal shares would give the length of rare words, and counts that of a few stop words.
    shares = np.sqrt(counts, dtype=np.float32)
    input_squares = np.einsum("i,ij,ij->j", shares, inputs, inputs) @ weights**2
    output_squares = np.einsum("i,ij,ij->j", shares, outputs, outputs).sum(dtype=float)
    scale = _ADDED_LENGTH * math.sqrt(output_squares / input_squares) if input_squares else 0.0
    row: Floats = (scale * weights).astype(np.float32)[np.newaxis]
    return row
