"""The group and the block of each document: from a table's own columns, or from `-metadata`."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from fw2v.errors import Fw2vError, SettingError, needing_extra
from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.settings.text_rules import TextRules
from fw2v.system.streams import examples, input_name
from fw2v.text.sources import Source

_FILE_COLUMNS = "file", "filename", "file_name", "path"

Cells = tuple[str, ...]


def _names_of(path: str) -> list[str]:
    """Return the names by which a table may know a file, the most exact first."""
    parts = Path(path).parts
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    stem = os.path.splitext(parts[-1])[0]
    return [path, *tails, stem, os.path.splitext(stem)[0]]


def _cells_of_files(
    files: Sequence[str], metadata: str, columns: Sequence[str], settings: TextSettings
) -> list[Cells]:
    with needing_extra("tables", "-metadata"):
        from fw2v.text.tables.attributes import read_attributes

    key, rows = read_attributes(metadata, _FILE_COLUMNS, columns, settings)
    table, name = dict[str, Cells](), input_name(metadata)
    for file, cells in ((row[0].replace("\\", "/"), row[1:]) for row in rows):
        if file and table.setdefault(file, cells) != cells:
            raise Fw2vError(f"{name} has differing rows for {examples([file])}. Keep one.")
    found = [next((table[own] for own in _names_of(path) if own in table), None) for path in files]
    missing = [Path(path).name for path, cells in zip(files, found, strict=True) if cells is None]
    if len(missing) == len(files):
        raise Fw2vError(
            f"No file of the corpus, such as {examples(missing, 1)}, is in the column "
            f"{examples([key])} of {name}, which has {examples(table, 3)}. Put the names first."
        )
    if missing:
        log.warning(f"{len(missing):,} file(s) have no row in {name}: {examples(missing)}.")
    return [cells or ("",) * len(columns) for cells in found]


class AnnotatedSource(Source):
    """A corpus whose parts each have a cell of some `columns`. Reading it fills `cells`."""

    def __init__(
        self,
        paths: Sequence[str],
        flag: str,
        rules: TextRules,
        columns: Sequence[str],
        metadata: str | None,
    ) -> None:
        super().__init__(paths, flag, rules)
        if bool(metadata) == bool(rules.columns) or rules.columns.keys:
            raise SettingError(
                "-by and -block name columns: of -metadata TABLE for a corpus of files, or of the "
                "corpus's own table, with -field and without -group-by."
            )
        self._columns, self._metadata = tuple(columns), metadata
        self.cells: list[Cells] = []

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        if self._metadata:
            self.cells += _cells_of_files(self.files, self._metadata, self._columns, settings)
            yield from super()._parts(settings)
            return
        with needing_extra("tables", "-field"):
            from fw2v.text.tables.reading import read_annotated

        rules = replace(self.rules, columns=replace(self.rules.columns, labels=self._columns))
        rows = read_annotated(self.files, rules, settings)
        for cells, alike in itertools.groupby(rows, lambda row: row[1:]):
            self.cells.append(cells)
            yield self._from_texts(map(itemgetter(0), alike))
