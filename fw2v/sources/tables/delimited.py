"""The columns of CSV and TSV files, and the choice among their ways of quoting."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import duckdb

from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.sources.tables.cleaning import Survey
from fw2v.sources.tables.database import MAX_ROW_BYTES, Database
from fw2v.sources.tables.header import NO_DELIMITER, NUMERIC, Header
from fw2v.sources.tables.scan import ColumnSql, Role, Scan
from fw2v.sources.tables.stray_quotes import Record, could_be_rows
from fw2v.system.handles import opener


class _Quoting(NamedTuple):
    quote: str
    escape: str


_DOUBLED = _Quoting('"', '"')  # RFC 4180
_BACKSLASH = _Quoting('"', "\\")  # Spark's
_UNQUOTED = _Quoting("", "")
_SENTINEL = '\x01"\x01'
_READ_CSV = (
    "FROM read_csv($file, auto_detect = false, header = false, columns = $columns, "
    "delim = $delimiter, quote = $quote, escape = $escape, parallel = $parallel, "
    f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {MAX_ROW_BYTES})"
)
_COLUMNS_COMPARED = 20
_LINES_JUDGED, _RECORDS_JUDGED = 100_000, 100
_QUOTED_VALUE = re.compile(rb'(?m)^ *"[^"]*(?:""[^"]*)*(?:" *$|\Z)')
_QUOTED_OF_NEED = re.compile(rb'(?m)""|^"[^",\n]*,[^"\n]*"$')


def with_sentinel(rows: Iterable[bytes], header: Header, survey: Survey) -> Iterator[bytes]:
    """Give `rows` as the file of a DelimitedScan has them.

    On one thread, DuckDB silently drops all that follows a quotation mark that is never closed.
    So a last row is added, which is an error inside a quoted value and is otherwise passed over.
    """
    last = b"\n"
    for piece in filter(None, survey.of_delimited(rows)):
        yield (last := piece)
    if survey.has_open_quotes:
        row = header.delimiter.join([_SENTINEL] * len(header.names))
        yield b"\n" * (not last.endswith(b"\n")) + f"{row}\n".encode()


class DelimitedScan(Scan):
    """The file at `path` has only the rows below the header, from `with_sentinel`."""

    def __init__(
        self, database: Database, path: str, name: str, header: Header, survey: Survey
    ) -> None:
        super().__init__(database, path, name)
        self._header, self._survey = header, survey
        self._row_counts: dict[_Quoting, int] = {}
        self.names, self.advice = header.names, header.advice
        self.parameters |= {
            "columns": {f"c{at}": "VARCHAR" for at in range(len(header.names))},
            "delimiter": header.delimiter,
            # Each thread guesses where its first row starts, and may guess inside a quoted value.
            "parallel": not survey.has_open_quotes,
            **_DOUBLED._asdict(),
        }

    def open(self) -> None:
        self.origin = self._rows_by(0)
        if self._survey.has_quotes:
            self.parameters |= self._quoting()._asdict()

    def column(self, position: int, role: Role, alias: str) -> ColumnSql:
        self.origin = self._rows_by(position)  # any other column need not even be UTF-8
        return ColumnSql(f"c{position}", alias)

    def _rows_by(self, position: int) -> str:
        """Return the FROM clause, which looks for the sentinel in the column at `position`."""
        condition = f" WHERE c{position} IS DISTINCT FROM '{_SENTINEL}'"
        return _READ_CSV + condition * self._survey.has_open_quotes

    def first_values(self, position: int) -> list[str]:
        return [row[position] for row in self._header.below[:1] if len(row) == len(self.names)]

    def faulty_line(self, error: duckdb.Error) -> int | None:
        found = re.search(r"on Line: (\d+)", str(error))
        return int(found[1]) + self._header.last_line if found else None

    def _aggregate(self, quoting: _Quoting, query: str) -> tuple[int, ...] | None:
        """Return the one row of `query`, or None if `quoting` cannot read the file."""
        try:
            return self.database.execute(query, self.parameters | quoting._asdict()).fetchone()
        except duckdb.InvalidInputException:
            return None

    def _rows(self, quoting: _Quoting) -> int:
        """Return how many rows `quoting` finds, which is 0 if it cannot read the file."""
        if quoting not in self._row_counts:
            found = self._aggregate(quoting, f"SELECT count(*) {_READ_CSV}")
            self._row_counts[quoting] = found[0] if found else 0
        return self._row_counts[quoting]

    def _numeric_columns(self, quoting: _Quoting) -> int:
        columns = range(min(len(self.names), _COLUMNS_COMPARED))
        tests = (f"bool_and(regexp_full_match(trim(c{at}), '{NUMERIC}'))" for at in columns)
        verdicts = self._aggregate(quoting, f"SELECT {', '.join(tests)} {self.origin}")
        return sum(map(bool, verdicts or ()))

    def _quoting(self) -> _Quoting:
        survey, quoted = self._survey, _DOUBLED
        if survey.has_escaped_quotes:
            quoted = max(_DOUBLED, _BACKSLASH, key=self._rows)
        # Most writers of TSV quote nothing, so a quotation mark may be part of the text.
        if self._header.delimiter in ("\t", NO_DELIMITER) and not self._rows(quoted):
            return _UNQUOTED if self._fits_unquoted() else quoted
        if not survey.has_open_quotes or self._header.is_quoted:
            return quoted
        if self._header.delimiter != NO_DELIMITER:
            return self._settle_merged_lines(quoted)
        may_merge_rows = quoted is _DOUBLED and 0 < self._rows(quoted) < self._rows(_UNQUOTED)
        return self._settle_lone_column() if may_merge_rows else quoted

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        with open(self.path, "rb", opener=opener) as lines:
            for number, line in enumerate(lines, self._header.last_line + 1):
                if line.strip():
                    yield number, line.strip(b"\n")

    def _fits_unquoted(self) -> bool:
        """Whether the first lines each have the header's number of cells."""
        mark, marks = self._header.delimiter.encode(), len(self.names) - 1
        lines = itertools.islice(self._lines(), _LINES_JUDGED)
        return all(line.rstrip(mark).count(mark) <= marks <= line.count(mark) for _, line in lines)

    def _open_quote(self) -> str:
        number = next((number for number, line in self._lines() if line.count(b'"') % 2), 0)
        return f"A quotation mark on line {number:,} of {self.name} is closed only on a later line"

    def _records_across_lines(self, quoting: _Quoting) -> list[Record]:
        breaks = " OR ".join(f"contains(c{at}, chr(10))" for at in range(len(self.names)))
        query = f"SELECT * {_READ_CSV} WHERE {breaks} LIMIT {_RECORDS_JUDGED}"
        try:
            return [*self.database.execute(query, self.parameters | quoting._asdict()).fetchall()]
        except duckdb.InvalidInputException:  # which the reading of the wanted columns explains
            return []

    def _settle_merged_lines(self, quoted: _Quoting) -> _Quoting:
        """Choose for a file in which a value across lines might as well be several whole rows."""
        records = self._records_across_lines(quoted)
        if 2 * sum(could_be_rows(record, self._header) for record in records) <= len(records):
            return quoted
        # Most writers of TSV quote nothing, and a text rarely has a number and a tab on each line.
        if self._header.delimiter == "\t" and self._fits_unquoted():
            numeric = self._numeric_columns(_UNQUOTED)
            if numeric >= max(self._numeric_columns(quoted), 1):
                return _UNQUOTED
        raise Fw2vError(
            f"{self._open_quote()}, but each line between could be a row of its own. Remove the "
            "mark, or save the table with all its values in quotation marks."
        )

    def _settle_lone_column(self) -> _Quoting:
        """Choose by the habits of the file's writer, as any line would be a whole row."""
        with open(self.path, "rb", opener=opener) as file:
            text = file.read(MAX_ROW_BYTES).replace(_SENTINEL.encode(), b"")
        if b'"' in _QUOTED_VALUE.sub(b"", text):  # a writer that quotes leaves no mark bare
            return _UNQUOTED
        if not _QUOTED_OF_NEED.search(text):
            log.warning(f"{self._open_quote()}, so the lines between are read as one row.")
        return _DOUBLED
