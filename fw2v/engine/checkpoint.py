"""The checkpoint file: an archive of a run's matrices, settings and progress."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fw2v.formats.archive import SIGNATURE, Archive, Format, write_archive
from fw2v.settings.models import TrainSettings
from fw2v.system.outputs import open_output
from fw2v.system.streams import is_written_through
from fw2v.types import Floats

FORMAT = Format(
    "checkpoint", 1, "It was left as it is. Restore it, or move it away to start afresh."
)


def write_checkpoint(
    path: str, record: Mapping[str, Any], words: Sequence[str], matrices: Mapping[str, Floats]
) -> None:
    with open_output(path, compress=False) as stream:
        write_archive(stream, FORMAT, record, words, matrices)


def is_checkpoint(path: str) -> bool:
    """Whether a file starts as a checkpoint does. A pipe is never one, and is left unread."""
    if not os.path.isfile(path) or is_written_through(path):
        return False
    with open(path, "rb") as stream:
        return stream.read(len(SIGNATURE)) == SIGNATURE


class Checkpoint(Archive):
    def __init__(self, path: str) -> None:
        super().__init__(path, FORMAT, lambda: open(path, "rb"))  # noqa: SIM115
        self.model: str = self.record.get("model", TrainSettings.model)
