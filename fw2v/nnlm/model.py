"""A trained language model, which predicts the next word."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from fw2v.formats.answers import NO_ANSWER, AnswerBatch
from fw2v.formats.records import LanguageRecord
from fw2v.nnlm.network import Network
from fw2v.progress import log
from fw2v.settings.classifier import Selection
from fw2v.system.checked import whole
from fw2v.tokens.reader import LINE_MARK
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.word_vectors import USUAL_TOP, Ranking, WordVectors

if TYPE_CHECKING:
    from fw2v.vectors.requests import PredictionRequest

_SCORES_AT_ONCE = 1 << 22


def _parts_of(text: bytes) -> list[str]:
    return [part.decode(errors="backslashreplace") for part in text.split()]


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

    def _rows_or_unknown(self, context: list[str]) -> list[int]:
        return [self.row(word if word in self else UNKNOWN_WORD) for word in context]

    def _likeliest(self, parts: list[str], top: int, skips_unknown: bool) -> Ranking:
        context = self._context_of(parts)
        for word in dict.fromkeys(context):
            if word not in self:
                log.warning(f"{word} is not in the vocabulary, and is read as {UNKNOWN_WORD}.")
        rows = self._rows_or_unknown(context)
        probabilities = self.network.probabilities(np.array([rows], np.int32))[0]
        best = best_rows(probabilities, top)
        return [(self.words[row], float(probabilities[row])) for row in best]

    def _next_words(self, contexts: list[list[str]], selection: Selection) -> AnswerBatch:
        context_rows = np.array(list(map(self._rows_or_unknown, contexts)), np.int32)
        top = min(selection.top or len(self), len(self))
        rows = np.full((len(contexts), top), NO_ANSWER, np.int32)
        probabilities = np.zeros(rows.shape)
        for number, chances in enumerate(self.network.probabilities(context_rows)):
            best = best_rows(chances, top)
            best = best[chances[best] >= selection.threshold]
            rows[number, : len(best)] = best
            probabilities[number, : len(best)] = chances[best]
        return AnswerBatch(rows, probabilities)

    def answer_batches(self, request: "PredictionRequest") -> Iterator[AnswerBatch]:
        from fw2v.sources.line_preserving import whole_texts  # Numba is slow to import.

        request.refuse_groups(self.record.kind)
        selection = request.selection(USUAL_TOP)
        batch_size = 1 + _SCORES_AT_ONCE // len(self)
        unknown_count = 0
        for burst in request.bursts():
            for piece in whole_texts(burst.pieces(request.settings)):
                texts = piece.split(LINE_MARK)[:-1]
                for start in range(0, len(texts), batch_size):
                    batch = texts[start : start + batch_size]
                    contexts = [self._context_of(_parts_of(text)) for text in batch]
                    unknown_count += sum(word not in self for word in itertools.chain(*contexts))
                    yield self._next_words(contexts, selection)
        if unknown_count:
            log.warning(f"Read {unknown_count:,} unknown word(s) as {UNKNOWN_WORD}.")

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
