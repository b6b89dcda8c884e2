"""fastText's model. The names of this module and of its class are those that pipelines import."""

import os
import re
from functools import cached_property
from typing import Any

import numpy as np

from fw2v import api
from fw2v.classifier.export import write_for_fasttext
from fw2v.classifier.features import NO_ROW, token_table
from fw2v.classifier.model import Classifier
from fw2v.classifier.scoring import NO_LABEL, Answers
from fw2v.classifier.testing import evaluate
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.model import write_model
from fw2v.settings.classifier import LABEL_PREFIX, Selection
from fw2v.settings.text import TextSettings
from fw2v.sources.examples import ExampleSource
from fw2v.system.outputs import open_output
from fw2v.tokens.text_rules import TextRules
from fw2v.types import SENTENCE_END, Floats
from fw2v.vectors import cosines
from fw2v.vectors.word_vectors import WordVectors

BOW, EOW, EOS = "<", ">", SENTENCE_END
FilePath = str | os.PathLike[str]

_TOKEN = re.compile(r"[^ \t\n\r\v\f\0]+|\n")
_ATTRIBUTES = {"dim": "size", "epoch": "iter", "minCount": "min-count", "ws": "window"}
_ATTRIBUTES |= {"wordNgrams": "word-ngrams", "minn": "minn", "maxn": "maxn", "bucket": "bucket"}


def tokenize(text: str) -> list[str]:
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


def _one_line(text: str) -> bytes:
    """Return `text` as the classifier's kernel takes it."""
    if "\n" in text:
        raise ValueError("predict processes one line at a time (remove '\\n')")
    return text.encode(errors="surrogatepass").replace(b"\0", b" ") + b"\0"


