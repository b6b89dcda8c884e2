"""The recipe of a classifier."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fw2v.classifier import defaults
from fw2v.classifier.calibration import calibrate
from fw2v.classifier.dataset import Labels, list_tokens
from fw2v.classifier.label_checks import check_label_set
from fw2v.classifier.model import Classifier
from fw2v.classifier.testing import check_labels, evaluate, joined_texts, label_names
from fw2v.classifier.trainer import ClassifierTrainer
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.records import CLASSIFIER, ModelRecord, stored_classifier
from fw2v.progress import Listener, log
from fw2v.runs.recipe import Ingredients, Output, Recipe, SideInputs, Validation
from fw2v.settings.classifier import LABEL_PREFIX, Selection, SupervisedFiles, SupervisedSettings
from fw2v.sources.examples import Example, ExampleSource
from fw2v.sources.iterables import IterableCorpus
from fw2v.sources.source import Source
from fw2v.system.streams import with_counts
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.vectors.word_vectors import WordVectors

_MOST_SCORES_FITTED = 2_000_000  # Each text of -valid has a score for each label.
_FEWEST_JUDGED = 100  # With fewer held-out texts, a classifier's health is not judged.
# If the commonest label is right more often, a rare label may well be found without a gain.
_HIGHEST_JUDGED_BASELINE = 0.9


def _fit_probabilities(classifier: Classifier, examples: list[Example]) -> None:
    """Calibrate the classifier in place, on an even sample of the `examples`."""
    rows = {label: row for row, label in enumerate(classifier.labels)}
    stride = 1 + len(examples) * len(rows) // _MOST_SCORES_FITTED
    sample = examples[::stride]
    targets = np.zeros((len(sample), len(rows)), np.float32)
    for target, example in zip(targets, sample, strict=True):
        target[[rows[label] for label in label_names(example) if label in rows]] = 1
    hidden = classifier.answers(joined_texts(sample), top=0).hidden[:, : classifier.size]
    scores = np.einsum("ij,kj->ik", hidden, classifier.parts.outputs)
    calibrate(classifier.parts, scores, targets)


def _format_with_labels(classifier: WordVectors, path: str) -> str:
    """Return the format of `-save-model`, which is ours unless the name asks for fastText's."""
    with contextlib.suppress(SettingError):  # The ending is that of no format of a classifier.
        if (by_name := classifier.format_by_name(path)) in ("fasttext", "ftz"):
            return by_name
    return "model"


class SupervisedRecipe(Recipe[SupervisedSettings, SupervisedFiles, ClassifierTrainer]):
    """The recipe of a classifier, whose corpus is labelled examples."""

    has_labels = True

    def settings_of_init(self, init: WordVectors) -> dict[str, Any]:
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
        return ExampleSource(() if rows else paths, flag, rules, corpus=rows)

    def encode(
        self,
        counted: WordCounts,
        tokens: Spool,
        spool: Spool,
        side_inputs: SideInputs,
        resumed: bool,
    ) -> Vocabulary:
        assert spool is tokens
        vocabulary = list_tokens(counted, spool)
        if not resumed:
            allows_ids = not self.settings.is_open("min_count_label")
            check_label_set(vocabulary, side_inputs.rules, allows_ids)
        return vocabulary

    def choose(self, ingredients: Ingredients) -> dict[str, Any]:
        return defaults.choose(self.settings, ingredients.vocabulary)

    def build(self, ingredients: Ingredients) -> ClassifierTrainer:
        trainer = ClassifierTrainer(
            ingredients.spool, ingredients.vocabulary, self.settings, ingredients.init
        )
        labels = trainer.dataset.labels
        log.info(f"The commonest labels are {with_counts(labels.names, labels.counts)}.")
        return trainer

    def result(
        self,
        trainer: ClassifierTrainer,
        ingredients: Ingredients,
        report: dict[str, Any],
        rules: TextRules,
    ) -> Classifier:
        dataset = trainer.dataset
        vocabulary = ingredients.vocabulary
        words, counts, parts = trainer.learned(report["files"]["label"] or LABEL_PREFIX)
        label_tokens = int(vocabulary.counts @ dataset.labels.is_label)
        report["corpus"] = {
            "examples": dataset.examples,
            "labels": len(parts.labels),
            "tokens": vocabulary.tokens - label_tokens,
            "vocabulary_words": len(words) - 1,
            "hashed_words": len(dataset.words) - len(words),
            "ngrams": int(np.count_nonzero(dataset.is_used)),
        }
        common = ModelRecord(file_format=CLASSIFIER, report=report, rules=rules, counts=counts)
        return Classifier(*stored_classifier(words, parts, common))

    def health(
        self, trainer: ClassifierTrainer, vectors: WordVectors, ingredients: Ingredients
    ) -> dict[str, Any]:
        """Compare the model with always giving the commonest label, on the held-out texts."""
        _, scores, targets = trainer.held_out
        is_labelled = targets.any(axis=1)
        scores = scores[is_labelled]
        targets = targets[is_labelled]
        if len(scores) < _FEWEST_JUDGED:
            return {"warnings": {}}
        precision = float(targets[np.arange(len(scores)), scores.argmax(axis=1)].mean())
        baseline = float(targets[:, 0].mean())  # The commonest label comes first.
        log.info(
            f"Before it trained on them, it got {precision:.0%} of {len(scores):,} texts right."
        )
        warnings = {}
        if precision <= baseline < _HIGHEST_JUDGED_BASELINE:
            warnings["undertrained"] = (
                f"The classifier is no better than always giving the commonest label, which is "
                f"right for {baseline:.0%}. Check that the labels belong to their texts."
            )
            log.warning(warnings["undertrained"])
        return {"held_out_precision": precision, "warnings": warnings}

    def validation(
        self, source: Source, spool: Spool, ingredients: Ingredients, files: SupervisedFiles
    ) -> Validation[ClassifierTrainer]:
        assert isinstance(source, ExampleSource)
        examples = list(source.examples(self.settings))
        known = Labels.of(ingredients.vocabulary, self.settings.min_count_label).names
        held_out = dict.fromkeys(name for example in examples for name in label_names(example))
        if held_out.keys().isdisjoint(known):
            check_labels(held_out, known)

        def validate(
            trainer: ClassifierTrainer, vectors: WordVectors, listener: Listener
        ) -> dict[str, Any]:
            # A classifier copies its outputs when it first answers, so the run's own is not asked.
            _fit_probabilities(Classifier(*vectors.stored), examples)
            calibrated = Classifier(*vectors.stored)
            scores = evaluate(calibrated, examples, Selection(), self.settings.threads)
            return {name: scores[name] for name in ("examples", "precision", "recall")}

        return validate

    def outputs(
        self, trainer: ClassifierTrainer, vectors: WordVectors, files: SupervisedFiles
    ) -> Iterator[Output]:
        if path := files.save_model:
            output_format = _format_with_labels(vectors, path)
            write = functools.partial(vectors.write, path, output_format)
            yield Output(path, vectors.summary_of(output_format), write, is_model=True)
