"""The check that ends every run: whether its vectors can have learned anything."""

from typing import Any

import numpy as np

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.trainer import Trainer
from fw2v.formats.records import ModelRecord
from fw2v.progress import log
from fw2v.settings.models import CLASSIC, FitSettings, TrainSettings
from fw2v.tokens.inspection import evenly_among_tokens
from fw2v.vectors.word_vectors import WordVectors

_SAMPLE = 5000  # words
# Mean cosines. In healthy vectors too the rarest words are alike, but they make few of the tokens.
_ALIKE_AS_WORDS, _ALIKE_AS_TOKENS, _ALIKE_PER_SHIFT = 0.8, 0.5, 0.05
_SMALLEST_JUDGED_SIZE = 8  # in fewer dimensions, vectors have no room to point apart
# Trained vectors are tens of times as long as they started, or else small in size and over 1 long.
_LEAST_GROWTH, _LONG_ENOUGH = 5, 0.6


def _mean_cosine(vectors: WordVectors, rows: list[int]) -> float:
    total = vectors.unit_vectors(rows).sum(axis=0, dtype=float)
    return float(total @ total - len(rows)) / (len(rows) * (len(rows) - 1))


def _remedy(settings: FitSettings, subsampling_warning: bool) -> str:
    epochs = f"-iter {min(10 * settings.iter, max(50, 3 * settings.iter))}"
    auto = "-preset none, " * (isinstance(settings, TrainSettings) and settings.preset == CLASSIC)
    first = "-sample 0 and then" if subsampling_warning else "more text, or"
    return f"Try {auto}{first} {epochs}"


def check_health(
    vectors: WordVectors, vocabulary: Vocabulary, trainer: Trainer, settings: FitSettings
) -> dict[str, Any]:
    """Warns of undertrained vectors. Returns all the run's doubts, for its report."""
    if vectors.centre is not None:  # centred vectors point apart, whatever they have learned
        vectors = WordVectors(vectors.words, vectors.inputs, ModelRecord())
    seen = np.flatnonzero(vocabulary.counts)
    words = seen[:: -(-len(seen) // _SAMPLE)].tolist()
    tokens = evenly_among_tokens(vocabulary.counts, _SAMPLE).tolist()
    of_words, of_tokens = _mean_cosine(vectors, words), _mean_cosine(vectors, tokens)
    doubts = {"not_tokenized": vocabulary.unsplit, "thinned": trainer.subsampling_warning}
    remedy = _remedy(settings, bool(trainer.subsampling_warning))
    # A shift of the scores leaves healthy vectors less alike.
    allowance = _ALIKE_PER_SHIFT * getattr(settings, "score_shift", 0)
    least, most = sorted((of_words + allowance, of_tokens + allowance))
    alike = most > _ALIKE_AS_WORDS and least > _ALIKE_AS_TOKENS
    length = np.linalg.norm(vectors.matrix[tokens], axis=1).mean()
    if length < min(_LEAST_GROWTH * trainer.start_length, _LONG_ENOUGH):
        doubts["undertrained"] = (
            "The vectors are undertrained: they have hardly moved from their random start. "
            f"{remedy}, or a higher -alpha than {settings.alpha:g}."
        )
    elif alike and settings.size >= _SMALLEST_JUDGED_SIZE:
        doubts["undertrained"] = (
            "The vectors look undertrained: they all point much the same way, with a mean cosine "
            f"of {of_words:.2f} between words. {remedy}."
        )
    if "undertrained" in doubts:
        log.warning(doubts["undertrained"])
    return {"mean_cosine": of_words, "warnings": {k: v for k, v in doubts.items() if v}}
