"""Word classes, by the C tool's spherical k-means."""

import numpy as np

from fw2v.types import Floats, Longs

_ROUNDS = 10  # The C tool runs as many.
_SCORES_AT_ONCE = 1 << 22


def word_classes(matrix: Floats, classes: int) -> Longs:
    """Return each row's class. Row r starts in class r mod `classes`."""
    classes = min(classes, len(matrix))
    labels = np.arange(len(matrix)) % classes
    rows_at_once = max(1, _SCORES_AT_ONCE // max(classes, matrix.shape[1]))
    spans = [slice(start, start + rows_at_once) for start in range(0, len(matrix), rows_at_once)]
    for _ in range(_ROUNDS):
        centres = np.zeros((classes, matrix.shape[1]), np.float32)
        for span in spans:
            membership = labels[span] == np.arange(classes)[:, np.newaxis]
            centres += membership @ matrix[span]
        lengths = np.linalg.norm(centres, axis=1)
        # A class that has emptied has no direction, and so stays empty.
        occupied = np.flatnonzero(lengths)
        directions = centres[occupied] / lengths[occupied, np.newaxis]
        for span in spans:
            scores = matrix[span] @ directions.T
            labels[span] = occupied[scores.argmax(axis=1)]
    return labels
