"""Rotating one set of vectors into the space of another (orthogonal Procrustes)."""

from dataclasses import dataclass

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.records import ClassifierRecord
from fw2v.progress import log
from fw2v.settings.analysis import AlignSettings
from fw2v.system.streams import examples
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats
from fw2v.vectors.cosines import inverses, lengths
from fw2v.vectors.word_vectors import WordVectors

_ANCHORS_PER_DIM = 2  # As few anchors as dimensions would fit even by chance.
_FOLDS = 5
_POOR_FIT = 0.3  # A held-out cosine below this gets a warning.


@dataclass(frozen=True)
class Alignment:
    """One model rotated into the space of another, and how well the two then agree.

    :param vectors: The rotated model.
    :param rotation: The orthogonal matrix by which its vectors were multiplied, on the right.
    :param anchors: The shared words to which the rotation was fitted.
    :param cosine: The mean cosine between an anchor's two vectors, after the rotation.
    :param held_out_cosine: The same, with each anchor left out of the fit, by cross-validation.
    """

    vectors: WordVectors
    rotation: Floats
    anchors: list[str]
    cosine: float
    held_out_cosine: float


def _ranks(vectors: WordVectors) -> dict[str, int]:
    """Return the row, which is the frequency rank, of each real word with a nonzero vector."""
    rows = np.flatnonzero(inverses(lengths(vectors.matrix))).tolist()
    words = vectors.words
    # In reverse, the first row of a repeated word is the one that stays.
    ranks = {words[row]: row for row in reversed(rows)}
    ranks.pop(SENTENCE_END, None)
    ranks.pop(UNKNOWN_WORD, None)
    return ranks


def _rotation(moving: Floats, fixed: Floats) -> Floats:
    """Solve the orthogonal Procrustes problem: the rotation of `moving` nearest to `fixed`."""
    left, _, right = np.linalg.svd(moving.astype(float).T @ fixed.astype(float))
    return (left @ right).astype(np.float32)


def _cosines(moving: Floats, fixed: Floats, rotation: Floats) -> Floats:
    """Return the cosine of each rotated row with its counterpart. Both have length 1."""
    return np.einsum("ij,ij->i", moving @ rotation, fixed)


def _held_out_cosine(moving: Floats, fixed: Floats) -> float:
    cosines = []
    for fold in range(_FOLDS):
        is_held_out = np.arange(len(moving)) % _FOLDS == fold
        rotation = _rotation(moving[~is_held_out], fixed[~is_held_out])
        cosines.append(_cosines(moving[is_held_out], fixed[is_held_out], rotation))
    return float(np.concatenate(cosines).mean())


def _shared_words(base_ranks: dict[str, int], other_ranks: dict[str, int]) -> list[str]:
    """Return the words of both models, with those first that are frequent in both."""

    def order(word: str) -> tuple[int, int]:
        worse_rank = max(base_ranks[word], other_ranks[word])
        return worse_rank, base_ranks[word]

    return sorted(base_ranks.keys() & other_ranks.keys(), key=order)


def align(base: WordVectors, other: WordVectors, settings: AlignSettings) -> Alignment:
    """Rotate `other` so that the words it shares with `base` come nearest to their places there."""
    if base.size != other.size:
        raise Fw2vError(
            f"The vectors have sizes {base.size} and {other.size}, and a rotation keeps the size. "
            "Train both with one -size."
        )
    base_ranks = _ranks(base)
    other_ranks = _ranks(other)
    shared = _shared_words(base_ranks, other_ranks)
    needed = _ANCHORS_PER_DIM * base.size
    if len(shared) < needed:
        has_classifier = any(isinstance(model.record, ClassifierRecord) for model in (base, other))
        cause = " A classifier spells out no word that only one of its texts had."
        raise Fw2vError(
            f"The vectors share only {len(shared):,} word(s), and size {base.size} needs "
            f"{needed:,}. One has {examples(base.words[1:])}, and the other "
            f"{examples(other.words[1:])}.{cause if has_classifier else ''}"
        )
    anchors = shared[: settings.anchors or None]
    if len(anchors) < needed:
        raise Fw2vError(f"Size {base.size} needs -anchors {needed} or more.")
    fixed = base.unit_vectors([base_ranks[word] for word in anchors])
    moving = other.unit_vectors([other_ranks[word] for word in anchors])
    rotation = _rotation(moving, fixed)
    held_out_cosine = _held_out_cosine(moving, fixed)
    if held_out_cosine < _POOR_FIT:
        log.warning(
            "The two spaces hardly agree: held-out words get a mean cosine of "
            f"{held_out_cosine:.2f}. Do not compare their vectors."
        )
    return Alignment(
        vectors=other.rotated(rotation),
        rotation=rotation,
        anchors=anchors,
        cosine=float(_cosines(moving, fixed, rotation).mean()),
        held_out_cosine=held_out_cosine,
    )
