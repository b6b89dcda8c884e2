"""A trained model of skip-gram or CBOW, which predicts words or recommends items."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.positional import POSITIONS, ROTATION
from fw2v.formats.propagation import Propagation
from fw2v.formats.records import Word2vecRecord
from fw2v.items.prediction import Contexts, Predictor, WeightedWindow
from fw2v.items.recommender import Recommender
from fw2v.progress import log
from fw2v.system.checked import LazyRows
from fw2v.types import Floats
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.word_vectors import Ranking, WordVectors

if TYPE_CHECKING:
    from fw2v.formats.answers import AnswerBatch
    from fw2v.subwords.table import ComposedRows
    from fw2v.vectors.requests import PredictionRequest


class Word2vecModel(WordVectors):
    """Vectors of words, items or nodes, with the output vectors by which they predict."""

    _record_type = Word2vecRecord

    @property
    def record(self) -> Word2vecRecord:
        return cast(Word2vecRecord, self.stored.record)

    @property
    def inputs(self) -> "LazyRows | ComposedRows":
        return self.record.unverified_matrices.get("inputs", self.stored.vectors)

    @property
    def centre(self) -> Floats | None:
        return self.record.centre

    @property
    def propagation(self) -> Propagation | None:
        return self.record.propagation

    @property
    def trained_matrices(self) -> Mapping[str, Floats]:
        return self.record.matrices

    @cached_property
    def predictor(self) -> Predictor | None:
        record = self.record
        outputs = record.matrices.get("outputs")
        if outputs is None:
            return None
        if POSITIONS in record.matrices:
            window = WeightedWindow.of(record.matrices[POSITIONS], record.settings)
            return Predictor(outputs, window)
        if record.items is None:
            return Predictor(outputs)
        assert record.counts is not None
        return Recommender(outputs, record.items, record.counts, record.settings)

    def check_predicts(self) -> None:
        if "outputs" not in self.record.matrices:
            raise Fw2vError(
                f"Cannot predict from {self.record.kind} without output vectors. Give one from "
                "train -save-model, trained without -negative 0."
            )

    def _known_among(self, words: list[str]) -> list[str]:
        """Return the words that have a vector, and warn of the others.

        If none has one, return them all, so that looking them up raises the usual error.
        """
        known = [word for word in words if self.has_vector(word)]
        if not known:
            return words
        for word in dict.fromkeys(words):
            if word not in known:
                log.warning(f"{word} is not in the vocabulary, and is left out.")
            elif self.is_composed(word):
                log.info(f"{word} is not in the vocabulary, and was composed from its n-grams.")
        return known

    def _likeliest(self, parts: list[str], top: int, skips_unknown: bool) -> Ranking:
        assert self.predictor
        if not parts:
            raise SettingError("Give one or more words to predict from.")
        words = self.words_in(parts)
        if skips_unknown:
            words = self._known_among(words)
        rows = self._rows_of(words)
        new_tokens = self._tokens_to_compose(words, rows)
        inputs = self.composed_or_stored(rows, new_tokens, as_trained=True)
        context = Contexts.single(rows.tolist(), inputs)
        (scores,), (normalizer,) = self.predictor.scores(context)
        best = best_rows(scores, top, self.untrained_rows)
        return [(self.words[row], math.exp(float(scores[row]) - normalizer)) for row in best]

    def answer_batches(self, request: "PredictionRequest") -> Iterator["AnswerBatch"]:
        from fw2v.word2vec.predicting import answer_batches  # Numba is slow to import.

        self.check_predicts()
        return answer_batches(self, request)

    def _rotated_record(self, rotation: Floats) -> Word2vecRecord:
        record = self.record
        if POSITIONS in record.matrices:
            matrices = dict(record.matrices)
            matrices[ROTATION] = matrices[ROTATION] @ rotation if ROTATION in matrices else rotation
        else:
            matrices = {name: matrix @ rotation for name, matrix in record.matrices.items()}
        return replace(
            record,
            subwords=record.subwords and record.subwords.rotated(rotation),
            matrices=matrices,
            centre=None if record.centre is None else record.centre @ rotation,
            propagation=record.propagation and record.propagation.rotated(rotation),
        )
