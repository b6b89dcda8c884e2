"""The top-level keys of JSON Lines, or of one array of objects, as columns."""

import json
import re
from collections.abc import Sequence

import duckdb

from fw2v.sources.tables.cleaning import Survey
from fw2v.sources.tables.database import MAX_ROW_BYTES, Database
from fw2v.sources.tables.header import matches
from fw2v.sources.tables.scan import NO_TOKENS, ColumnSql, Role, Scan
from fw2v.system.handles import opener

_ROWS_FOR_NAMES = 1000
_FIRST_ROW_BYTES = 100_000
_NESTED = "error('-field holds an object or a nested list, and not text or a list of tokens')"


class JsonScan(Scan):
    def __init__(
        self,
        database: Database,
        path: str,
        name: str,
        wanted: Sequence[str],
        head: bytes,
        survey: Survey,
    ) -> None:
        super().__init__(database, path, name)
        self._wanted, self._has_nan, self._head = wanted, survey.has_nan, head
        self._is_array = head.lstrip().startswith(b"[")
        layout = "array" if self._is_array else "newline_delimited"
        self.origin = (
            f"FROM read_json_objects($file, format = '{layout}', "
            f"maximum_object_size = {MAX_ROW_BYTES})"
        )

    def open(self) -> None:
        for limit in (f"LIMIT {_ROWS_FOR_NAMES}", ""):  # a key may be absent from the first rows
            rows = f"SELECT json {self.origin} {limit}"
            query = f"SELECT DISTINCT unnest(json_keys(json)) FROM ({rows})"
            keys = self.database.execute(query, self.parameters)
            self.names = sorted(name for (name,) in keys.fetchall())
            if all(matches(name, self.names) for name in self._wanted):
                break

    def column(self, position: int, role: Role, alias: str) -> ColumnSql:
        pointer = self.bind("/" + self.names[position].replace("~", "~0").replace("/", "~1"))
        source, tokens = f"json -> {pointer}", f"{alias}::VARCHAR[]"
        if self._has_nan:  # as Python writes a missing value; the string has quotation marks
            source = f"nullif(({source})::VARCHAR, 'NaN')::JSON"
            tokens = f"[x ->> '$' FOR x IN ({alias}::JSON[]) IF x::VARCHAR != 'NaN']"
        if not role.takes_lists:
            if self._has_nan:
                return ColumnSql(source, f"{alias} ->> '$'")
            return ColumnSql(f"json ->> {pointer}", alias)
        return ColumnSql(
            source,
            f"CASE json_type({alias}) WHEN 'ARRAY' THEN NULL "
            f"WHEN 'OBJECT' THEN {_NESTED} ELSE {alias} ->> '$' END",
            f"CASE WHEN json_type({alias}) != 'ARRAY' THEN {NO_TOKENS} "
            f"WHEN json_type({alias}, '/0') IN ('OBJECT', 'ARRAY') THEN {_NESTED} "
            f"ELSE {tokens} END",
        )

    def first_values(self, position: int) -> list[str]:
        text = self._head[:_FIRST_ROW_BYTES].decode(errors="replace").lstrip("[ \t\n")
        try:
            value = json.JSONDecoder().raw_decode(text)[0].get(self.names[position])
        except (ValueError, RecursionError):
            return []
        values = value if isinstance(value, list) else [value]
        return [str(x) for x in values if x is not None and x == x]

    def faulty_line(self, error: duckdb.Error) -> int | None:
        """Find the line afresh, as DuckDB's count leaves out blank ones and may be one too high."""
        if self._is_array or not re.search("Malformed JSON", str(error)):
            return None
        with open(self.path, "rb", opener=opener) as lines:
            for number, line in enumerate(lines, 1):
                try:
                    json.loads(line.decode() if line.strip() else "null")
                except (ValueError, RecursionError):
                    return number
        return None
