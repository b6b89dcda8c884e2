"""Files of rated word pairs, in the many layouts in which they are published and saved."""

import csv
import logging
import math
import re
from collections import Counter
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.system.streams import input_name, read_text_lines, warn_of_skipped

log = logging.getLogger(__name__)

_DELIMITERS = "\t;,|"  # the first wins a tie, as a decimal comma may hide in the others
_SCORE_HEADING = re.compile(r"(human|sim|similarity)?(score|mean|average|rating)?|simlex\d*")
_WORD_HEADING = re.compile(r"(word|w|term)[12ab]")
_OFF_THE_SCALE = 10  # times its extent
_MEAN_TOLERANCE = 0.1  # of the scale; published means leave out some raters


class RatedPair(NamedTuple):
    first: str
    second: str
    score: float


class _Row(NamedTuple):
    line: int
    cells: list[str]
    numbers: dict[int, float]  # by column

    @property
    def filled(self) -> int:
        return len(list(filter(None, self.cells)))

    @property
    def titles(self) -> dict[int, str]:
        return dict(enumerate(cell.lower() for cell in self.cells))

    @property
    def is_pair(self) -> bool:
        return self.filled >= 3 and bool(self.numbers)


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _split(number: int, line: str, delimiter: str) -> _Row:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # a quotation mark that is part of a word
        cells = line.split(delimiter)
    cells = [cell.strip(" \t") for cell in cells]
    numbers = {k: value for k, cell in enumerate(cells) if (value := _number(cell)) is not None}
    return _Row(number, cells, numbers)


def _read_table(path: str) -> list[_Row]:
    lines = [(number, line) for number, line in read_text_lines(path) if not line.startswith("#")]
    splits = ([_split(*line, delimiter) for line in lines] for delimiter in _DELIMITERS)
    table = [
        row for row in max(splits, key=lambda rows: sum(r.is_pair for r in rows)) if row.filled
    ]
    spaced = [_split(*line, " ") for line in lines]
    # Spaces also follow commas and stand in headings, so they must explain far more.
    return spaced if sum(r.is_pair for r in spaced) > 2 * sum(r.is_pair for r in table) else table


def _headed(pattern: re.Pattern[str], titles: dict[int, str], columns: list[int]) -> list[int]:
    bare = {k: re.sub(r"[\W_]", "", titles.get(k, "")) for k in columns}
    return [k for k in columns if bare[k] and pattern.fullmatch(bare[k])]


def _holds_the_mean(column: int, others: list[int], rows: list[_Row]) -> bool:
    """Whether each row's value is about the mean of the single ratings that follow it."""
    full = [row.numbers for row in rows if {column, *others} <= row.numbers.keys()]
    gaps = [abs(cells[column] - sum(cells[k] for k in others) / len(others)) for cells in full]
    scale = max((abs(cells[column]) for cells in full), default=0)
    fractional = any(cells[column] % 1 for cells in full)
    return len(others) > 2 and fractional and sum(gaps) <= _MEAN_TOLERANCE * scale * len(gaps)


def _score_column(
    name: str, asked: str | None, titles: dict[int, str], numeric: list[int], rows: list[_Row]
) -> int:
    if asked is not None:
        chosen = [k for k in numeric if asked.lower() in (titles.get(k), str(k + 1))]
    elif len(numeric) == 1:
        chosen = numeric
    else:
        chosen = _headed(_SCORE_HEADING, titles, numeric)
        if not chosen and _holds_the_mean(numeric[0], numeric[1:], rows):
            chosen = numeric[:1]
    if len(chosen) != 1:
        choices = ", ".join(
            f"{k + 1} ({titles[k]})" if titles.get(k) else str(k + 1) for k in numeric
        )
        raise Fw2vError(f"Which column of {name} holds the score? Give -column one of: {choices}.")
    if len(numeric) > 1:
        log.info(f"Taking the scores from column {chosen[0] + 1}; -column chooses another.")
    return chosen[0]


def _no_pairs(name: str) -> Fw2vError:
    return Fw2vError(f"There are no rated pairs in {name}. Each is two words and a number.")


class _Columns(NamedTuple):
    words: list[int]
    numeric: list[int]
    header: _Row


def _columns(name: str, table: list[_Row]) -> _Columns:
    rows = [row for row in table if row.is_pair]
    numbers = Counter(k for row in rows for k in row.numbers)
    filled = Counter(k for row in rows for k, cell in enumerate(row.cells) if cell)
    columns = sorted(k for k, count in filled.items() if 2 * count > len(rows))

    def numeric_beside(words: list[int]) -> list[int]:
        numeric = [k for k in columns if k not in words and numbers[k]]
        if not numeric:
            raise _no_pairs(name)
        only_numbers_rows = len(numeric) > 1 and numeric[0] == 0 and min(words) == 1
        return numeric[only_numbers_rows:]

    words = [k for k in columns if 2 * numbers[k] <= filled[k]]
    words = words if len(words) >= 2 else columns[:2]  # item ids are words too
    first_numeric = numeric_beside(words)[0]
    start = next(row.line for row in rows if first_numeric in row.numbers)
    above = [row for row in table if row.line < start]
    header = max(above, key=lambda row: len(row.cells) * (row.filled > 2), default=_Row(0, [], {}))
    # R gives the column of row names no heading, so the headings belong to the right.
    names = {row.cells[0] for row in rows}
    named_rows = len(names) == len(rows) and (numbers[0] or words[:3] == [0, 1, 2])
    if named_rows and len(header.cells) == columns[-1]:
        header = header._replace(cells=["", *header.cells])
    named = _headed(_WORD_HEADING, header.titles, columns)
    words = named if len(named) >= 2 else list(dict.fromkeys(named + words))
    return _Columns(words, numeric_beside(words), header)


def _without_strays(pairs: dict[int, RatedPair]) -> dict[int, RatedPair]:
    """A title or a total can look like a pair, but its number lies far off the scale."""
    scores = [pair.score for pair in pairs.values()]
    inner = scores[1:-1]
    # In a very short file, each end is judged against all the rest.
    scales = [inner] if len(set(inner)) > 2 else [scores[1:], scores[:-1]]
    for scale in (scale for scale in scales if len(set(scale)) > 1):
        low, high = min(scale), max(scale)
        margin = _OFF_THE_SCALE * max(high - low, abs(low), abs(high), 1)
        pairs = {k: p for k, p in pairs.items() if low - margin <= p.score <= high + margin}
    return pairs


def read_pairs(path: str, column: str | None = None) -> list[RatedPair]:
    """`column` is the score's heading, or its number from 1; None works it out if it can."""
    name, table = input_name(path), _read_table(path)
    (first, second, *other_words), numeric, header = _columns(name, table)
    rows = [row for row in table if row.is_pair and row.line > header.line]
    score = _score_column(name, column, header.titles, numeric, rows)
    pairs = _without_strays(
        {
            row.line: RatedPair(row.cells[first], row.cells[second], row.numbers[score])
            for row in rows
            if score in row.numbers
            and all(k < len(row.cells) and row.cells[k] for k in (first, second))
        }
    )
    if not pairs:
        raise _no_pairs(name)
    if header.line:
        log.info(f"Taking line {header.line} for the headings, and the pairs from below it.")
    if other_words:
        log.info(f"Taking the words from columns {first + 1} and {second + 1}.")
    skipped = [row.line for row in table if row.line > header.line and row.line not in pairs]
    warn_of_skipped(path, skipped, "two words and a score")
    return list(pairs.values())
