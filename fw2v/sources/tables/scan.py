"""The interface of every kind of table file: the names of its columns, and the SQL that reads one.

DuckDB sees only the descriptor or escaped path of a file, and the position of a column or a bound
value for it. So no name can become SQL, a pattern or an address.
"""

import abc
import enum
import glob
from typing import Any, NamedTuple

import duckdb

from fw2v.sources.tables.database import Database

NO_TEXT = "NULL::VARCHAR"
NO_TOKENS = "NULL::VARCHAR[]"


class Role(enum.Enum):
    """The purpose for which a column is read."""

    TEXT = enum.auto()  # -field
    ITEM = enum.auto()  # -field under -group-by, and -label-field
    KEY = enum.auto()  # -group-by
    ORDER = enum.auto()  # -order-by
    KEPT = enum.auto()  # -keep, whose cells stay as they are written

    @property
    def takes_lists(self) -> bool:
        """Whether a cell of such a column may be a list of tokens."""
        return self in (Role.TEXT, Role.ITEM)


class ColumnSql(NamedTuple):
    """The SQL for one column. In each row, at most one of `text` and `tokens` is not NULL."""

    source: str  # This reads the file. The other two refer to its value by an alias.
    text: str
    tokens: str = NO_TOKENS
    declared_type: str = "VARCHAR"  # A cast of `text` to this gives the value in the file.


class Scan(abc.ABC):
    """One table file, which lies unpacked at `path`. Messages call it `name`."""

    names: list[str]
    origin: str  # The FROM clause that gives the rows.
    is_typed = False  # Whether the file says which columns hold numbers or lists.
    has_header = True
    advice = ""  # This is for a user who asks for a column that is not among `names`.

    def __init__(self, database: Database, path: str, name: str) -> None:
        self.database = database
        self.path = path
        self.name = name
        self.parameters: dict[str, Any] = {"file": glob.escape(path)}

    def bind(self, value: object) -> str:
        """Add `value` to the parameters, and return the SQL that stands for it."""
        key = f"value{len(self.parameters)}"
        self.parameters[key] = value
        return f"${key}"

    @abc.abstractmethod
    def open(self) -> None:
        """Look into the file, and set `names` and `origin`."""

    @abc.abstractmethod
    def column(self, position: int, role: Role, alias: str) -> ColumnSql:
        """Return the SQL that reads one column.

        :param position: The column's place among `names`.
        :param role: What it is read for.
        :param alias: The name that the query will give to the value of the result's `source`.
        """

    @abc.abstractmethod
    def first_values(self, position: int) -> list[str]:
        """Return some of a column's first values that are not empty, as text."""

    def faulty_line(self, error: duckdb.Error) -> int | None:
        """Return the line of the user's file at which `error` arose, if it has one."""
        return None
