"""Predicting words: a context's mean input vector times every output vector."""

from collections.abc import Iterable

import numpy as np

from fw2v.types import Floats


class Predictor:
    def __init__(self, outputs: Floats) -> None:
        self._outputs = outputs
        # An output vector that was never trained is zero, and would beat every negative score.
        self._untrained = np.flatnonzero(~outputs.any(axis=1))

    def scores(self, contexts: Iterable[Floats]) -> Floats:
        """Return a row of scores for each context of one or more input vectors."""
        means = np.array([inputs.mean(axis=0) for inputs in contexts])
        scores: Floats = means @ self._outputs.T
        scores[:, self._untrained] = -np.inf
        return scores


def softmax(scores: Floats) -> Floats:
    exps: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exps / exps.sum(axis=-1, keepdims=True)
