"""A feed-forward language model (Bengio et al. 2003): what it predicts, and its file.

The vectors of the previous words are joined, and pass through one tanh layer to a softmax.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.formats.archive import Archive, Format, write_archive
from fw2v.settings.models import NnlmSettings
from fw2v.settings.text import TextSettings
from fw2v.system.outputs import open_output
from fw2v.system.streams import input_name, read_pieces
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Floats, Ids

FORMAT = Format("language model", 1, "Give the file that nnlm -save-model wrote.")
_LAYERS = ("inputs", "hidden", "outputs")


def _with_ones(rows: Floats) -> Floats:
    return np.concatenate([rows, np.ones((len(rows), 1), np.float32)], axis=1)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """Each layer has a row for each of its units, with the bias last."""

    words: list[str]  # SENTENCE_END is the first, and UNKNOWN_WORD is among them
    inputs: Floats
    hidden: Floats
    outputs: Floats
    lowercase: bool
    tokenize: str = "none"

    @property
    def matrices(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in _LAYERS}

    @property
    def context(self) -> int:
        return int((self.hidden.shape[1] - 1) // self.inputs.shape[1])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def joined(self, contexts: Ids) -> Floats:
        """The hidden layer's input, for rows of ids with the earliest first."""
        return _with_ones(self.inputs[contexts].reshape(len(contexts), self.hidden.shape[1] - 1))

    def activations(self, joined: Floats) -> Floats:
        """The output layer's input."""
        return _with_ones(np.tanh(joined @ self.hidden.T))

    def probabilities(self, contexts: Ids) -> Floats:
        odds = self.activations(self.joined(contexts)) @ self.outputs.T
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def context_of(self, words: Sequence[str]) -> list[str]:
        """The words that the model sees. A short context is the start of a sentence."""
        seen = [SENTENCE_END] * self.context
        if self.tokenize != "none":
            from fw2v.text.words import as_in_corpus  # Numba is slow to import

            rules = TextSettings(tokenize=self.tokenize, lowercase=self.lowercase)
            sentence = " ".join(words).rpartition(SENTENCE_END)[2]
            words = [word.decode() for word in as_in_corpus([sentence], rules)[0]]
        for word in map(str.lower, words) if self.lowercase else words:
            seen = [*seen[1:], word] if word != SENTENCE_END else [word] * self.context
        return seen

    def knows(self, word: str) -> bool:
        return word in self._rows

    def likeliest(self, words: Sequence[str], top: int = 10) -> list[tuple[str, float]]:
        """The likeliest words after `words`, with their probabilities."""
        rows = [self._rows.get(word, self._rows[UNKNOWN_WORD]) for word in self.context_of(words)]
        chances = self.probabilities(np.array([rows], np.int32))[0]
        ranked = np.argsort(-chances, kind="stable")[:top]
        return [(self.words[row], float(chances[row])) for row in ranked]


def write_language_model(path: str, model: LanguageModel, settings: NnlmSettings) -> None:
    learned = settings.affecting(settings.as_flags())
    content = io.BytesIO()  # a zip is written out of order, which a pipe does not allow
    write_archive(content, FORMAT, {"settings": learned}, model.words, model.matrices)
    with open_output(path) as stream:
        stream.write(content.getbuffer())


def read_language_model(path: str) -> LanguageModel:
    content = b"".join(read_pieces(path))
    archive = Archive(input_name(path), FORMAT, lambda: io.BytesIO(content))
    try:
        inputs, hidden, outputs = map(archive.matrix, _LAYERS)
        flags = archive.record["settings"]
        rules = bool(flags["lowercase"]), flags.get("tokenize", "none")
        model = LanguageModel(archive.words, inputs, hidden, outputs, *rules)
        model.likeliest([], len(outputs))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Fw2vError(f"The parts of {archive.path} do not fit. {FORMAT.remedy}") from None
    return model
