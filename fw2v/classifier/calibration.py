"""Fitting the sharpness of the probabilities to held-out texts: temperature and Platt scaling.

A score is a factor times a dot product, less a shift. Newton's method fits them, as importing
an optimizer would take longer than many a whole training. Some errors come at any score, as from a
wrong or a missing label, so a ceiling may keep even the surest answer short of certainty.
Among many tags, a label also loses by the gap between its product and the text's highest. A
middling score is often right if it is a text's best, and seldom if another label is far ahead.

The fit favours the first label, whose probability is what a threshold is set on. With few examples
many labels cannot be known yet, and allowing for those would make even good answers seem unsure.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from fw2v.formats.classifier import ClassifierParts
from fw2v.settings.classifier import SOFTMAX
from fw2v.types import Doubles, Floats, Matrix

# A point of the search holds the factor, the shift and the gap's factor, within these bounds.
_LOWEST = (0.02, -np.inf, 0)
_HIGHEST = (50, np.inf, 5)
_USUAL_FACTOR = 0.5  # The margin of training leaves the scores too far apart.
_MAX_TRIALS = 60
_TOLERANCE = 3e-3  # A shorter step ends the search.
_BACKTRACKING = 4  # A step that does not lower the loss is divided by this.
_DAMPING = 1e-9  # It is added to the Hessian's diagonal, so that there is always an inverse.
_MAX_SCORE = 30  # Within this, no sigmoid rounds to 0 or 1.
_CEILINGS = 1, 0.99, 0.97, 0.93, 0.88, 0.82, 0.75, 0.66
# A ceiling may account for this share of the errors. Without a limit it could take all of a few,
# and the factor would then make a doubtful text seem as sure as any other.
_ERRORS_OF_CEILING = 0.6
_ERRORS_OF_CEILING_OF_TAGS = 0.75  # Of many tags, people often leave out one that applies.
_FIRST_LABEL_WEIGHT = 20  # Under sigmoids, a text's first label counts as so many others.
# Only a text's likeliest labels are fitted. Hundreds of hopeless ones would take most of the time,
# and would set the slope for the few that a threshold has to tell apart.
_MOST_FITTED = 20
_LEAST_DOUBT = 1e-12  # It keeps the logarithm of 1 - probability finite.


class HeldOut(NamedTuple):
    """The scores of examples that a model was not trained on. Each example has a row."""

    scores: Matrix[Floats]  # the dot product with each label's output
    targets: Matrix[Floats]  # 1 for each of its labels

    @classmethod
    def joined(cls, pieces: Iterable["HeldOut"]) -> "HeldOut":
        """Return the examples of all the `pieces`."""
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def labelled(self) -> "HeldOut":
        """Return the examples that have a label."""
        has_label = self.targets.any(axis=1)
        return HeldOut(self.scores[has_label], self.targets[has_label])

    def likeliest(self, count: int) -> "HeldOut":
        """Return only the `count` highest scores of each example, in any order."""
        if count >= self.scores.shape[1]:
            return self
        labels = np.argpartition(self.scores, -count, axis=1)[:, -count:]
        return HeldOut(*(np.take_along_axis(matrix, labels, axis=1) for matrix in self))


class Calibration(NamedTuple):
    """The way from dot products to probabilities."""

    is_softmax: bool
    factor: float
    shift: float
    ceiling: float
    gap_factor: float = 0

    def probabilities(self, products: Floats) -> Doubles:
        """Return the probabilities for a row of dot products for each text."""
        scores = self.factor * products.astype(float) - self.shift
        if not self.is_softmax:
            scores += self.gap_factor * (products - products.max(axis=1, keepdims=True))
            return self.ceiling / (1 + np.exp(-scores.clip(-_MAX_SCORE, _MAX_SCORE)))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        floor = (1 - self.ceiling) / scores.shape[1]
        return floor + self.ceiling * odds / odds.sum(axis=1, keepdims=True)

    def apply(self, parts: ClassifierParts) -> None:
        """Scale the outputs of a classifier, and set its link, in place."""
        parts.outputs[:] *= np.float32(self.factor)
        parts.link[:] = self.shift, self.ceiling, self.gap_factor / self.factor


class _Fit(NamedTuple):
    """The loss at a point of the search, with its derivatives there."""

    loss: float
    gradient: Doubles
    hessian: Doubles


def _softmax_fit(
    gaps: Floats, is_right: Doubles, weights: Doubles, ceiling: float, point: Doubles
) -> _Fit:
    """Measure how well a softmax tells whether its first label is right. Only the factor counts.

    The Fisher information stands in for the Hessian.

    :param gaps: Each label's dot product, less that of the text's first label.
    :param ceiling: What multiplies the softmax. All labels share the rest equally.
    """
    odds = np.exp(np.float32(point[0]) * gaps)
    shares = 1 / odds.sum(axis=1, dtype=float)
    probabilities = ceiling * shares + (1 - ceiling) / gaps.shape[1]
    doubts = (1 - probabilities).clip(min=_LEAST_DOUBT)
    log_likelihoods = is_right * np.log(probabilities) + (1 - is_right) * np.log(doubts)
    slopes = -ceiling * shares**2 * (odds * gaps).sum(axis=1)  # of the probability, by the factor
    information = weights / (probabilities * doubts)
    return _Fit(
        loss=-(weights * log_likelihoods).sum(),
        gradient=np.array([(information * (probabilities - is_right) * slopes).sum(), 0, 0]),
        hessian=np.diag([(information * slopes**2).sum(), 1, 1]),
    )


def _logistic_fit(
    terms: Doubles, targets: Doubles, weights: Doubles, ceiling: float, point: Doubles
) -> _Fit:
    """Measure the cross-entropy of a sigmoid for each label, which rises only to `ceiling`.

    Under a ceiling below 1, the Fisher information stands in for the Hessian.

    :param terms: A row for each number of the `point`, with what it multiplies in each score.
    """
    negated_scores = -np.einsum("i,ij->j", point, terms).clip(-_MAX_SCORE, _MAX_SCORE)
    sigmoids = 1 / (1 + np.exp(negated_scores))
    probabilities = ceiling * sigmoids
    log_likelihoods = targets * np.log(probabilities) + (1 - targets) * np.log1p(-probabilities)

    # The slopes and the curvatures are the loss's first two derivatives by each score.
    ratios = (1 - sigmoids) / (1 - probabilities)
    slopes = weights * (probabilities - targets) * ratios
    curvatures = weights * probabilities * (1 - sigmoids) * ratios
    return _Fit(
        loss=-(weights * log_likelihoods).sum(),
        gradient=np.einsum("ij,j->i", terms, slopes),
        hessian=np.einsum("ij,kj->ik", terms * curvatures, terms),
    )


def _minimized(fit_at: Callable[[Doubles], _Fit], start: Doubles) -> tuple[float, Doubles]:
    """Return the least loss, with its point."""
    point = start
    fit = fit_at(point)
    step_length = 1.0
    for _ in range(_MAX_TRIALS):
        # A number that presses against its bound stays there, and the others move without it.
        is_free = np.where(fit.gradient > 0, point > _LOWEST, point < _HIGHEST)
        hessian = fit.hessian * np.outer(is_free, is_free) + _DAMPING * np.eye(len(point))
        step = np.linalg.solve(hessian, fit.gradient * is_free)
        trial = np.clip(point - step_length * step, _LOWEST, _HIGHEST)
        if np.abs(trial - point).max() < _TOLERANCE:
            break
        trial_fit = fit_at(trial)
        if trial_fit.loss < fit.loss:
            point = trial
            fit = trial_fit
            step_length = 1.0
        else:
            step_length /= _BACKTRACKING
    return fit.loss, point


def fit_calibration(
    held_out: HeldOut, loss: str, shift: float, label_weights: Doubles | None = None
) -> Calibration:
    """Return the calibration that suits the `held_out` examples best.

    :param loss: The classifier's loss, SOFTMAX or ONE_VS_ALL.
    :param shift: The shift from which the search starts, and which stays if there is no example.
    :param label_weights: The weight of an example of each label, and then of one that has none.
    """
    is_softmax = loss == SOFTMAX
    best = Calibration(is_softmax, factor=1, shift=shift, ceiling=1)
    scores, targets = held_out.labelled() if is_softmax else held_out
    if not len(scores):
        return best
    weights = np.ones(len(scores))
    if label_weights is not None:
        shares = np.column_stack([targets, ~targets.any(axis=1)]).astype(float)
        weights = (shares * label_weights).sum(axis=1) / shares.sum(axis=1)
    has_many_tags = not is_softmax and scores.shape[1] > _MOST_FITTED
    if has_many_tags:
        scores, targets = held_out.likeliest(_MOST_FITTED)
    products = scores.astype(float)
    soft_targets = targets.astype(float)
    if is_softmax:
        soft_targets /= soft_targets.sum(axis=1, keepdims=True)
    # As Platt does, allow for one more error, so that a test without any gives no certainty.
    soft_targets += (soft_targets.mean() - soft_targets) * 2 / (len(soft_targets) + 2)
    first_labels = np.arange(len(scores)), products.argmax(axis=1)

    gaps = scores - scores.max(axis=1, keepdims=True)
    if is_softmax:
        fit_under = functools.partial(_softmax_fit, gaps, soft_targets[first_labels], weights)
        best = best._replace(factor=_USUAL_FACTOR)
    else:
        entry_weights = np.ones(products.shape) * weights[:, np.newaxis]
        entry_weights[first_labels] *= _FIRST_LABEL_WEIGHT
        gaps *= has_many_tags  # A few tags are separate questions, and do not compete.
        terms = np.stack([products.ravel(), np.full(products.size, -1), gaps.ravel()])
        fit_under = functools.partial(
            _logistic_fit, terms, soft_targets.ravel(), entry_weights.ravel()
        )

    # The ceiling is lowered for as long as that lowers the loss.
    share_of_errors = _ERRORS_OF_CEILING_OF_TAGS if has_many_tags else _ERRORS_OF_CEILING
    lowest_ceiling = 1 - share_of_errors * (1 - targets[first_labels].mean())
    least_loss = np.inf
    for ceiling in _CEILINGS:
        if ceiling < lowest_ceiling:
            break
        fit_at = functools.partial(fit_under, ceiling)
        start = np.array([best.factor, best.shift, best.gap_factor], float)
        total_loss, point = _minimized(fit_at, start)
        if total_loss >= least_loss:
            break
        least_loss = total_loss
        factor, shift, gap_factor = point.tolist()
        best = Calibration(is_softmax, factor, shift, ceiling, gap_factor)
    return best
