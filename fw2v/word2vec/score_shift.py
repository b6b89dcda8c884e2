"""Recovering the `-score-shift` of a model from fastText's file, which has no place for it."""

import math

import numpy as np

from fw2v.tokens.inspection import evenly_among_tokens
from fw2v.vectors.word_vectors import WordVectors

_INPUTS, _OUTPUTS = 200, 4000  # that are sampled
_LEAST_SHIFT = 1  # less is taken for none
_PERCENTILE = 10  # of the inputs, as one input alone overstates CBOW's scores


def estimate_shift(vectors: WordVectors) -> float:
    """Return the shift S at which a word's partners have probabilities that add up to 1.

    With k negatives, that sum is k times the mean of exp(score - S) over the noise.
    """
    counts, negatives = vectors.counts, vectors.record.settings.get("negative")
    if counts is None or not negatives:
        return 0
    inputs = vectors.inputs[evenly_among_tokens(np.sqrt(counts).astype(int), _INPUTS)]
    noise = evenly_among_tokens((counts**0.75).astype(int), _OUTPUTS)
    scores = (inputs @ vectors.trained_matrices["outputs"][noise].T).astype(float)
    shift = math.log(negatives) + np.percentile(np.logaddexp.reduce(scores, 1), _PERCENTILE)
    shift -= math.log(_OUTPUTS)
    return round(min(float(shift), 10), 1) if shift >= _LEAST_SHIFT else 0
