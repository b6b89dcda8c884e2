"""A feed-forward language model (Bengio et al. 2003): its forward pass and its file.

The previous words' vectors are concatenated, and pass through one tanh layer to a softmax.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import Archive, write_archive
from fw2v.formats.model import LANGUAGE_MODEL, ModelRecord, read_model
from fw2v.items.prediction import softmax
from fw2v.settings.models import NnlmSettings
from fw2v.system.outputs import open_output
from fw2v.tokens.query_tokenizer import QueryTokenizer
from fw2v.tokens.text_rules import TextRules
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats, Ids
from fw2v.vectors.cosines import best_rows

_LAYERS = ("inputs", "hidden", "outputs")


def _with_ones(rows: Floats) -> Floats:
    return np.concatenate([rows, np.ones((len(rows), 1), np.float32)], axis=1)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """The network's weights. `hidden` and `outputs` have a row per unit, with the bias last."""

    words: list[str]  # SENTENCE_END is the first, and UNKNOWN_WORD is among them
    inputs: Floats
    hidden: Floats
    outputs: Floats
    tokenizer: QueryTokenizer = field(default_factory=lambda: QueryTokenizer(TextRules()))

    @property
    def matrices(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in _LAYERS}

    @property
    def context(self) -> int:
        return int((self.hidden.shape[1] - 1) // self.inputs.shape[1])

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def joined(self, contexts: Ids) -> Floats:
        """Return the hidden layer's input for `contexts`, whose earliest word is first."""
        return _with_ones(self.inputs[contexts].reshape(len(contexts), self.hidden.shape[1] - 1))

    def activations(self, joined: Floats) -> Floats:
        return _with_ones(np.tanh(joined @ self.hidden.T))

    def probabilities(self, contexts: Ids) -> Floats:
        return softmax(self.activations(self.joined(contexts)) @ self.outputs.T)

    def context_of(self, words: Sequence[str]) -> list[str]:
        """Return the tokens that the model sees, padded on the left with SENTENCE_END."""
        words = " ".join(words).split(" ")
        ends = [at for at, word in enumerate(words) if word == SENTENCE_END]
        tokens = self.tokenizer.tokens(" ".join(words[ends[-1] + 1 :] if ends else words))
        return [*[SENTENCE_END] * self.context, *tokens][-self.context :]

    def likeliest(self, words: Sequence[str], top: int = 10) -> list[tuple[str, float]]:
        rows = [self.rows.get(word, self.rows[UNKNOWN_WORD]) for word in self.context_of(words)]
        probs = self.probabilities(np.array([rows], np.int32))[0]
        return [(self.words[row], float(probs[row])) for row in best_rows(probs, top)]


def write_language_model(
    path: str, model: LanguageModel, settings: NnlmSettings, known: ModelRecord
) -> None:
    record = {"settings": settings.affecting(settings.as_flags()), "rules": known.rules.record()}
    numbers = {} if known.counts is None else {"counts": known.counts}
    with open_output(path) as stream:
        write_archive(stream, LANGUAGE_MODEL, record, model.words, model.matrices, numbers)


def read_language_model(archive: Archive) -> LanguageModel:
    """Read a language model's file or checkpoint."""
    tokenizer = QueryTokenizer(read_model(archive).record.rules)
    try:
        inputs, hidden, outputs = map(archive.matrix, _LAYERS)
        model = LanguageModel(archive.words, inputs, hidden, outputs, tokenizer)
        model.likeliest([], len(outputs))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Fw2vError(f"The parts of {archive.name} do not fit. {archive.kind.remedy}") from None
    return model
