"""The flags and steps shared by the commands that export vectors."""

import os
from typing import TYPE_CHECKING

from fw2v.errors import SettingError
from fw2v.formats.names import vector_format
from fw2v.progress import log
from fw2v.settings.files import OUTPUT_FORMATS, VectorInput
from fw2v.settings.rules import SWITCH, choice, optional, setting
from fw2v.system import machine
from fw2v.system.outputs import check_outputs

if TYPE_CHECKING:
    from fw2v.formats.model import Stored


class Export(VectorInput):
    output_format: str | None = setting(
        None,
        optional(choice(*OUTPUT_FORMATS), "auto"),
        "npy also writes OUT.words.txt; projector and model2vec make OUT a folder.",
        "by the name's ending, or else text",
    )
    binary: bool = setting(False, SWITCH, "1 is -output-format binary, and 0 text.", "by the name")
    header: bool = setting(True, SWITCH, "0 is the same as -output-format glove.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.binary and not self.header:
            raise SettingError(
                "Other tools cannot read a binary file without its header. Drop -header 0."
            )
        if self._implied != "text" and self.output_format not in (None, self._implied):
            raise SettingError("With -output-format, drop -binary and -header.")

    @property
    def _implied(self) -> str:
        return "binary" if self.binary else "text" if self.header else "glove"

    def format_of(self, target: str, default: str = "text") -> str:
        """Return the format that the flags or the extension choose, or else `default`."""
        is_implied = self._implied != "text" or "binary" in self.given()
        named = self.output_format or (self._implied if is_implied else None)
        return vector_format(target, named, "text" if "header" in self.given() else default)


def check_target(name: str, target: str, export: Export, sources: list[str]) -> None:
    from fw2v import io

    paths = io.paths_written(target, export.format_of(target))
    if export.output_format not in io.FOLDERS or os.path.exists(target):
        names = name, "The second file", "The third file", "The fourth file"
        check_outputs(dict(zip(names, paths, strict=False)), sources)


def write_export(target: str, stored: "Stored", output_format: str) -> None:
    from fw2v import io
    from fw2v.vectors.exporting import export

    rows, size = stored.vectors.shape
    export(target, stored, output_format, machine.usable_cores())
    paths = " and ".join(io.paths_written(target, output_format))
    paths = target if output_format in io.FOLDERS else paths
    log.info(f"Wrote {rows:,} vectors of size {size} to {paths}.")
