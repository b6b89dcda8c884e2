"""Scoring examples by models that did not see them.

These scores choose among settings, calibrate the probabilities, and estimate the accuracy.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fw2v.classifier.calibration import Calibration, HeldOut, fit_calibration
from fw2v.classifier.dataset import Dataset
from fw2v.classifier.folds import FOLDS, Fold, folds
from fw2v.classifier.trainer import ClassifierTrainer, Start, label_weights, shift_of
from fw2v.progress import Listener, Progress
from fw2v.settings.classifier import SupervisedSettings
from fw2v.system.parallel import map_in_order

# Folds are taken until about so many examples are held out, or they have so many scores.
_ENOUGH_HELD_OUT = 2000
_ENOUGH_SCORES = 800_000
_FEWEST_WANTED = 200  # however many labels there are
# A model of so few examples is much the worse for missing some, so they get more folds.
_FEW_EXAMPLES = 400
_FOLDS_OF_FEW = 10
# A model that takes fewer multiply-adds than this is trained on one thread, beside other folds'.
_QUICK_WORK = 2e9


class Estimate(NamedTuple):
    """What cross-validation says of a classifier."""

    held_out: HeldOut
    folds: int
    calibration: Calibration

    def _brier_score(self) -> float:
        scores, targets = self.held_out
        return float(((self.calibration.probabilities(scores) - targets) ** 2).sum())

    def beats(self, other: "Estimate") -> bool:
        """Return whether the probabilities fit the same examples better than those of `other`."""
        return self._brier_score() < other._brier_score()

    def figures(self) -> dict[str, Any]:
        """Return the accuracy of the first label and the macro-F1, or nothing without examples.

        Under sigmoids, the macro-F1 is that of the labels which are likelier than not. If some
        examples have no label, it is right to give those none that is.

        :return: Also `baseline`, the accuracy of always giving the commonest answer.
        """
        scores, targets = self.held_out
        if not len(scores):
            return {}
        is_given = targets > 0
        is_untagged = ~is_given.any(axis=1)
        is_first = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
        is_predicted = is_first
        if not self.calibration.is_softmax:
            is_predicted = self.calibration.probabilities(scores) >= 0.5
        if is_untagged.any():
            is_first = is_first & is_predicted
        is_right = np.where(is_untagged, ~is_first.any(axis=1), (is_first & is_given).any(axis=1))
        hits = (is_predicted & is_given).sum(axis=0)
        given_or_predicted = is_given.sum(axis=0) + is_predicted.sum(axis=0)
        occurs = given_or_predicted > 0
        f1_scores = 2 * hits[occurs] / given_or_predicted[occurs]
        return {
            "folds": self.folds,
            "examples": len(scores),
            "accuracy": float(is_right.mean()),
            "macro_f1": float(f1_scores.mean()) if len(f1_scores) else 0.0,
            "baseline": float(max(is_given.mean(axis=0).max(), is_untagged.mean())),
        }


class CrossValidation(NamedTuple):
    """The examples, and all that the model of a fold is made from."""

    dataset: Dataset
    settings: SupervisedSettings
    start: Start
    listener: Listener

    def _model_without(self, fold: Fold) -> ClassifierTrainer:
        return ClassifierTrainer(self.dataset, self.settings, self.start, held_out=fold)

    def _show(self, progress: Progress) -> None:
        self.listener(replace(progress, phase="Cross-validating"))

    def models(self, chosen: list[Fold]) -> Iterator[ClassifierTrainer]:
        """Yield, for each of the `chosen` folds, a model that is trained on all other examples."""
        work = self.dataset.features_per_epoch * self.settings.iter * max(self.settings.size, 16)
        if work < _QUICK_WORK and len(chosen) > 1:
            untrained = map(self._model_without, chosen)
            yield from map_in_order(ClassifierTrainer.run_here, untrained, self.settings.threads)
            return
        for fold in chosen:
            model = self._model_without(fold)
            model.run(self._show)
            yield model

    def estimate(self) -> Estimate:
        """Hold out all of a few examples, a fold at a time, or else enough of many."""
        dataset = self.dataset
        affordable = _ENOUGH_SCORES // len(dataset.labels.names)
        wanted = np.clip(affordable, _FEWEST_WANTED, _ENOUGH_HELD_OUT)
        share = float(wanted / dataset.examples)
        if dataset.examples <= _FEW_EXAMPLES:
            chosen = folds(_FOLDS_OF_FEW, share=1 / _FOLDS_OF_FEW)
        else:
            count = int(np.clip(round(FOLDS * share), 1, FOLDS))
            chosen = folds(count, share=min(share, 1 / FOLDS))
        held_out = HeldOut.joined(
            model.held_out_among(records)[1]
            for model in self.models(chosen)
            for records in dataset.blocks.joined(dataset.blocks_at_once)
        )
        calibration = fit_calibration(
            held_out,
            self.settings.loss,
            shift=shift_of(dataset, self.settings),
            label_weights=label_weights(dataset, self.settings),
        )
        return Estimate(held_out, len(chosen), calibration)
