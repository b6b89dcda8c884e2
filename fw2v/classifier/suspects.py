"""The examples whose labels are likeliest to be wrong, as models that did not see them judge."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from fw2v.classifier.calibration import Calibration
from fw2v.classifier.cross_validation import CrossValidation
from fw2v.classifier.folds import folds
from fw2v.classifier.records import whole_lines
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.formats.tables import csv_cell, tsv_cell
from fw2v.system.outputs import open_output
from fw2v.tokens.labels import LABEL_MARK, label_of
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids

_LEAST_PROBABILITY = 0.5  # of the label that the example lacks
_COLUMNS = "row", "label", "predicted", "probability", "text"


class Suspect(NamedTuple):
    """An example that lacks the label which the model gives it."""

    row: int  # of the input, from 1
    label: str  # all that it has, with a space between them
    predicted: str
    probability: float  # of the predicted label
    text: str


def _doubts(
    validation: CrossValidation, calibration: Calibration
) -> Iterator[tuple[int, tuple[int, float]]]:
    """Yield the spool's line of each suspect, with the predicted label and its probability."""
    for model in validation.models(folds()):
        for run in validation.dataset.runs():
            numbers, (scores, targets) = model.held_out_among(run.records)
            predicted = scores.argmax(axis=1)
            wrong = np.flatnonzero(targets[np.arange(len(numbers)), predicted] == 0)
            probabilities = calibration.probabilities(scores[wrong]).max(axis=1)
            for at, probability in zip(wrong.tolist(), probabilities.tolist(), strict=True):
                if probability >= _LEAST_PROBABILITY:
                    yield int(run.lines[numbers[at]]), (int(predicted[at]), probability)


def _lines_of(spool: Spool) -> Iterator[Ids]:
    for ids in whole_lines(spool):
        start = 0
        for stop in np.flatnonzero(ids == LINE_END).tolist():
            yield ids[start:stop]
            start = stop + 1


def find_suspects(
    validation: CrossValidation,
    calibration: Calibration,
    vocabulary: Vocabulary,
    rows: Sequence[int],
) -> list[Suspect]:
    """Return the suspects, the most doubted first.

    :param vocabulary: The tokens and labels of the dataset's spool.
    :param rows: The row of the input that each line of the spool came from.
    """
    dataset = validation.dataset
    doubts = dict(_doubts(validation, calibration))
    suspects = []
    for line, (row, ids) in enumerate(zip(rows, _lines_of(dataset.spool), strict=True)):
        if line not in doubts:
            continue
        predicted, probability = doubts[line]
        tokens = [vocabulary.words[token] for token in ids.tolist()]
        label_ids = ids[dataset.labels.is_label[ids] & ~np.isin(ids, dataset.labels.untagged_ids)]
        labels = [label_of(vocabulary.words[label]) for label in label_ids.tolist()]
        suspect = Suspect(
            row=row,
            label=" ".join(labels),
            predicted=dataset.labels.names[predicted],
            probability=probability,
            text=" ".join(token for token in tokens if token[0] != LABEL_MARK),
        )
        suspects.append(suspect)
    return sorted(suspects, key=lambda suspect: -suspect.probability)


def write_suspects(path: str, suspects: list[Suspect]) -> None:
    """Write a table with a header: TSV if the name has `.tsv`, and otherwise CSV."""
    is_tsv = ".tsv" in PurePath(path.lower()).suffixes
    delimiter, escaped = ("\t", tsv_cell) if is_tsv else (",", csv_cell)
    with open_output(path) as stream:
        stream.write(f"{delimiter.join(_COLUMNS)}\n".encode())
        for row, label, predicted, probability, text in suspects:
            cells = str(row), label, predicted, f"{probability:.4f}", text
            stream.write(f"{delimiter.join(map(escaped, cells))}\n".encode())
