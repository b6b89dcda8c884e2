"""The checkpoint file: an archive of a run's matrices, settings and progress."""

from collections.abc import Mapping
from typing import Any

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.trainer import Trainer
from fw2v.formats.archive import Archive, write_archive
from fw2v.formats.model import CHECKPOINT, counted_members, subword_members
from fw2v.settings.models import TrainSettings
from fw2v.system.outputs import open_output


def write_checkpoint(
    path: str, record: Mapping[str, Any], vocabulary: Vocabulary, trainer: Trainer
) -> None:
    """Write a checkpoint, with any composed subword vectors so that it opens as a model."""
    more, ngrams, numbers = subword_members(trainer.subwords(), trainer.mean_vector())
    is_composed = ngrams or "features" in trainer.matrices
    matrices = trainer.matrices | ({"composed": trainer.input_vectors()} if is_composed else {})
    of_items, counted = counted_members(vocabulary.totals, vocabulary.rare, vocabulary.items)
    record = {**record, **more, **of_items}
    with open_output(path, compress=False) as stream:
        write_archive(stream, CHECKPOINT, record, vocabulary.words, matrices, numbers | counted)


class Checkpoint(Archive):
    def __init__(self, path: str) -> None:
        super().__init__(path, path, CHECKPOINT)
        self.verify()
        self.model: str = self.record.get("model", TrainSettings.model)
