"""The recipe of a classifier."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fw2v.classifier import defaults
from fw2v.classifier.calibration import calibrate
from fw2v.classifier.dataset import Labels, list_tokens
from fw2v.classifier.model import Classifier
from fw2v.classifier.testing import check_labels, evaluate, joined_texts, label_names
from fw2v.classifier.trainer import ClassifierTrainer
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.records import CLASSIFIER, ModelRecord, stored_classifier
from fw2v.progress import Listener, log
from fw2v.runs.recipe import Ingredients, Output, Recipe, Validation
from fw2v.settings.classifier import LABEL_PREFIX, Selection, SupervisedFiles, SupervisedSettings
from fw2v.sources.examples import Example, ExampleSource
from fw2v.sources.iterables import IterableCorpus
from fw2v.sources.source import Source
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.vectors.word_vectors import WordVectors

_SCORES_FITTED = 2_000_000  # at most, of the texts of -valid
_FEWEST_JUDGED = 100  # held-out texts


def _fit_probabilities(classifier: Classifier, examples: list[Example]) -> None:
    rows = {label: row for row, label in enumerate(classifier.labels)}
    sample = examples[:: 1 + len(examples) * len(rows) // _SCORES_FITTED]
    targets = np.zeros((len(sample), len(rows)), np.float32)
    for wanted, example in zip(targets, sample, strict=True):
        wanted[[rows[label] for label in label_names(example) if label in rows]] = 1
    hidden = classifier.answers(joined_texts(sample), 0).hidden[:, : classifier.size]
    calibrate(classifier.parts, np.einsum("ij,kj->ik", hidden, classifier.parts.outputs), targets)


def _format_with_labels(classifier: WordVectors, path: str) -> str:
    """Return the format of `-save-model`, which is ours unless the name asks for fastText's."""
    with contextlib.suppress(SettingError):  # The ending is that of no format of a classifier.
        if classifier.format_by_name(path) == "fasttext":
            return "fasttext"
    return "model"


class SupervisedRecipe(Recipe[SupervisedSettings, SupervisedFiles, ClassifierTrainer]):
    has_labels = True

    def settings_of(self, init: WordVectors) -> dict[str, Any]:
        if isinstance(init, Classifier):
            raise Fw2vError(
                "-init takes word vectors, and not a classifier. Train on all the examples at once."
            )
        settings: dict[str, Any] = {"size": init.size}
        rules = init.record.rules
        if rules.has_lists:
            # Its stop words and phrases are found only in text that is split and spelt as its was.
            settings |= rules.splitting
            if rules.tokenize == "none":
                del settings["tokenize"]  # A classifier's auto also splits at white space.
        return settings

    def source(
        self,
        files: SupervisedFiles,
        flag: str,
        paths: Sequence[str],
        rules: TextRules,
        rows: IterableCorpus | None = None,
    ) -> Source:
        return ExampleSource(() if rows else paths, flag, rules, given=rows)

    def encode(self, counted: WordCounts, tokens: Spool, spool: Spool, *_: Any) -> Vocabulary:
        assert spool is tokens
        return list_tokens(counted, spool)

    def choose(self, parts: Ingredients) -> dict[str, Any]:
        return defaults.choose(self.settings, parts.vocabulary)

    def build(self, parts: Ingredients) -> ClassifierTrainer:
        return ClassifierTrainer(parts.spool, parts.vocabulary, self.settings, parts.init)

    def result(
        self,
        trainer: ClassifierTrainer,
        parts: Ingredients,
        report: dict[str, Any],
        rules: TextRules,
    ) -> Classifier:
        dataset, learned = trainer.dataset, trainer.parts(report["files"]["label"] or LABEL_PREFIX)
        tokens = parts.vocabulary.tokens - int(parts.vocabulary.counts @ dataset.labels.is_label)
        report["corpus"] = {
            "examples": dataset.examples,
            "labels": len(learned.labels),
            "tokens": tokens,
            "vocabulary_words": len(dataset.words) - 1,
            "ngrams": len(dataset.buckets),
        }
        common = ModelRecord(
            file_format=CLASSIFIER, report=report, rules=rules, counts=dataset.counts
        )
        return Classifier(*stored_classifier(dataset.words, learned, common))

    def health(
        self, trainer: ClassifierTrainer, vectors: WordVectors, parts: Ingredients
    ) -> dict[str, Any]:
        """Compare the model with always giving the commonest label, on the held-out texts."""
        _, scores, targets = trainer.held_out
        scores, targets = scores[targets.any(axis=1)], targets[targets.any(axis=1)]
        if len(scores) < _FEWEST_JUDGED:
            return {"warnings": {}}
        precision = float(targets[np.arange(len(scores)), scores.argmax(axis=1)].mean())
        baseline, warnings = float(targets[:, 0].mean()), {}
        log.info(
            f"Before it trained on them, it got {precision:.0%} of {len(scores):,} texts right."
        )
        if precision <= baseline < 0.9:  # past that, a rare label may well be found without a gain
            warnings["undertrained"] = (
                f"The classifier is no better than always giving the commonest label, which is "
                f"right for {baseline:.0%}. Check that the labels belong to their texts."
            )
            log.warning(warnings["undertrained"])
        return {"held_out_precision": precision, "warnings": warnings}

    def validation(
        self, source: Source, spool: Spool, parts: Ingredients, files: SupervisedFiles
    ) -> Validation[ClassifierTrainer]:
        assert isinstance(source, ExampleSource)
        examples = list(source.examples(self.settings))
        known = Labels.of(parts.vocabulary, self.settings.min_count_label).names
        given = dict.fromkeys(name for example in examples for name in label_names(example))
        if given.keys().isdisjoint(known):
            check_labels(given, known)

        def validate(_: ClassifierTrainer, vectors: WordVectors, __: Listener) -> dict[str, Any]:
            # A classifier copies its outputs when it first answers, so the run's own is not asked.
            _fit_probabilities(Classifier(*vectors.stored), examples)
            scores = evaluate(
                Classifier(*vectors.stored), examples, Selection(), self.settings.threads
            )
            return {name: scores[name] for name in ("examples", "precision", "recall")}

        return validate

    def outputs(
        self, trainer: ClassifierTrainer, vectors: WordVectors, files: SupervisedFiles
    ) -> Iterator[Output]:
        if path := files.save_model:
            output_format = _format_with_labels(vectors, path)
            write = functools.partial(vectors.write, path, output_format)
            yield Output(path, vectors.summary_of(output_format), write, is_model=True)
