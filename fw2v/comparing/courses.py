"""Where a word's use divides its groups, and where each group stands between the two sides."""

from typing import NamedTuple

import numpy as np

from fw2v.comparing.permutations import Sample
from fw2v.types import Doubles, Flags

Position = tuple[float, float, float]  # with the ends of its 95% interval


class Course(NamedTuple):
    group: int  # the first period after the turn, or the group that is furthest from the others
    positions: dict[int, Position]  # of each group that has the word


def _between(sample: Sample, later: Flags) -> float:
    """Return the sum of squares between two sides, without any document's product with itself."""
    signs = sample.weights * (later - (share := np.average(later, weights=sample.weights)))
    own = signs**2 @ np.einsum("ij,ij->i", sample.means, sample.means)
    return float((np.sum((signs @ sample.means) ** 2) - own) / (share * (1 - share)))


def _along(sample: Sample, later: Flags) -> Doubles:
    """Return how far each document lies along the line from the earlier side's mean to the later's.

    A document takes no part in the line on which it is measured, or noise would look like a step.
    """
    means, centres, held_out = sample.means.astype(float), [], []
    for side in ~later, later:
        weights = (sample.weights * side).astype(float)
        centres.append(weights @ means / weights.sum())
        rest = (weights.sum() - weights)[:, np.newaxis]
        others = weights @ means - weights[:, np.newaxis] * means
        held_out.append(others / rest if side.sum() > 1 else np.tile(centres[-1], (len(means), 1)))
    length = np.linalg.norm(centres[1] - centres[0]) + 1e-30
    along = np.einsum("ij,ij->i", means - held_out[0], held_out[1] - held_out[0]) / length
    return along - np.average(along[~later], weights=sample.weights[~later])


def course_of(sample: Sample, are_periods: bool, fewest: int) -> Course | None:
    """Divide the groups in two by least squares, with `fewest` documents or more on each side.

    Periods are divided at a cut, and other groups into one and the rest.
    """
    from scipy.stats import t

    groups, weights = sample.groups, sample.weights.astype(float)
    present, indices = np.unique(groups, return_inverse=True)
    sides = {own: groups >= own if are_periods else groups == own for own in present.tolist()}
    allowed = [own for own, later in sides.items() if min(later.sum(), (~later).sum()) >= fewest]
    if not allowed:
        return None
    best = max(allowed, key=lambda own: _between(sample, sides[own]))
    along, totals = _along(sample, sides[best]), np.bincount(indices, weights)
    centres, freedom = np.bincount(indices, weights * along) / totals, len(groups) - len(present)
    # The variance is pooled, so that a period of one document has an interval too.
    variance = weights @ (along - centres[indices]) ** 2 / max(freedom, 1)
    margins = t.ppf(0.975, max(freedom, 1)) * np.sqrt(variance / totals)
    ends = zip(
        centres.tolist(), (centres - margins).tolist(), (centres + margins).tolist(), strict=True
    )
    return Course(best, dict(zip(present.tolist(), ends, strict=True)))
