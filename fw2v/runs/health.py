"""The check that ends every run: whether its vectors can have learned anything."""

import math
from typing import Any

import numpy as np

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.trainer import Trainer
from fw2v.formats.records import ModelRecord
from fw2v.progress import log
from fw2v.settings.models import CLASSIC, FitSettings, TrainSettings
from fw2v.tokens.inspection import evenly_among_tokens
from fw2v.vectors.word_vectors import WordVectors

_SAMPLED_WORDS = 5000
# Vectors are too alike if their mean cosines over words and over tokens are both above the lower
# limit, and either is above the higher. In healthy vectors too the rarest words are alike, but
# they make few of the tokens.
_HIGHER_COSINE = 0.8
_LOWER_COSINE = 0.5
_COSINE_PER_SHIFT = 0.05  # A shift of the scores leaves healthy vectors less alike.
_SMALLEST_JUDGED_SIZE = 8  # In fewer dimensions, vectors have no room to point apart.
# Trained vectors are tens of times as long as they started, or else small in size and over 1 long.
_LEAST_GROWTH = 5
_LONG_ENOUGH = 0.6


def _mean_cosine(vectors: WordVectors, rows: list[int]) -> float:
    """Return the mean cosine of all pairs of `rows`, from the length of their sum."""
    total = vectors.unit_vectors(rows).sum(axis=0, dtype=float)
    return float(total @ total - len(rows)) / (len(rows) * (len(rows) - 1))


def _are_alike(word_cosine: float, token_cosine: float, settings: FitSettings) -> bool:
    """Return whether these mean cosines show vectors that all point much the same way."""
    if settings.size < _SMALLEST_JUDGED_SIZE:
        return False
    allowance = _COSINE_PER_SHIFT * getattr(settings, "score_shift", 0)
    lower, higher = sorted((word_cosine + allowance, token_cosine + allowance))
    return higher > _HIGHER_COSINE and lower > _LOWER_COSINE


def _remedy(settings: FitSettings, is_thinned: bool) -> str:
    """Return the advice for undertrained vectors, as a sentence without its full stop."""
    advice = "Try "
    if isinstance(settings, TrainSettings) and settings.preset == CLASSIC:
        advice += "-preset none, "
    advice += "-sample 0 and then" if is_thinned else "more text, or"
    epochs = min(10 * settings.iter, max(50, 3 * settings.iter))
    return f"{advice} -iter {epochs}"


def check_health(
    vectors: WordVectors, vocabulary: Vocabulary, trainer: Trainer, settings: FitSettings
) -> dict[str, Any]:
    """Warn of undertrained vectors, and return all the run's doubts for its report."""
    if vectors.propagation:
        # Propagation sets the vectors' lengths and spreads them, so the trained ones are judged.
        vectors = WordVectors(vectors.words, trainer.input_vectors(), ModelRecord())
    elif vectors.centre is not None:
        # Centred vectors point apart whatever they have learned, so the uncentred ones are judged.
        vectors = WordVectors(vectors.words, vectors.matrix + vectors.centre, ModelRecord())
    seen = np.flatnonzero(vocabulary.counts)
    word_rows = seen[:: math.ceil(len(seen) / _SAMPLED_WORDS)].tolist()
    token_rows = evenly_among_tokens(vocabulary.counts, _SAMPLED_WORDS).tolist()
    word_cosine = _mean_cosine(vectors, word_rows)
    token_cosine = _mean_cosine(vectors, token_rows)
    mean_length = np.linalg.norm(vectors.matrix[token_rows], axis=1).mean()

    doubts = {"not_tokenized": vocabulary.unsplit, "thinned": trainer.subsampling_warning}
    remedy = _remedy(settings, is_thinned=bool(trainer.subsampling_warning))
    if mean_length < min(_LEAST_GROWTH * trainer.start_length, _LONG_ENOUGH):
        doubts["undertrained"] = (
            "The vectors are undertrained: they have hardly moved from their random start. "
            f"{remedy}, or a higher -alpha than {settings.alpha:g}."
        )
    elif _are_alike(word_cosine, token_cosine, settings):
        doubts["undertrained"] = (
            "The vectors look undertrained: they all point much the same way, with a mean cosine "
            f"of {word_cosine:.2f} between words. {remedy}."
        )
    if "undertrained" in doubts:
        log.warning(doubts["undertrained"])
    warnings = {name: message for name, message in doubts.items() if message}
    return {"mean_cosine": word_cosine, "warnings": warnings}
