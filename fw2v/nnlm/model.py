"""A trained language model, which predicts the next word."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from fw2v.errors import SettingError
from fw2v.formats.records import LanguageRecord
from fw2v.nnlm.network import Network
from fw2v.progress import log
from fw2v.system.checked import whole
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.word_vectors import Ranking, WordVectors

if TYPE_CHECKING:
    from fw2v.vectors.requests import PredictionRequest


class LanguageModel(WordVectors):
    """Word vectors, with the layers that score each word as the next after some others."""

    _record_type = LanguageRecord

    @property
    def record(self) -> LanguageRecord:
        return cast(LanguageRecord, self.stored.record)

    @cached_property
    def network(self) -> Network:
        """The model's weights and its forward pass."""
        return Network(
            words=self.words,
            inputs=self.matrix,
            hidden=whole(self.record.hidden),
            outputs=whole(self.record.outputs),
        )

    def _context_of(self, parts: list[str]) -> list[str]:
        """Return the tokens that the model sees, padded on the left with SENTENCE_END."""
        text = f" {' '.join(parts)} "
        _, _, last_sentence = text.rpartition(f" {SENTENCE_END} ")
        length = self.network.context
        padded = [SENTENCE_END] * length + self.reader.tokens(last_sentence)
        return padded[-length:]

    def check_predicts(self) -> None:
        """Do nothing, as a language model can always predict."""

    def _likeliest(self, parts: list[str], top: int, skips_unknown: bool) -> Ranking:
        context = self._context_of(parts)
        for word in dict.fromkeys(context):
            if word not in self:
                log.warning(f"{word} is not in the vocabulary, and is read as {UNKNOWN_WORD}.")
        rows = [self.row(word if word in self else UNKNOWN_WORD) for word in context]
        probabilities = self.network.probabilities(np.array([rows], np.int32))[0]
        best = best_rows(probabilities, top)
        return [(self.words[row], float(probabilities[row])) for row in best]

    def answer_lines(self, request: "PredictionRequest") -> Iterator[bytes]:
        raise SettingError(
            "-input does not go with a language model. Give it the texts on standard input."
        )

    def _rotated_record(self, rotation: Floats) -> LanguageRecord:
        hidden = self.network.hidden.copy()
        # Each word of the context meets its own columns of the hidden layer, before the bias.
        by_word = hidden[:, :-1].reshape(len(hidden), self.network.context, self.size)
        hidden[:, :-1] = (by_word @ rotation).reshape(len(hidden), -1)
        return replace(self.record, hidden=hidden)

    def format_by_name(self, path: str, default: str | None = None) -> str:
        return "model" if path.endswith(".nnlm") else super().format_by_name(path, default)

    def summary_of(self, output_format: str) -> str:
        if output_format == "model":
            return f"the language model of {len(self):,} words"
        return f"only the language model's {super().summary_of(output_format)}"
