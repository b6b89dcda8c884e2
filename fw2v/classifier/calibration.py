"""Fitting the sharpness of the probabilities to held-out texts: temperature and Platt scaling.

A score is a factor times a dot product, less a shift. Newton's method finds the two, as importing
an optimizer would take longer than many a whole training.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fw2v.formats.classifier import ClassifierParts
from fw2v.settings.classifier import SOFTMAX
from fw2v.types import Doubles, Floats

# A point of the search is an array of the factor and the shift, and stays within these bounds.
_LOWEST = (0.02, -np.inf)
_HIGHEST = (50, np.inf)
_MAX_TRIALS = 60
_TOLERANCE = 3e-3  # A shorter step ends the search.
_BACKTRACKING = 4  # A step that does not lower the loss is divided by this.
_DAMPING = 1e-9  # It is added to the Hessian's diagonal, so that there is always an inverse.
_MAX_SCORE = 30  # Within this, no sigmoid rounds to 0 or 1.
# People leave out tags that apply, so even the surest of several labels is often not given.
_CEILINGS = 1, 0.97, 0.93, 0.88, 0.82


class _Fit(NamedTuple):
    """The loss at some factor and shift, with its derivatives by them."""

    loss: float
    gradient: Doubles
    hessian: Doubles


def _softmax_fit(products: Doubles, targets: Doubles, point: Doubles) -> _Fit:
    """Measure the cross-entropy of a softmax, on which the shift has no effect."""
    factor = point[0]
    scores = factor * (products - products.max(axis=1, keepdims=True))
    log_probabilities = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
    probabilities = np.exp(log_probabilities)
    centred = products - (probabilities * products).sum(axis=1, keepdims=True)
    slope = -(targets * centred).sum()
    variance = (probabilities * centred**2).sum()
    return _Fit(
        loss=-(targets * log_probabilities).sum(),
        gradient=np.array([slope, 0]),
        hessian=np.diag([variance, 1]),
    )


def _logistic_fit(products: Doubles, targets: Doubles, ceiling: float, point: Doubles) -> _Fit:
    """Measure the cross-entropy of a sigmoid for each label, which rises only to `ceiling`.

    Under a ceiling below 1, the Fisher information stands in for the Hessian.
    """
    factor, shift = point
    negated_scores = (shift - factor * products).clip(-_MAX_SCORE, _MAX_SCORE)
    sigmoids = 1 / (1 + np.exp(negated_scores))
    probabilities = ceiling * sigmoids
    log_likelihoods = targets * np.log(probabilities) + (1 - targets) * np.log1p(-probabilities)

    # The slopes and the curvatures are the loss's first two derivatives by each score.
    ratios = (1 - sigmoids) / (1 - probabilities)
    slopes = (probabilities - targets) * ratios
    curvatures = probabilities * (1 - sigmoids) * ratios
    mixed = -(curvatures * products).sum()
    return _Fit(
        loss=-log_likelihoods.sum(),
        gradient=np.array([(slopes * products).sum(), -slopes.sum()]),
        hessian=np.array([[(curvatures * products**2).sum(), mixed], [mixed, curvatures.sum()]]),
    )


def _minimized(fit_at: Callable[[Doubles], _Fit], start: Doubles) -> tuple[float, Doubles]:
    """Return the least loss, with its factor and shift."""
    point = start
    fit = fit_at(point)
    step_length = 1.0
    for _ in range(_MAX_TRIALS):
        step = np.linalg.solve(fit.hessian + _DAMPING * np.eye(2), fit.gradient)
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


def calibrate(parts: ClassifierParts, scores: Floats, targets: Floats) -> None:
    """Scale the outputs of a classifier, and set its link, to give some texts the least loss.

    :param parts: The classifier, which is changed in place.
    :param scores: A row for each text, with its dot product with each label's output.
    :param targets: A row for each text, with 1 for each of its labels. A row of zeros is ignored.
    """
    is_labelled = targets.any(axis=1)
    if not is_labelled.any():
        return
    products = scores[is_labelled].astype(float)
    soft_targets = targets[is_labelled].astype(float)
    if parts.loss == SOFTMAX:
        soft_targets /= soft_targets.sum(axis=1, keepdims=True)
    # As Platt does, allow for one more error, so that a test without any gives no certainty.
    soft_targets += (soft_targets.mean() - soft_targets) * 2 / (len(soft_targets) + 2)

    best_point = np.array([1, parts.link[0]])
    if parts.loss == SOFTMAX:
        fit_at = functools.partial(_softmax_fit, products, soft_targets)
        _, best_point = _minimized(fit_at, start=best_point)
    else:
        # The ceiling is lowered for as long as that lowers the loss.
        least_loss = np.inf
        for ceiling in _CEILINGS:
            fit_at = functools.partial(_logistic_fit, products, soft_targets, ceiling)
            loss, point = _minimized(fit_at, start=best_point)
            if loss >= least_loss:
                break
            least_loss = loss
            best_point = point
            parts.link[1] = ceiling
    factor, shift = best_point
    parts.outputs[:] *= np.float32(factor)
    parts.link[0] = shift
