"""Predicting words: a context's mean input vector times every output vector."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.types import Doubles, Floats, Longs

LogSums = Callable[[Floats], Doubles]


class Contexts(NamedTuple):
    """The words of several contexts, in turn. Context c has those from `starts[c]` to the next."""

    rows: Longs  # -1 for a word that is composed from its n-grams
    vectors: Floats  # their input vectors
    starts: Longs

    @classmethod
    def single(cls, rows: Sequence[int], vectors: Floats) -> "Contexts":
        return cls(np.array(rows, np.int64), vectors, np.array([0, len(rows)]))

    @property
    def lengths(self) -> Longs:
        return np.diff(self.starts)

    @property
    def owners(self) -> Longs:
        """The number of the context that each word is in."""
        return np.repeat(np.arange(len(self.starts) - 1), self.lengths)

    def sums(self, weights: Doubles) -> Floats:
        """Return each context's weighted sum of vectors."""
        weighted = self.vectors * weights.astype(np.float32)[:, np.newaxis]
        sums, filled = (
            np.zeros((len(self.lengths), weighted.shape[1]), np.float32),
            self.lengths > 0,
        )
        if filled.any():
            sums[filled] = np.add.reduceat(weighted, self.starts[:-1][filled])
        return sums

    def exclude_from(self, scores: Floats) -> None:
        """Give each context's own words a score of -inf."""
        scores[self.owners[self.rows >= 0], self.rows[self.rows >= 0]] = -np.inf


def log_sums(scores: Floats) -> Doubles:
    """Return the logarithm of the softmax's denominator for each row."""
    highest = scores.max(axis=1, initial=np.finfo(np.float32).min)
    sums = np.exp(scores - highest[:, np.newaxis]).sum(axis=1, dtype=float)
    return highest + np.log(sums.clip(1))


class Predictor:
    """Predicts the other words of a text, by the softmax over all words."""

    def __init__(self, outputs: Floats) -> None:
        self._outputs = outputs
        # An output vector that was never trained is zero, and would beat every negative score.
        self._untrained = np.flatnonzero(~outputs.any(axis=1))

    def _products(self, hidden: Floats, out: Floats | None) -> Floats:
        scores: Floats = np.matmul(hidden, self._outputs.T, out=out)
        scores[:, self._untrained] = -np.inf
        return scores

    def logits(self, contexts: Contexts, out: Floats | None = None) -> Floats:
        """Return every word's score for each context, the context's own words included."""
        lengths = contexts.lengths
        scores = self._products(contexts.sums(1 / np.repeat(lengths, lengths)), out)
        scores[lengths == 0] = -np.inf
        return scores

    def scores(
        self, contexts: Contexts, log_sums_of: LogSums = log_sums, out: Floats | None = None
    ) -> tuple[Floats, Doubles]:
        """Return a row of scores for each context, and what to subtract for log probabilities.

        A word that cannot be an answer has -inf. The scores go to `out`, if it is given.
        """
        scores = self.logits(contexts, out)
        normalizers = log_sums_of(scores)
        contexts.exclude_from(scores)
        return scores, normalizers


def softmax(scores: Floats) -> Floats:
    exps: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exps / exps.sum(axis=-1, keepdims=True)
