"""Word classes, by the C tool's spherical k-means."""

import numpy as np

from fw2v.types import Floats, Longs

_ROUNDS = 10
_SCORES_AT_ONCE = 1 << 22


def word_classes(matrix: Floats, classes: int) -> Longs:
    """Return each row's class. Row r starts in class r mod `classes`."""
    classes = min(classes, len(matrix))
    labels = np.arange(len(matrix)) % classes
    step = max(1, _SCORES_AT_ONCE // max(classes, matrix.shape[1]))
    spans = [slice(start, start + step) for start in range(0, len(matrix), step)]
    for _ in range(_ROUNDS):
        centres = np.zeros((classes, matrix.shape[1]), np.float32)
        for span in spans:
            centres += (labels[span] == np.arange(classes)[:, np.newaxis]) @ matrix[span]
        lengths = np.linalg.norm(centres, axis=1)
        alive = np.flatnonzero(lengths)  # a class that has emptied stays empty
        directions = centres[alive] / lengths[alive, np.newaxis]
        for span in spans:
            labels[span] = alive[(matrix[span] @ directions.T).argmax(axis=1)]
    return labels
