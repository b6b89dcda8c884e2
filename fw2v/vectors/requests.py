"""`PredictionRequest`: what `predict -input` asks of any kind of model."""

from dataclasses import dataclass

from fw2v.progress import Listener
from fw2v.settings.classifier import Selection
from fw2v.settings.text import TextSettings
from fw2v.sources.line_preserving import LinePreservingSource


@dataclass(frozen=True, kw_only=True)
class PredictionRequest:
    """Some texts to answer, and the form of the answers.

    :param source: The texts, with the rules of the model.
    :param settings: The encoding of the texts, and the threads to work on.
    :param top: The most answers for a text, 0 for no limit, or None for the model's usual number.
    :param threshold: The least probability of an answer.
    :param as_json: Whether a line is JSON. Otherwise it is TSV.
    :param listener: What is told of the progress of reading.
    """

    source: LinePreservingSource
    settings: TextSettings
    top: int | None
    threshold: float
    as_json: bool
    listener: Listener

    def selection(self, usual_top: int) -> Selection:
        """Return which answers are asked of a model that usually gives `usual_top` for a text."""
        return Selection(top=usual_top if self.top is None else self.top, threshold=self.threshold)
