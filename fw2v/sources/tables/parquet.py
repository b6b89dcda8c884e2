"""The columns of a Parquet file, as text or as lists of tokens."""

import re

from fw2v.errors import Fw2vError
from fw2v.sources.tables.scan import NO_TEXT, ColumnSql, Role, Scan
from fw2v.system.streams import examples

_NESTED = re.compile(r"^(STRUCT|MAP|UNION)|\]$")


def _as_id(value: str, kind: str) -> str:
    """Return the SQL for `value` as text. Raw bytes that are no text become hexadecimal."""
    if kind == "BLOB":
        text = f"try(decode({value}))"
        control = r"'[\x00-\x08\x0e-\x1f]'"
        return f"CASE WHEN NOT regexp_matches({text}, {control}) THEN {text} ELSE hex({value}) END"
    if kind in ("FLOAT", "DOUBLE"):  # pandas makes 7.0 of the id 7 if its column has a gap
        return rf"nullif(regexp_replace({value}::VARCHAR, '\.0$', ''), 'nan')"
    return f"epoch_ns({value})::VARCHAR" if kind == "TIMESTAMP_NS" else f"{value}::VARCHAR"


class ParquetScan(Scan):
    origin = "FROM read_parquet($file, hive_partitioning = false)"

    def open(self) -> None:
        described = self.database.execute(f"DESCRIBE SELECT * {self.origin}", self.parameters)
        columns = described.fetchall()
        self.names, self._kinds = [row[0] for row in columns], [row[1] for row in columns]
        if any(re.search(r"[_:]\d+$", name) for name in self.names):
            self.names = self._names_as_saved()

    def _names_as_saved(self) -> list[str]:
        """Return the names in the schema. DuckDB numbers those that differ only in case."""
        query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema($file)"
        names, descendants = [], 0
        for name, children in self.database.execute(query, self.parameters).fetchall()[1:]:
            names += [] if descendants else [name]
            descendants = max(descendants - 1, 0) + children
        return names

    def column(self, position: int, role: Role, alias: str) -> ColumnSql:
        source, kind = f"#{position + 1}", self._kinds[position]
        shown = examples([self.names[position]])
        element = kind.removesuffix("[]") if role.takes_lists else kind
        if _NESTED.search(element):
            raise Fw2vError(
                f"The column {shown} of {self.name} is nested. It should hold text or ids, or for "
                "-field a list of them."
            )
        if element != kind:
            converted = f"[{_as_id('token', element)} FOR token IN {alias}]"
            return ColumnSql(source, NO_TEXT, alias if element == "VARCHAR" else converted)
        if kind == "BLOB" and role is Role.TEXT:
            fault = self.bind(f"its column {shown} holds bytes that are not UTF-8 text")
            decoded = f"coalesce(try(decode({alias})), error({fault}))"
            return ColumnSql(source, f"CASE WHEN {alias} IS NOT NULL THEN {decoded} END")
        return ColumnSql(source, _as_id(alias, kind))
