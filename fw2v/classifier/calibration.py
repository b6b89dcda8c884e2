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

_LOWEST, _HIGHEST = (0.02, -np.inf), (50, np.inf)  # of the factor and the shift
_MAX_TRIALS, _TOLERANCE, _MAX_SCORE = 60, 3e-3, 30
# People leave out tags that apply, so even the surest of several labels is often not given.
_CEILINGS = 1, 0.97, 0.93, 0.88, 0.82


class _Fit(NamedTuple):
    """The loss at some factor and shift, with its derivatives by them."""

    loss: float
    gradient: Doubles
    hessian: Doubles


def _softmax_fit(products: Doubles, targets: Doubles, at: Doubles) -> _Fit:
    scores = at[0] * (products - products.max(axis=1, keepdims=True))
    logs = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
    centred = products - (np.exp(logs) * products).sum(axis=1, keepdims=True)
    gradient, variance = -(targets * centred).sum(), (np.exp(logs) * centred**2).sum()
    return _Fit(-(targets * logs).sum(), np.array([gradient, 0]), np.diag([variance, 1]))


def _logistic_fit(products: Doubles, targets: Doubles, ceiling: float, at: Doubles) -> _Fit:
    """Under a `ceiling` below 1, the Fisher information stands in for the Hessian."""
    sigmoids = 1 / (1 + np.exp((at[1] - at[0] * products).clip(-_MAX_SCORE, _MAX_SCORE)))
    probabilities = ceiling * sigmoids
    ratios = (1 - sigmoids) / (1 - probabilities)
    errors, slopes = (probabilities - targets) * ratios, probabilities * (1 - sigmoids) * ratios
    mixed = -(slopes * products).sum()
    return _Fit(
        -(targets * np.log(probabilities) + (1 - targets) * np.log1p(-probabilities)).sum(),
        np.array([(errors * products).sum(), -errors.sum()]),
        np.array([[(slopes * products**2).sum(), mixed], [mixed, slopes.sum()]]),
    )


def _minimized(fit_at: Callable[[Doubles], _Fit], best: Doubles) -> tuple[float, Doubles]:
    """Return the least loss, with its factor and shift."""
    fit, length = fit_at(best), 1.0
    for _ in range(_MAX_TRIALS):
        step = np.linalg.solve(fit.hessian + 1e-9 * np.eye(2), fit.gradient)
        trial = np.clip(best - length * step, _LOWEST, _HIGHEST)
        if np.abs(trial - best).max() < _TOLERANCE:
            break
        if (found := fit_at(trial)).loss < fit.loss:
            best, fit, length = trial, found, 1.0
        else:
            length /= 4
    return fit.loss, best


def calibrate(parts: ClassifierParts, scores: Floats, targets: Floats) -> None:
    """Scale the outputs of `parts`, and set their link, to give the `targets` the least loss.

    Both arguments have a row for each text: its dot products, and 1 for each of its labels.
    """
    labelled, is_softmax = targets.any(axis=1), parts.loss == SOFTMAX
    products, wanted = scores[labelled].astype(float), targets[labelled].astype(float)
    if not len(wanted):
        return
    if is_softmax:
        wanted /= wanted.sum(axis=1, keepdims=True)
    # As Platt does, allow for one more error, so that a test without any gives no certainty.
    wanted += (wanted.mean() - wanted) * 2 / (len(wanted) + 2)

    least, best = np.inf, np.array([1, parts.link[0]])
    if is_softmax:
        best = _minimized(functools.partial(_softmax_fit, products, wanted), best)[1]
    for ceiling in () if is_softmax else _CEILINGS:
        loss, found = _minimized(functools.partial(_logistic_fit, products, wanted, ceiling), best)
        if loss >= least:
            break
        least, best, parts.link[1] = loss, found, ceiling
    parts.outputs[:] *= np.float32(best[0])
    parts.link[0] = best[1]
