"""Files of rated word pairs, in the many layouts in which they are published and saved."""

import csv
import logging
import math
import re
from collections import Counter
from typing import NamedTuple

from fw2v.errors import Fw2vError
from fw2v.streams import input_name, read_text_lines, warn_of_skipped

log = logging.getLogger(__name__)

_DELIMITERS = "\t;,| "  # the first wins a tie, as a decimal comma may hide in the others
_SCORE_HEADING = re.compile(r"score|sim(ilarity|lex\W?\d*)?|(human )?\(?mean\)?|average|rating")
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
    def is_pair(self) -> bool:
        return len(list(filter(None, self.cells))) >= 3 and max(self.numbers, default=0) >= 2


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


def _holds_the_mean(column: int, others: list[int], rows: list[_Row]) -> bool:
    """Whether each row's value is about the mean of the single ratings that follow it."""
    full = [row.numbers for row in rows if {column, *others} <= row.numbers.keys()]
    gaps = [abs(cells[column] - sum(cells[k] for k in others) / len(others)) for cells in full]
    scale = max((abs(cells[column]) for cells in full), default=0)
    fractional = any(cells[column] % 1 for cells in full)
    return len(others) > 2 and fractional and sum(gaps) <= _MEAN_TOLERANCE * scale * len(gaps)


def _score_column(
    name: str, asked: str | None, headings: list[str], numeric: list[int], rows: list[_Row]
) -> int:
    titles = {k: headings[k].lower() if k < len(headings) else "" for k in numeric}
    if asked is not None:
        chosen = [k for k in numeric if asked.lower() in (titles[k], str(k + 1))]
    elif len(numeric) == 1:
        chosen = numeric
    else:
        chosen = [k for k in numeric if _SCORE_HEADING.fullmatch(titles[k])]
        if not chosen and _holds_the_mean(numeric[0], numeric[1:], rows):
            chosen = numeric[:1]
    if len(chosen) != 1:
        choices = ", ".join(f"{k + 1} ({titles[k]})" if titles[k] else str(k + 1) for k in numeric)
        raise Fw2vError(f"Which column of {name} holds the score? Give -column one of: {choices}.")
    if len(numeric) > 1:
        log.info(f"Taking the scores from column {chosen[0] + 1}; -column chooses another.")
    return chosen[0]


def _no_pairs(name: str) -> Fw2vError:
    return Fw2vError(f"There are no rated pairs in {name}. Each is two words and a number.")


def read_pairs(path: str, column: str | None = None) -> list[RatedPair]:
    """`column` is the score's heading, or its number from 1; None works it out if it can."""
    name = input_name(path)
    lines = [(number, line) for number, line in read_text_lines(path) if not line.startswith("#")]
    splits = ([_split(*line, delimiter) for line in lines] for delimiter in _DELIMITERS)
    table = max(splits, key=lambda rows: sum(row.is_pair for row in rows))
    table = [row for row in table if any(row.cells)]
    rows = [row for row in table if row.is_pair]
    tally = Counter(k for row in rows for k in row.numbers)
    mostly_numbers = sorted(k for k, count in tally.items() if 2 * count > len(rows))
    # A first column of numbers that is followed by two of words only numbers the rows.
    first = int(mostly_numbers[:1] == [0] and not {1, 2} & set(mostly_numbers))
    numeric = [k for k in mostly_numbers if k >= first + 2]
    if not numeric:
        raise _no_pairs(name)
    rows = [row for row in rows if row.numbers.keys() & numeric]
    # The header of a table of single ratings numbers its raters.
    if len(rows) > 1 and numeric[0] not in rows[0].numbers and len(numeric) > 1:
        del rows[0]
    above = [row.cells for row in table if row.line < rows[0].line]
    score = _score_column(name, column, above[-1] if above else [], numeric, rows)
    pairs = {
        row.line: RatedPair(row.cells[first], row.cells[first + 1], row.numbers[score])
        for row in rows
        if score in row.numbers and row.cells[first] and row.cells[first + 1]
    }
    if not pairs:
        raise _no_pairs(name)
    skipped = [row.line for row in table if row.line >= rows[0].line and row.line not in pairs]
    warn_of_skipped(path, skipped, "two words and a score")
    return list(pairs.values())
