"""The columns of a Parquet file, as text or as lists of tokens."""

import re

from fw2v.errors import Fw2vError
from fw2v.sources.tables.scan import NO_TEXT, ColumnSql, Role, Scan
from fw2v.system.streams import examples

_NESTED_TYPE = re.compile(r"^(STRUCT|MAP|UNION)|\]$")
_NUMBERED_NAME = re.compile(r"[_:]\d+$")
_ROWS_SAMPLED = 50
_CONTROL_CHARACTER = r"[\x00-\x08\x0e-\x1f]"


def _as_text(value: str, sql_type: str) -> str:
    """Return the SQL for `value` as text. Raw bytes that are no text become hexadecimal."""
    if sql_type == "BLOB":
        text = f"try(decode({value}))"
        is_text = f"NOT regexp_matches({text}, '{_CONTROL_CHARACTER}')"
        return f"CASE WHEN {is_text} THEN {text} ELSE hex({value}) END"
    if sql_type in ("FLOAT", "DOUBLE"):
        # pandas makes 7.0 of the id 7 if its column has a gap.
        return rf"nullif(regexp_replace({value}::VARCHAR, '\.0$', ''), 'nan')"
    if sql_type == "TIMESTAMP_NS":
        return f"epoch_ns({value})::VARCHAR"
    return f"{value}::VARCHAR"


class ParquetScan(Scan):
    """A Parquet file. The SQL refers to its columns by their numbers."""

    origin = "FROM read_parquet($file, hive_partitioning = false)"
    is_typed = True

    def open(self) -> None:
        description = self.database.execute(f"DESCRIBE SELECT * {self.origin}", self.parameters)
        columns = description.fetchall()
        self.names = [name for name, *_ in columns]
        self._types = [sql_type for _, sql_type, *_ in columns]
        # DuckDB adds numbers to names that differ only in case.
        if any(map(_NUMBERED_NAME.search, self.names)):
            self.names = self._names_as_saved()

    def _names_as_saved(self) -> list[str]:
        """Return the top-level names in the schema, which lists its tree depth first."""
        query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema($file)"
        _root, *nodes = self.database.execute(query, self.parameters).fetchall()
        names = []
        descendants_left = 0
        for name, child_count in nodes:
            if descendants_left:
                descendants_left -= 1
            else:
                names.append(name)
            descendants_left += child_count
        return names

    def column(self, position: int, role: Role, alias: str) -> ColumnSql:
        source = f"#{position + 1}"
        quoted_name = examples([self.names[position]])
        column_type = self._types[position]
        is_list = role.takes_lists and column_type.endswith("[]")
        value_type = column_type.removesuffix("[]") if is_list else column_type
        if _NESTED_TYPE.search(value_type):
            raise Fw2vError(
                f"The column {quoted_name} of {self.name} is nested. It should hold text or ids, "
                "or for -field a list of them."
            )
        if is_list and value_type == "VARCHAR":
            return ColumnSql(source=source, text=NO_TEXT, tokens=alias)
        if is_list:
            tokens = f"[{_as_text('token', value_type)} FOR token IN {alias}]"
            return ColumnSql(source=source, text=NO_TEXT, tokens=tokens)
        if value_type == "BLOB" and role is Role.TEXT:
            fault = self.bind(f"its column {quoted_name} holds bytes that are not UTF-8 text")
            text = f"coalesce(try(decode({alias})), error({fault}))"
            return ColumnSql(source=source, text=f"CASE WHEN {alias} IS NOT NULL THEN {text} END")
        if role is Role.KEPT:
            return ColumnSql(source=source, text=f"{alias}::VARCHAR", declared_type=value_type)
        declared_type = "VARCHAR" if value_type in ("BLOB", "TIMESTAMP_NS") else value_type
        return ColumnSql(source, text=_as_text(alias, value_type), declared_type=declared_type)

    def first_values(self, position: int) -> list[str]:
        query = f"SELECT #{position + 1}::VARCHAR {self.origin} LIMIT {_ROWS_SAMPLED}"
        rows = self.database.execute(query, {"file": self.parameters["file"]}).fetchall()
        return [value for (value,) in rows if value]
