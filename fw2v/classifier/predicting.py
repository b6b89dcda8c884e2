"""A line of answers for each text of a source, in order: `predict -input`."""

from collections.abc import Iterable, Iterator

from fw2v.classifier.model import Classifier
from fw2v.formats.answers import AnswerTemplate
from fw2v.settings.classifier import Selection
from fw2v.system.parallel import map_in_order


def answer_lines(
    classifier: Classifier, pieces: Iterable[bytes], asked: Selection, as_json: bool, threads: int
) -> Iterator[bytes]:
    """Yield the answers to `pieces` of whole texts, as `whole_texts` gives them."""
    template = AnswerTemplate(classifier.labels, as_json, "labels")
    top = asked.top or len(classifier.labels)

    def answer(batch: bytes) -> bytes:
        labels, probabilities, _ = classifier.answers(batch, top, asked.threshold)
        return template.lines(labels, probabilities)

    return map_in_order(answer, classifier.batches(pieces, top), threads)
