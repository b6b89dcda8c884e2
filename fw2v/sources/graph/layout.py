"""Recognising from its start how a list of edges is laid out, and which columns are meant."""

import csv
import re
from collections.abc import Sequence

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.sources.tables.header import COLUMNS_LISTED, position
from fw2v.system.streams import examples
from fw2v.tokens.text_rules import Columns

_DELIMITERS = "\t,;|"
_MARK = re.compile("[,;|]")
_SUFFIX = r"([ _-]?(id|node|name|vertex))?"
_SOURCE = re.compile(rf"(?i):?(source|src|from|start|origin|head|parent){_SUFFIX}{_SUFFIX}")
_TARGET = re.compile(rf"(?i):?(target|dst|dest|destination|to|end|tail|child){_SUFFIX}{_SUFFIX}")
_NUMBERED = re.compile(r"(?i)(node|id|vertex|user|gene|protein)[ _]?[12ab]")
_WEIGHT = re.compile(r"(?i)(edge[ _]?)?weights?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Row = list[str]


def find_delimiter(lines: Sequence[str]) -> str | None:
    """Return the mark that most of these `lines` have between their cells, or None for spaces."""
    spaced = [line.split() for line in lines]
    if all(
        len(own) == 3 and _NUMBER.fullmatch(own[2]) and not _MARK.search(line)
        for own, line in zip(spaced, lines, strict=True)
    ):
        return None  # source, target and weight, between any mix of tabs and spaces
    for mark in _DELIMITERS:
        if 2 * sum(mark in line.strip() for line in lines) > len(lines):
            # In "Smith,J Jones,K" the commas belong to the ids.
            inside = (len(own) > 1 and all(mark in x[1:-1] for x in own[:2]) for own in spaced)
            if mark == "\t" or not all(inside):
                return mark
    return None


def split_rows(lines: Sequence[str], delimiter: str | None) -> list[Row]:
    if delimiter is None:
        return [line.split() for line in lines]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _find(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if pattern.fullmatch(name)]


def is_header(first: Row, below: Sequence[Row]) -> bool:
    """Return whether `first` names the columns: by the usual names, or by words above numbers."""
    if _find(_NUMBER, first) or any(name in row for row in below for name in first if name):
        return False
    if _find(_WEIGHT, first[2:]) or (_find(_SOURCE, first) and _find(_TARGET, first)):
        return True
    columns = zip(*(row for row in below if len(row) == len(first)), strict=True)
    if any(all(map(_NUMBER.fullmatch, column)) for column in columns):
        return True
    # Above node3 and node4, node1 and node2 are an edge.
    is_like_ids = any(cell.startswith(first[0][:-1]) for row in below for cell in row)
    return len(_find(_NUMBERED, first)) == 2 and not is_like_ids


def named_columns(names: Sequence[str], wanted: Columns, table: str) -> list[int]:
    """Return the positions of the source, the target and any weight among a header's `names`."""
    weight = [position(wanted.weight, names, table)] if wanted.weight else []
    if wanted.fields:
        return [position(name, names, table) for name in wanted.fields] + weight
    weight = weight or _find(_WEIGHT, names)[:1]
    others = [at for at, name in enumerate(names) if name and at not in weight]  # no index
    ends = _find(_SOURCE, names)[:1] + _find(_TARGET, names)[:1]
    if len(ends) != 2:
        ends = others if len(others) == 2 else _find(_NUMBERED, names)
    if len(ends) != 2:
        raise SettingError(
            f"Name the source and the target of {table} by -field, given twice, and any weight by "
            f"-weight-field. Its columns are: {examples(names, COLUMNS_LISTED)}."
        )
    source, target, *weighted = (examples([names[at]]) for at in ends + weight)
    how = f"weighted by {weighted[0]}" if weighted else "without weights"
    if not weighted and len(others) > 2:
        log.warning(
            f"The edges of {table} are read without weights. Name their column with "
            "-weight-field, or give -field twice to use none."
        )
    log.info(f"Edges go from {source} to {target}, {how}.")
    return ends + weight


def unnamed_columns(width: int, wanted: Columns, table: str) -> list[int]:
    """Return those positions in a list without a header, whose rows have `width` cells."""
    if wanted.fields or wanted.weight:
        raise SettingError(
            f"{table} has no header with the columns that were named. For a plain list of source, "
            "target and weight, drop -field and -weight-field."
        )
    if width > 3:
        log.warning(
            f"{table} has {width} columns, and the first three are read as source, target "
            "and weight."
        )
    return list(range(min(max(width, 2), 3)))
