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
from fw2v.sources.line_preserving import LINE_MARK
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples as listed

_EXAMPLES_AT_ONCE = 512


def joined_texts(examples: Iterable[Example]) -> bytes:
    return b"".join(text + LINE_MARK for _, text in examples)


def label_names(example: Example) -> list[str]:
    return [label.decode(errors="backslashreplace") for label in example[0]]


def check_labels(given: Iterable[str], known: Iterable[str]) -> None:
    """Warn of labels that can only be missed, and refuse a test that has no others."""
    given, known = list(given), dict.fromkeys(known)
    unknown = [label for label in given if label not in known]
    if len(unknown) == len(given):
        raise Fw2vError(
            f"The model knows none of these labels, such as {listed(unknown, 3)}. "
            f"Its own include {listed(known, 3)}."
        )
    if unknown:
        log.warning(
            f"{len(unknown):,} label(s) were not in the training data, and count as missed: "
            f"{listed(unknown)}."
        )


def _scores(right: int, predicted: int, count: int) -> dict[str, float]:
    """Return precision, recall and F1. As in scikit-learn, one that is undefined is 0."""
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(count, 1),
        "f1": 2 * right / max(predicted + count, 1),
    }


def evaluate(
    classifier: Classifier, examples: Iterable[Example], asked: Selection, threads: int
) -> dict[str, Any]:
    """Return the scores over all predictions, and those of each label, the commonest first."""
    names = np.array(classifier.labels, object)
    counts, predicted, right, total = Counter[str](), Counter[str](), Counter[str](), 0

    def predict(batch: list[Example]) -> list[tuple[list[str], list[str]]]:
        found = classifier.answers(joined_texts(batch), asked.top or len(names), asked.threshold)
        chosen = (names[labels[labels != NO_LABEL]].tolist() for labels in found.labels)
        return list(zip(map(label_names, batch), chosen, strict=True))

    for pairs in map_in_order(predict, in_batches(examples, _EXAMPLES_AT_ONCE), threads):
        total += len(pairs)
        counts.update(label for true, _ in pairs for label in true)
        predicted.update(label for _, chosen in pairs for label in chosen)
        right.update(label for true, chosen in pairs for label in true if label in chosen)
    check_labels(counts, classifier.labels)
    labels = [
        {"label": label, **_scores(right[label], predicted[label], counts[label])}
        | {"count": counts[label]}
        for label in sorted(counts.keys() | predicted.keys(), key=lambda x: (-counts[x], x))
    ]
    overall = _scores(right.total(), predicted.total(), counts.total())
    return {"examples": total, **overall, "labels": labels}
