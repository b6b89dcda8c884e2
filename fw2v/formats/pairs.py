"""Files of rated word pairs, in the many layouts in which they are published and saved.

The layout is inferred here: `csv.Sniffer` fails on title lines and uneven rows, and no library
says which column is the score.
"""

import contextlib
import csv
import itertools
import math
import re
from collections import Counter
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.system.streams import input_name, read_text_lines, warn_of_skipped

_DELIMITERS = "\t;,| "  # the first wins a tie, as a comma may be a decimal mark
_SCORE_HEADING = re.compile(r"(human|sim|similarity)?(score|mean|average|rating)?|simlex\d*")
_WORD_HEADING = re.compile(r"(word|w|term)[12ab]")
_OUTLIER_FACTOR = 10  # times the extent of the other scores
_MEAN_TOLERANCE = 0.1  # of the scale; published means leave out some raters


class RatedPair(NamedTuple):
    first: str
    second: str
    score: float


class _Row(NamedTuple):
    line: int
    cells: dict[int, str]  # the non-empty ones, by column
    numbers: dict[int, float]
    width: int

    @property
    def is_pair(self) -> bool:
        return len(self.cells) >= 3 and bool(self.numbers)


def _split(number: int, line: str, delimiter: str) -> _Row:
    try:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # a quotation mark that is part of a word
        fields = line.split(delimiter)
    cells = {k: cell for k, field in enumerate(fields) if (cell := field.strip(" \t"))}
    numbers = {}
    for k, cell in cells.items():
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(cell.replace(",", "."))):
                numbers[k] = value
    return _Row(number, cells, numbers, len(fields))


def _read_table(path: str) -> list[_Row]:
    """Split the lines at the delimiter that yields the most pairs."""
    lines = [(number, line) for number, line in read_text_lines(path) if not line.startswith("#")]
    tables = {mark: [_split(*line, mark) for line in lines] for mark in _DELIMITERS}
    # Spaces also follow commas and occur in headings, so they must yield twice as many.
    best = max(tables, key=lambda mark: sum(r.is_pair for r in tables[mark]) / (1 + (mark == " ")))
    return [row for row in tables[best] if row.cells]


def _headed(pattern: re.Pattern[str], headings: dict[int, str], columns: list[int]) -> list[int]:
    """Return the columns whose heading matches `pattern`, punctuation aside."""
    bare = {k: re.sub(r"[\W_]", "", headings.get(k, "")) for k in columns}
    return [k for k in columns if bare[k] and pattern.fullmatch(bare[k])]


def _is_mean(column: int, others: list[int], rows: list[_Row]) -> bool:
    """Return whether `column` is about the mean of the individual ratings in `others`."""
    full = [row.numbers for row in rows if {column, *others} <= row.numbers.keys()]
    gaps = [abs(cells[column] - sum(cells[k] for k in others) / len(others)) for cells in full]
    scale = max((abs(cells[column]) for cells in full), default=0)
    fractional = any(cells[column] % 1 for cells in full)
    return len(others) > 2 and fractional and sum(gaps) <= _MEAN_TOLERANCE * scale * len(gaps)


def _score_column(
    name: str, asked: str | None, headings: dict[int, str], numeric: list[int], rows: list[_Row]
) -> int:
    if asked is not None:
        chosen = [k for k in numeric if asked.lower() in (headings.get(k), str(k + 1))]
    else:
        chosen = numeric if len(numeric) == 1 else _headed(_SCORE_HEADING, headings, numeric)
        if not chosen and _is_mean(numeric[0], numeric[1:], rows):
            chosen = numeric[:1]
    if len(chosen) != 1:
        named = {k: f" ({heading})" for k, heading in headings.items()}
        choices = ", ".join(f"{k + 1}{named.get(k, '')}" for k in numeric)
        raise Fw2vError(f"Which column of {name} holds the score? Give -column one of: {choices}.")
    if len(numeric) > 1:
        log.info(f"Taking the scores from column {chosen[0] + 1}; -column chooses another.")
    return chosen[0]


def _no_pairs(name: str) -> Fw2vError:
    return Fw2vError(f"There are no rated pairs in {name}. Each is two words and a number.")


def _columns(name: str, table: list[_Row]) -> tuple[list[int], list[int], dict[int, str], int]:
    """Return the word columns, the numeric columns, the headings, and the header's line or 0."""
    rows = [row for row in table if row.is_pair]
    numbers = Counter(k for row in rows for k in row.numbers)
    filled = Counter(k for row in rows for k in row.cells)
    columns = sorted(k for k, count in filled.items() if 2 * count > len(rows))

    def numeric_beside(words: list[int]) -> list[int]:
        if not (numeric := [k for k in columns if k not in words and numbers[k]]):
            raise _no_pairs(name)
        has_index = len(numeric) > 1 and numeric[0] == 0 and min(words) == 1
        return numeric[has_index:]

    words = [k for k in columns if 2 * numbers[k] <= filled[k]]
    words = words if len(words) >= 2 else columns[:2]  # item ids are words too
    first_numeric = numeric_beside(words)[0]
    above = itertools.takewhile(lambda r: not (r.is_pair and first_numeric in r.numbers), table)
    header = max(above, key=lambda r: r.width * (len(r.cells) > 2), default=_Row(0, {}, {}, 0))
    # R writes no heading for its column of row names, so the headings shift right.
    is_unique = len({row.cells.get(0) for row in rows}) == len(rows)
    has_row_names = is_unique and bool(numbers[0] or words[:3] == [0, 1, 2])
    shift = has_row_names and header.width == columns[-1]
    headings = {k + shift: cell.lower() for k, cell in header.cells.items()}
    named = _headed(_WORD_HEADING, headings, columns)
    words = named if len(named) >= 2 else list(dict.fromkeys(named + words))
    return words, numeric_beside(words), headings, header.line


def _without_outliers(pairs: dict[int, RatedPair]) -> dict[int, RatedPair]:
    """Drop a title or a total, which looks like a pair but has a score far off the scale."""
    scores = [pair.score for pair in pairs.values()]
    inner = scores[1:-1]
    # In a very short file, each end is judged against all the rest.
    scales = [inner] if len(set(inner)) > 2 else [scores[1:], scores[:-1]]
    for scale in (scale for scale in scales if len(set(scale)) > 1):
        low, high = min(scale), max(scale)
        margin = _OUTLIER_FACTOR * max(high - low, abs(low), abs(high), 1)
        pairs = {k: p for k, p in pairs.items() if low - margin <= p.score <= high + margin}
    return pairs


def read_pairs(path: str, column: str | None = None) -> list[RatedPair]:
    """Read a pair file. `column` is the score's heading or its number from 1; None infers it."""
    name, table = input_name(path), _read_table(path)
    (first, second, *other_words), numeric, headings, header_line = _columns(name, table)
    body = [row for row in table if row.line > header_line]
    rows = [row for row in body if row.is_pair]
    score = _score_column(name, column, headings, numeric, rows)
    found = {
        row.line: RatedPair(row.cells[first], row.cells[second], row.numbers[score])
        for row in rows
        if score in row.numbers and first in row.cells and second in row.cells
    }
    if not (pairs := _without_outliers(found)):
        raise _no_pairs(name)
    if header_line:
        log.info(f"Taking line {header_line} for the headings, and the pairs from below it.")
    if other_words:
        log.info(f"Taking the words from columns {first + 1} and {second + 1}.")
    skipped = [row.line for row in body if row.line not in pairs]
    warn_of_skipped(path, skipped, "two words and a score")
    return list(pairs.values())
