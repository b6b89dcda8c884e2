"""What the commands that write vectors in any format share."""

import logging
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fw2v.errors import SettingError
from fw2v.settings.files import OUTPUT_FORMATS, VectorInput
from fw2v.settings.rules import SWITCH, choice, optional, setting
from fw2v.system import machine
from fw2v.system.outputs import check_outputs

if TYPE_CHECKING:
    from fw2v.formats.model import Stored

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Export(VectorInput):
    output_format: str | None = setting(
        None,
        optional(choice(*OUTPUT_FORMATS), "auto"),
        "npy also writes OUT.words.txt; projector makes OUT a folder of two TSV files.",
        "text",
    )
    binary: bool = setting(False, SWITCH, "The same as -output-format binary.")
    header: bool = setting(True, SWITCH, "0 is the same as -output-format glove.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.binary and not self.header:
            raise SettingError(
                "Other tools cannot read a binary file without its header. Drop -header 0."
            )
        implied = "binary" if self.binary else "text" if self.header else "glove"
        self._settle("output_format", implied)
        if implied not in ("text", self.output_format):
            raise SettingError("With -output-format, drop -binary and -header.")


def check_target(name: str, target: str, export: Export, sources: list[str]) -> None:
    from fw2v import io

    paths = io.paths_written(target, str(export.output_format))
    if export.output_format != "projector" or os.path.exists(target):
        check_outputs(dict(zip((name, "The second file"), paths, strict=False)), sources)


def write_export(target: str, stored: "Stored", export: Export) -> None:
    from fw2v import io

    output_format, (rows, size) = str(export.output_format), stored.vectors.shape
    io.export(target, stored, output_format, machine.usable_cores())
    paths = " and ".join(io.paths_written(target, output_format))
    log.info(f"Wrote {rows:,} vectors of size {size} to {paths}.")
