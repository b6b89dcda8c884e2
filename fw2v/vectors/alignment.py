"""Rotating one set of vectors into the space of another (orthogonal Procrustes)."""

from dataclasses import dataclass

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.settings.analysis import AlignSettings
from fw2v.system.streams import examples
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats
from fw2v.vectors.cosines import inverses, lengths
from fw2v.vectors.word_vectors import WordVectors

_ANCHORS_PER_DIM = 2  # as few anchors as dimensions would fit even by chance
_FOLDS = 5
_POOR_FIT = 0.3


@dataclass(frozen=True)
class Alignment:
    vectors: WordVectors
    rotation: Floats  # other.matrix @ rotation is aligned
    anchors: list[str]
    cosine: float  # the mean over the anchors
    held_out_cosine: float  # the same, cross-validated


def _ranks(vectors: WordVectors) -> dict[str, int]:
    """Return the row, which is the frequency rank, of each real word with a nonzero vector."""
    rows = np.flatnonzero(inverses(lengths(vectors.matrix))).tolist()
    words = vectors.words
    return {words[k]: k for k in reversed(rows) if words[k] not in (SENTENCE_END, UNKNOWN_WORD)}


def _rotation(moving: Floats, fixed: Floats) -> Floats:
    from scipy.linalg import orthogonal_procrustes

    return orthogonal_procrustes(moving.astype(float), fixed.astype(float))[0].astype(np.float32)


def _cosines(moving: Floats, fixed: Floats, rotation: Floats) -> Floats:
    return np.einsum("ij,ij->i", moving @ rotation, fixed)


def _held_out_cosine(moving: Floats, fixed: Floats) -> float:
    folds = (np.arange(len(moving)) % _FOLDS == fold for fold in range(_FOLDS))
    found = [_cosines(moving[f], fixed[f], _rotation(moving[~f], fixed[~f])) for f in folds]
    return float(np.concatenate(found).mean())


def align(base: WordVectors, other: WordVectors, settings: AlignSettings) -> Alignment:
    if base.size != other.size:
        raise Fw2vError(
            f"The vectors have sizes {base.size} and {other.size}, and a rotation keeps the size. "
            "Train both with one -size."
        )
    ours, theirs = _ranks(base), _ranks(other)
    shared = sorted(ours.keys() & theirs.keys(), key=lambda w: (max(ours[w], theirs[w]), ours[w]))
    anchors, needed = shared[: settings.anchors or None], _ANCHORS_PER_DIM * base.size
    if len(shared) < needed:
        raise Fw2vError(
            f"The vectors share only {len(shared):,} word(s), and size {base.size} needs "
            f"{needed:,}. One has {examples(base.words[1:])}, and the other "
            f"{examples(other.words[1:])}."
        )
    if len(anchors) < needed:
        raise Fw2vError(f"Size {base.size} needs -anchors {needed} or more.")
    fixed = base.unit_vectors([ours[word] for word in anchors])
    moving = other.unit_vectors([theirs[word] for word in anchors])
    rotation, held_out = _rotation(moving, fixed), _held_out_cosine(moving, fixed)
    if held_out < _POOR_FIT:
        log.warning(
            f"The two spaces hardly agree: held-out words get a mean cosine of {held_out:.2f}. "
            "Do not compare their vectors."
        )
    vectors = other.rotated(rotation)
    cosine = float(_cosines(moving, fixed, rotation).mean())
    return Alignment(vectors, rotation, anchors, cosine, held_out)
