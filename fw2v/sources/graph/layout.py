"""Recognising from its start how a list of edges is laid out, and which columns are meant."""

import re
from collections.abc import Sequence

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.sources.tables.header import COLUMNS_LISTED, position
from fw2v.system.streams import examples
from fw2v.tokens.text_rules import Columns

_DELIMITERS = "\t,;|"
_VISIBLE_DELIMITER = re.compile("[,;|]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

# These are the usual headings of a list of edges.
_SUFFIX = r"([ _-]?(id|node|name|vertex))?"
_SOURCE = re.compile(rf"(?i):?(source|src|from|start|origin|head|parent){_SUFFIX}{_SUFFIX}")
_TARGET = re.compile(rf"(?i):?(target|dst|dest|destination|to|end|tail|child){_SUFFIX}{_SUFFIX}")
_NUMBERED_END = re.compile(r"(?i)(node|id|vertex|user|gene|protein)[ _]?[12ab]")
_WEIGHT = re.compile(r"(?i)(edge[ _]?)?weights?")

Row = list[str]


def _is_spaced_weighted_edge(line: str) -> bool:
    """Return whether `line` is a source, a target and a weight between any tabs and spaces."""
    words = line.split()
    if len(words) != 3 or _VISIBLE_DELIMITER.search(line):
        return False
    return bool(_NUMBER.fullmatch(words[2]))


def _is_inside_both_ids(mark: str, line: str) -> bool:
    """Return whether `mark` lies within each of the first two words, as in "Smith,J Jones,K"."""
    words = line.split()
    return len(words) > 1 and all(mark in word[1:-1] for word in words[:2])


def find_delimiter(lines: Sequence[str]) -> str | None:
    """Return the mark that most of these `lines` have between their cells, or None for spaces."""
    if all(map(_is_spaced_weighted_edge, lines)):
        return None
    for mark in _DELIMITERS:
        marked_count = sum(mark in line.strip() for line in lines)
        is_in_most_lines = 2 * marked_count > len(lines)
        if is_in_most_lines and not all(_is_inside_both_ids(mark, line) for line in lines):
            return mark
    return None


def _positions(pattern: re.Pattern[str], cells: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(cells) if pattern.fullmatch(cell)]


def is_header(first: Row, below: Sequence[Row]) -> bool:
    """Return whether `first` names the columns: by the usual names, or by words above numbers."""
    recurs_below = any(name in row for row in below for name in first if name)
    if recurs_below or _positions(_NUMBER, first):
        return False
    names_both_ends = _positions(_SOURCE, first) and _positions(_TARGET, first)
    if names_both_ends or _positions(_WEIGHT, first[2:]):
        return True
    rows_of_its_width = [row for row in below if len(row) == len(first)]
    columns = zip(*rows_of_its_width, strict=True)
    if any(all(map(_NUMBER.fullmatch, column)) for column in columns):
        return True
    if len(_positions(_NUMBERED_END, first)) != 2:
        return False
    # Above node3 and node4, node1 and node2 are an edge and not headings.
    stem = first[0][:-1]
    return not any(cell.startswith(stem) for row in below for cell in row)


def _guess_ends(names: Sequence[str], candidates: list[int], table: str) -> list[int]:
    """Return the positions of the source and the target, by their names or as the only two."""
    sources = _positions(_SOURCE, names)
    targets = _positions(_TARGET, names)
    if sources and targets:
        return [sources[0], targets[0]]
    if len(candidates) == 2:
        return candidates
    numbered_ends = _positions(_NUMBERED_END, names)
    if len(numbered_ends) == 2:
        return numbered_ends
    raise SettingError(
        f"Name the source and the target of {table} by -field, given twice, and any weight by "
        f"-weight-field. Its columns are: {examples(names, COLUMNS_LISTED)}."
    )


def named_columns(names: Sequence[str], wanted: Columns, table: str) -> list[int]:
    """Return the positions of the source, the target and any weight in a list with a header.

    :param names: The cells of the header.
    :param wanted: The columns that the user named. Without any fields, the rest are guessed.
    :param table: What messages call the file.
    """
    weight_columns = [position(wanted.weight, names, table)] if wanted.weight else []
    if wanted.fields:
        return [position(name, names, table) for name in wanted.fields] + weight_columns
    if not weight_columns:
        weight_columns = _positions(_WEIGHT, names)[:1]
    # A column without a name is an index.
    candidates = [at for at, name in enumerate(names) if name and at not in weight_columns]
    source, target = _guess_ends(names, candidates, table)

    def quoted(column: int) -> str:
        return examples([names[column]])

    if not weight_columns and len(candidates) > 2:
        log.warning(
            f"The edges of {table} are read without weights. Name their column with "
            "-weight-field, or give -field twice to use none."
        )
    weighting = f"weighted by {quoted(weight_columns[0])}" if weight_columns else "without weights"
    log.info(f"Edges go from {quoted(source)} to {quoted(target)}, {weighting}.")
    return [source, target, *weight_columns]


def unnamed_columns(width: int, wanted: Columns, table: str) -> list[int]:
    """Return the positions of the source, the target and any weight in a list without a header.

    :param width: The number of cells in a row.
    :param wanted: The columns that the user named. If there are any, the file is refused.
    :param table: What messages call the file.
    """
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
    return [0, 1, 2] if width >= 3 else [0, 1]
