"""A classifier's precision and recall on labelled texts."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fw2v.classifier.model import Classifier
from fw2v.classifier.scoring import NO_LABEL
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.settings.classifier import Selection
from fw2v.sources.examples import Example, in_batches
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples as listed
from fw2v.tokens.ids import normal_label
from fw2v.tokens.reader import LINE_MARK

_EXAMPLES_AT_ONCE = 512

_Outcome = tuple[list[str], list[str]]  # a text's true labels, and its predicted ones


def joined_texts(examples: Iterable[Example]) -> bytes:
    """Return the texts of `examples`, each followed by LINE_MARK, as a classifier takes them."""
    return b"".join(text + LINE_MARK for _, text in examples)


def label_names(example: Example) -> list[str]:
    """Return the labels of `example` as strings."""
    labels, _ = example
    return [label.decode(errors="backslashreplace") for label in labels]


def check_labels(given: Iterable[str], known: Iterable[str]) -> None:
    """Warn of labels that can only be missed, and refuse a test that has no others.

    :param given: The distinct labels of the test.
    :param known: The labels of the model.
    """
    test_labels = list(given)
    model_labels = dict.fromkeys(known)
    unknown = [label for label in test_labels if label not in model_labels]
    if len(unknown) == len(test_labels):
        raise Fw2vError(
            f"The model knows none of these labels, such as {listed(unknown, 3)}. "
            f"Its own include {listed(model_labels, 3)}."
        )
    if unknown:
        log.warning(
            f"{len(unknown):,} label(s) were not in the training data, and count as missed: "
            f"{listed(unknown)}."
        )


def _scores(right: int, predicted: int, true: int) -> dict[str, float]:
    """Return precision, recall and F1. As in scikit-learn, one that is undefined is 0."""
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(true, 1),
        "f1": 2 * right / max(predicted + true, 1),
    }


class _Tally:
    """Counts how often each label was true, was predicted, and was both."""

    def __init__(self) -> None:
        self.examples = 0
        self.true = Counter[str]()
        self.predicted = Counter[str]()
        self.right = Counter[str]()

    def add(self, outcomes: list[_Outcome]) -> None:
        self.examples += len(outcomes)
        self.true.update(label for true, _ in outcomes for label in true)
        self.predicted.update(label for _, predicted in outcomes for label in predicted)
        self.right.update(
            label for true, predicted in outcomes for label in true if label in predicted
        )

    def _of_label(self, label: str) -> dict[str, Any]:
        scores = _scores(
            right=self.right[label], predicted=self.predicted[label], true=self.true[label]
        )
        return {"label": label, **scores, "count": self.true[label]}

    def report(self) -> dict[str, Any]:
        overall = _scores(
            right=self.right.total(), predicted=self.predicted.total(), true=self.true.total()
        )
        labels = self.true.keys() | self.predicted.keys()
        commonest_first = sorted(labels, key=lambda label: (-self.true[label], label))
        by_label = [self._of_label(label) for label in commonest_first]
        return {"examples": self.examples, **overall, "labels": by_label}


def evaluate(
    classifier: Classifier, examples: Iterable[Example], asked: Selection, threads: int
) -> dict[str, Any]:
    """Return the scores over all predictions, and those of each label, the commonest first.

    :param asked: Says how many labels are predicted for a text, and how likely they must be.
    """
    known = classifier.labels
    if classifier.record.rules.version > 2:  # fastText's labels may be in any form, unlike ours.
        known = [normal_label(label.encode()).decode() for label in known]
    names = np.array(known, object)
    top = asked.top or len(names)

    def predict(batch: list[Example]) -> list[_Outcome]:
        answers = classifier.answers(joined_texts(batch), top, asked.threshold)
        predicted = (names[labels[labels != NO_LABEL]].tolist() for labels in answers.labels)
        return list(zip(map(label_names, batch), predicted, strict=True))

    tally = _Tally()
    for outcomes in map_in_order(predict, in_batches(examples, _EXAMPLES_AT_ONCE), threads):
        tally.add(outcomes)
    check_labels(given=tally.true, known=known)
    return tally.report()
