"""Recovering the `-score-shift` of a model from fastText's file, which has no place for it."""

import math

import numpy as np

from fw2v.tokens.inspection import evenly_among_tokens
from fw2v.vectors.word_vectors import WordVectors

_SAMPLED_INPUTS = 200
_SAMPLED_OUTPUTS = 4000
_NOISE_EXPONENT = 0.75
_LEAST_SHIFT = 1  # A smaller estimate is taken to mean that the model has no shift.
_MOST_SHIFT = 10  # -score-shift accepts no more.
# A low percentile of the inputs is taken, as one input alone overstates CBOW's scores.
_PERCENTILE = 10


def estimate_shift(vectors: WordVectors) -> float:
    """Return the shift S at which a word's partners have probabilities that add up to 1.

    With k negatives, that sum is k times the mean of exp(score - S) over the noise.
    """
    counts = vectors.counts
    negatives = vectors.record.settings.get("negative")
    if counts is None or not negatives:
        return 0
    input_rows = evenly_among_tokens(np.sqrt(counts).astype(int), _SAMPLED_INPUTS)
    noise_rows = evenly_among_tokens((counts**_NOISE_EXPONENT).astype(int), _SAMPLED_OUTPUTS)
    inputs = vectors.inputs[input_rows]
    outputs = vectors.trained_matrices["outputs"][noise_rows]
    scores = (inputs @ outputs.T).astype(float)
    log_sums = np.logaddexp.reduce(scores, axis=1)
    shift = math.log(negatives) + np.percentile(log_sums, _PERCENTILE) - math.log(_SAMPLED_OUTPUTS)
    return round(min(float(shift), _MOST_SHIFT), 1) if shift >= _LEAST_SHIFT else 0
