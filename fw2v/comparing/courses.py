"""Where a word's use divides its groups, and where each group stands between the two sides."""

from typing import NamedTuple

import numpy as np

from fw2v.comparing.permutations import Sample
from fw2v.comparing.results import Estimate, t_95
from fw2v.types import Doubles, Flags


class Course(NamedTuple):
    """A word's course through three or more groups, or through periods."""

    group: int  # the first period after the turn, or the group that is furthest from the others
    positions: dict[int, Estimate]  # of each group that has the word


def _squares_between(sample: Sample, later: Flags) -> float:
    """Return the sum of squares between two sides, without any document's product with itself."""
    later_share = np.average(later, weights=sample.weights)
    contrasts = sample.weights * (later - later_share)
    all_products = np.sum((contrasts @ sample.means) ** 2)
    self_products = contrasts**2 @ np.einsum("ij,ij->i", sample.means, sample.means)
    return float((all_products - self_products) / (later_share * (1 - later_share)))


def _centres(sample: Sample, side: Flags) -> tuple[Doubles, Doubles]:
    """Return the mean context of one side, and for each document that mean without it."""
    means = sample.means.astype(float)
    weights = (sample.weights * side).astype(float)
    centre = weights @ means / weights.sum()
    if side.sum() <= 1:  # Without its only document, the side would have no mean.
        return centre, np.tile(centre, (len(means), 1))
    sums_of_others = weights @ means - weights[:, np.newaxis] * means
    weights_of_others = (weights.sum() - weights)[:, np.newaxis]
    return centre, sums_of_others / weights_of_others


def _along(sample: Sample, later: Flags) -> Doubles:
    """Return how far each document lies along the line from the earlier side's mean to the later's.

    A document takes no part in the line on which it is measured, or noise would look like a step.
    """
    earlier_centre, line_starts = _centres(sample, ~later)
    later_centre, line_ends = _centres(sample, later)
    length = np.linalg.norm(later_centre - earlier_centre) + 1e-30
    offsets = sample.means.astype(float) - line_starts
    along = np.einsum("ij,ij->i", offsets, line_ends - line_starts) / length
    return along - np.average(along[~later], weights=sample.weights[~later])


def _positions(sample: Sample, along: Doubles) -> dict[int, Estimate]:
    """Return each group's weighted mean of `along`, with its interval."""
    groups, indices = np.unique(sample.groups, return_inverse=True)
    weights = sample.weights.astype(float)
    totals = np.bincount(indices, weights)
    centres = np.bincount(indices, weights * along) / totals
    # The variance is pooled, so that a period of one document has an interval too.
    freedom = max(len(sample.groups) - len(groups), 1)
    variance = weights @ (along - centres[indices]) ** 2 / freedom
    margins = t_95(freedom) * np.sqrt(variance / totals)
    return {
        int(group): Estimate(
            value=float(centre), low=float(centre - margin), high=float(centre + margin)
        )
        for group, centre, margin in zip(groups, centres, margins, strict=True)
    }


def course_of(sample: Sample, are_periods: bool, fewest: int) -> Course | None:
    """Divide the groups in two by least squares, and place each on the line between the sides.

    :param are_periods: Whether to divide them at a cut, rather than into one and the rest.
    :param fewest: The number of documents that each side must have.
    :return: The course, or None if no division leaves enough documents on each side.
    """
    divisions = {}
    for group in np.unique(sample.groups).tolist():
        later = sample.groups >= group if are_periods else sample.groups == group
        if min(later.sum(), (~later).sum()) >= fewest:
            divisions[group] = later
    if not divisions:
        return None
    best = max(divisions, key=lambda group: _squares_between(sample, divisions[group]))
    return Course(group=best, positions=_positions(sample, _along(sample, divisions[best])))