class _FastText:
    """A classifier or word vectors."""

    def __init__(self, model_path: FilePath) -> None:
        try:
            self._hold(api.load(model_path))
        except Fw2vError as error:
            raise SettingError(str(error)) from None  # a ValueError, as in fastText

    @classmethod
    def of(cls, vectors: WordVectors) -> "_FastText":
        made = cls.__new__(cls)
        made._hold(vectors)
        return made

    def _hold(self, vectors: WordVectors) -> None:
        self._vectors, flags = vectors, vectors.record.settings | {"size": vectors.size}
        vars(self).update({name: flags[x] for name, x in _ATTRIBUTES.items() if x in flags})

    @cached_property
    def _classifier(self) -> Classifier:
        if not isinstance(self._vectors, Classifier):
            raise SettingError("Model needs to be supervised for prediction!")
        return self._vectors

    @property
    def words(self) -> list[str]:
        return self._vectors.words

    @cached_property
    def labels(self) -> list[str]:
        parts = self._vectors.record.classifier
        return [parts.prefix + label for label in parts.labels] if parts else self.words

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        return (self.words, self._vectors.counts) if include_freq else self.words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        if not (parts := self._vectors.record.classifier):
            return self.get_words(include_freq)
        return (self.labels, parts.label_counts) if include_freq else self.labels

    def get_word_id(self, word: str) -> int:
        return self._rows.get(word, -1)

    def get_label_id(self, label: str) -> int:
        return self.labels.index(label) if label in self.labels else -1

    def get_dimension(self) -> int:
        return self._vectors.size

    def __contains__(self, word: str) -> bool:
        return word in self._rows

    def __getitem__(self, word: str) -> Floats:
        return self.get_word_vector(word)

    def _ranking(self, answers: Answers, number: int) -> tuple[tuple[str, ...], Any]:
        labels = answers.labels[number].tolist()
        count = labels.index(NO_LABEL) if labels[-1] == NO_LABEL else len(labels)
        names = tuple(map(self.labels.__getitem__, labels[:count]))
        return names, answers.probabilities[number, :count]

    def _top(self, k: int) -> int:
        if k < 1 and k != -1:
            raise ValueError("k needs to be 1 or higher!")
        return len(self.labels) if k == -1 else k

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """Return the labels of a text and their probabilities, or of a list, a list of each."""
        classifier, top = self._classifier, self._top(k)
        if isinstance(text, str):
            answers = classifier.answers(_one_line(text), top, max(threshold, 0))
            return self._ranking(answers, 0)
        found = []
        for batch in classifier.batches([b"".join(map(_one_line, text))], top):
            answers = classifier.answers(batch, top, max(threshold, 0))
            found += [self._ranking(answers, number) for number in range(len(answers.labels))]
        return [list(labels) for labels, _ in found], [own.astype(np.float32) for _, own in found]

    def _scores(self, path: FilePath, k: int, threshold: float) -> dict[str, Any]:
        classifier, settings = self._classifier, TextSettings()
        prefix = classifier.parts.prefix or LABEL_PREFIX
        examples = ExampleSource([os.fspath(path)], "path", TextRules(), prefix).examples(settings)
        asked = Selection(top=self._top(k), threshold=threshold)
        # Unlike `fw2v test`, fastText passes over the labels that its model lacks.
        known = {label.encode() for label in classifier.labels}
        kept = (([x for x in labels if x in known], text) for labels, text in examples)
        return evaluate(classifier, (x for x in kept if x[0]), asked, settings.threads)

    def test(self, path: FilePath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Return the number of examples, the precision and the recall."""
        scores = self._scores(path, k, threshold)
        return scores["examples"], scores["precision"], scores["recall"]

    def test_label(
        self, path: FilePath, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        found = {own["label"]: own for own in self._scores(path, k, threshold)["labels"]}
        keys = {"precision": "precision", "recall": "recall", "f1score": "f1"}
        return {
            label: {key: found.get(name, {}).get(ours, 0.0) for key, ours in keys.items()}
            for label, name in zip(self.labels, self._classifier.labels, strict=True)
        }

    def get_word_vector(self, word: str) -> Floats:
        """Return the mean of the word's rows, or zeros if it has none."""
        vectors, row = self._vectors, self.get_word_id(word)
        if isinstance(vectors, Classifier):
            listing = word.replace("\n", " ").encode(errors="surrogatepass") + b"\n"
            parts, rows = vectors.parts, token_table(vectors.features, listing).rows
            of_words, of_ngrams = (
                rows[(rows != NO_ROW) & (rows < len(vectors))],
                rows - len(vectors),
            )
            own = np.concatenate(
                [parts.word_rows[of_words], parts.ngram_rows[of_ngrams[of_ngrams >= 0]]]
            )
            return own.sum(axis=0) / np.float32(max(len(own), 1))
        if row >= 0:
            return vectors.stored.vectors[[row]][0]
        subwords = vectors.record.subwords
        return subwords.compose([word])[0] if subwords else np.zeros(vectors.size, np.float32)

    def get_sentence_vector(self, text: str) -> Floats:
        """Return a classifier's hidden vector, or else the mean of the words' unit vectors."""
        line, size = _one_line(text), self._vectors.size
        if isinstance(self._vectors, Classifier):
            return self._vectors.answers(line, 0).hidden[0, :size]
        vectors = [cosines.units(x) for x in map(self.get_word_vector, tokenize(text)) if x.any()]
        return sum(vectors, np.zeros(size, np.float32)) / np.float32(max(len(vectors), 1))

    def _nearest(self, query: Floats, k: int, given: list[str]) -> list[tuple[float, str]]:
        scores = self._vectors.cosines(cosines.units(query), 0, len(self.words))
        without = [
            self._rows[word] for word in given if word in self
        ] + self._vectors.untrained_rows
        return [
            (float(scores[row]), self.words[row]) for row in cosines.best_rows(scores, k, without)
        ]

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        return self._nearest(self.get_word_vector(word), k, [word])

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        a, b, c = (cosines.units(self.get_word_vector(word)) for word in (wordA, wordB, wordC))
        return self._nearest(a - b + c, k, [wordA, wordB, wordC])

    def quantize(self, *args: Any, **kwargs: Any) -> None:
        raise SettingError("fw2v does not quantize. Save the model, and let fastText quantize it.")

    def save_model(self, path: FilePath) -> None:
        """Write fastText's format, or fw2v's if the name ends in .fw2v."""
        vectors, path = self._vectors, os.fspath(path)
        if path.endswith(".fw2v") or not isinstance(vectors, Classifier):
            return vectors.save(
                path, output_format="model" if path.endswith(".fw2v") else "fasttext"
            )
        with open_output(path) as stream:
            write_for_fasttext(stream, vectors.stored, vectors.features, vectors.listing)
            if vectors.parts.squares is not None:
                # fastText reads no further, and fw2v gets back the very same probabilities.
                write_model(stream, vectors.stored)


def load_model(path: FilePath) -> _FastText:
    return _FastText(path)


def eprint(*args: Any, **kwargs: Any) -> None:
    """Do nothing. Scripts replace this function, to silence a warning of fastText's."""
