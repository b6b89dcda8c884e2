"""A line of answers for each text of a source, in order: `predict -input`."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from fw2v.classifier.model import Classifier
from fw2v.classifier.scoring import NO_LABEL, Answers
from fw2v.formats.tables import tsv_cell
from fw2v.settings.classifier import Selection
from fw2v.system.parallel import map_in_order

_NUMBER = "%.6f"


class _Template:
    """Formats a whole batch by one operation, as a step for each line would be slow."""

    def __init__(self, labels: list[str], as_json: bool) -> None:
        if as_json:
            names = [json.dumps(label, ensure_ascii=False).replace("%", "%%") for label in labels]
            self._lists = [self._cells(names, ", "), self._cells([_NUMBER] * len(names), ", ")]
            self._between = ['{"labels": [', '], "probabilities": [', "]}\n"]
        else:
            pairs = [f"{tsv_cell(label).replace('%', '%%')}\t{_NUMBER}" for label in labels]
            self._lists, self._between = [self._cells(pairs, "\t")], ["", "\n"]

    @staticmethod
    def _cells(items: list[str], separator: str) -> np.ndarray:
        """Return each label's text as a first item and as a later one, with none for NO_LABEL."""
        return np.array([[*items, ""], [*(separator + item for item in items), ""]], object)

    def lines(self, answers: Answers) -> bytes:
        labels = answers.labels
        is_later = np.arange(labels.shape[1]).clip(max=1)
        columns = [np.full((len(labels), 1), self._between[0], object)]
        for cells, after in zip(self._lists, self._between[1:], strict=True):
            columns += [cells[is_later, labels], np.full((len(labels), 1), after, object)]
        template = "".join(np.hstack(columns).ravel().tolist())
        return (template % tuple(answers.probabilities[labels != NO_LABEL].tolist())).encode()


def answer_lines(
    classifier: Classifier, pieces: Iterable[bytes], asked: Selection, as_json: bool, threads: int
) -> Iterator[bytes]:
    """Yield the answers to `pieces` of whole texts, as `whole_texts` gives them."""
    template, top = _Template(classifier.labels, as_json), asked.top or len(classifier.labels)

    def answer(batch: bytes) -> bytes:
        return template.lines(classifier.answers(batch, top, asked.threshold))

    return map_in_order(answer, classifier.batches(pieces, top), threads)
