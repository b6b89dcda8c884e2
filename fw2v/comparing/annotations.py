"""The group and the block of each document: from a table's own columns, or from `-metadata`."""

import hashlib
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from fw2v.comparing.groups import Grouping, composed, grouping_of
from fw2v.comparing.originals import Original, Originals
from fw2v.errors import Fw2vError, SettingError, needing_extra
from fw2v.progress import log
from fw2v.settings.files import GroupFiles
from fw2v.settings.text import TextSettings
from fw2v.sources.source import Source
from fw2v.system.streams import decode_argument, examples, input_name

_FILE_COLUMNS = "file", "filename", "file_name", "path"

_MOST_PARTS = 10_000  # of a table, whose short rows are read together, as each part has a cost
_SHORTEST_DUPLICATE = 60  # bytes; shorter rows recur by chance, or as formulas

Cells = tuple[str, ...]


class Part(NamedTuple):
    """A file, or some whole rows of a table."""

    group: str
    block: str | None
    originals: list[Original]  # its rows; for a file, empty unless its text is kept
    name: str = ""


def _names_of(path: str) -> list[str]:
    """Return the names by which a table may know a file, the most exact first."""
    parts = Path(path := composed(path)).parts
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    stem = os.path.splitext(parts[-1])[0]
    return [path, *tails, stem, os.path.splitext(stem)[0]]


def _cells_of_files(
    files: Sequence[str], metadata: str, columns: Sequence[str], settings: TextSettings
) -> list[Cells]:
    with needing_extra("tables", "-metadata"):
        from fw2v.sources.tables.attributes import read_attributes

    key, rows = read_attributes(metadata, _FILE_COLUMNS, columns, settings)
    table, name = dict[str, Cells](), input_name(metadata)
    if not rows:
        raise Fw2vError(f"The table {name} has no rows.")
    for row in (tuple(map(composed, row)) for row in rows):
        file, cells = row[0].replace("\\", "/"), row[1:]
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


@dataclass(frozen=True, eq=False, kw_only=True)
class AnnotatedSource(Source):
    """A corpus whose documents each have a group and a block.

    Reading it fills `parts`, `starts` and `duplicates`, which its copies share.

    :param division: The flags that name the columns. Without `-by`, all documents are in one group,
        which is named after the source's flag.
    :param originals: Where a table is copied to, in order to sort it.
    :param starts: Each group's start, as in `Grouping`.
    :param duplicates: By group, the rows that were left out as exact copies.
    """

    division: GroupFiles
    originals: Originals
    parts: list[Part] = field(default_factory=list)
    starts: dict[str, str | None] = field(default_factory=dict)
    duplicates: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = self.rules.columns
        if bool(self.division.metadata) == bool(columns) or columns.keys:
            raise SettingError(
                "-by and -block name columns: of -metadata TABLE for a corpus of files, or of the "
                "corpus's own table, with -field and without -group-by."
            )

    @property
    def _name(self) -> str:
        return self.flag.removeprefix("-")

    @property
    def _columns(self) -> list[str]:
        return [decode_argument(name) for name in (self.division.by, self.division.block) if name]

    def _labels(self, cells: Sequence[Cells]) -> Iterator[tuple[str, str | None] | None]:
        """Yield each document's group and block, or None if it is left out."""
        by, block = self.division.by, self.division.block
        if not cells:
            raise Fw2vError(f"The table of -{self._name} has no rows with text.")
        if lacking := sum(not all(own) for own in cells):
            log.warning(
                f"Left out {lacking:,} document(s) with nothing in the column of -by or -block."
            )
        grouping = Grouping({self._name: None}, {})
        if by:
            grouping = grouping_of([own[0] for own in cells], self.division)
        self.starts.update(grouping.starts)
        for own in cells:
            group = grouping.group_of.get(own[0]) if by else self._name
            yield (group, own[-1] if block else None) if group and all(own) else None

    def _file_parts(self, metadata: str, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        cells = _cells_of_files(self.files, metadata, self._columns, settings)
        for path, label in zip(self.files, self._labels(cells), strict=True):
            if label:
                self.parts.append(Part(*label, [], input_name(path)))
                yield self._file_pieces(path, settings)

    def _copy_rows(self, settings: TextSettings) -> Iterator[tuple[Original, Cells, bytes | None]]:
        """Yield each row's place in the copy, its cells, and a digest by which to know copies."""
        with needing_extra("tables", "-field"):
            from fw2v.sources.tables.reading import read_annotated, warn_of_empty

        distinct, empty = tuple(dict.fromkeys(self._columns)), 0
        rules = replace(self.rules, columns=replace(self.rules.columns, labels=distinct))
        places = [distinct.index(column) for column in self._columns]
        for path in self.files:
            name, rows = input_name(path), read_annotated([path], rules, settings)
            for number, (value, is_list, *cells) in enumerate(rows, 1):
                if not value:
                    empty += 1
                    continue
                text = b"".join(
                    self._from_tokens([value], "the lists of -field")
                    if is_list
                    else self._from_texts([value])
                )
                start = self.originals.length
                self.originals.append(text)
                is_long = len(text) >= _SHORTEST_DUPLICATE and not is_list
                yield (
                    Original(name, number, start, start + len(text)),
                    tuple(sys.intern(composed(cells[at])) for at in places),
                    hashlib.sha256(text).digest()[:12] if is_long else None,
                )
        warn_of_empty(empty, self.rules.columns.fields)

    def _table_parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        rows, seen = list(self._copy_rows(settings)), set[tuple[str, bytes]]()
        if not self._columns:  # one part, as any other reading of a table gives
            self.starts[self._name] = None
            self.parts.append(Part(self._name, None, [row for row, _, _ in rows]))
            yield self.originals.pieces(self.parts[0].originals)
            return
        alike = defaultdict[tuple[str, str | None], list[Original]](list)
        labels = self._labels([cells for _, cells, _ in rows])
        for (row, _, digest), label in zip(rows, labels, strict=True):
            if label and (label[0], digest) in seen:
                self.duplicates[label[0]] += 1
            elif label:
                alike[label].append(row)
                seen.update([(label[0], digest)] if digest else [])
        least = self.originals.length // _MOST_PARTS
        for label, own in alike.items():
            first = size = 0
            for stop, row in enumerate(own, 1):
                size += row.stop - row.start
                if size >= least or stop == len(own):
                    self.parts.append(Part(*label, own[first:stop]))
                    yield self.originals.pieces(own[first:stop])
                    first, size = stop, 0

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        metadata = self.division.metadata
        return self._file_parts(metadata, settings) if metadata else self._table_parts(settings)
