"""The values of the columns that `-field` names, a row at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.sources.tables.database import connected, fetched
from fw2v.sources.tables.opening import opened
from fw2v.system.streams import examples
from fw2v.tokens.text_rules import TextRules

Value = tuple[str, int, bool]  # with the number of its file, and whether it was a list

_MIXED = "error('some columns of -field hold text, and others lists of tokens')"


def field_value(at: int) -> str:
    """Return the SQL for a field's text, or its tokens with BETWEEN_TOKENS between them."""
    tokens = f"array_to_string([replace(token, chr(0), ' ') FOR token IN tokens{at}], chr(0))"
    return f"CASE WHEN tokens{at} IS NULL THEN replace(text{at}, chr(0), ' ') ELSE {tokens} END"


def _joined_fields(fields: int) -> tuple[str, str]:
    """Return the SQL for all the fields of a row as one value, and for whether they are lists."""
    are_lists = " OR ".join(f"tokens{at} IS NOT NULL" for at in range(fields))
    if fields == 1:
        return field_value(0), are_lists
    have_text = " OR ".join(f"text{at} != ''" for at in range(fields))
    values = ", ".join(f"nullif({field_value(at)}, '')" for at in range(fields))
    return (
        f"CASE WHEN NOT ({are_lists}) THEN concat_ws(' ', {values}) "
        f"WHEN {have_text} THEN {_MIXED} ELSE concat_ws(chr(0), {values}) END",
        are_lists,
    )


def warn_of_empty(rows: int, columns: Sequence[str]) -> None:
    if rows:
        names = " or ".join(examples([name]) for name in columns)
        log.warning(f"Skipped {rows:,} row(s) with nothing in {names}.")


def read_fields(
    paths: Sequence[str], rules: TextRules, settings: TextSettings, keep_empty: bool
) -> Iterator[Value]:
    columns, empty = rules.columns, 0
    value, are_lists = _joined_fields(len(columns.fields))
    with connected(settings.threads) as database:
        for number, path in enumerate(paths):
            with opened(database, path, rules, settings.encoding) as table:
                if table:
                    query = f"SELECT {value}, {number}, {are_lists} FROM ({table.query})"
                    for row in fetched(database.execute(query, table.parameters)):
                        if row[0]:
                            yield row
                        elif keep_empty:
                            yield "", row[1], row[2]
                        else:
                            empty += 1
    warn_of_empty(empty, columns.fields)


def _label_values(rules: TextRules) -> list[str]:
    return list(map(field_value, range(len(rules.columns.fields), len(rules.columns.names))))


def _texts_with(
    cells: Sequence[str], paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[Any]:
    """Yield each row's text, and then the value of each SQL expression of `cells`."""
    text = f"coalesce({_joined_fields(len(rules.columns.fields))[0]}, '')"
    with connected(settings.threads) as database:
        for path in paths:
            with opened(database, path, rules, settings.encoding) as table:
                if table:
                    query = f"SELECT {text}, {', '.join(cells)} FROM ({table.query})"
                    yield from fetched(database.execute(query, table.parameters))


def read_labelled(
    paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[tuple[str, str]]:
    """Yield each row's text and its labels. Lists have BETWEEN_TOKENS between their items."""
    labels = f"concat_ws(chr(0), {', '.join(_label_values(rules))})"
    return _texts_with([labels], paths, rules, settings)


def read_annotated(
    paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[tuple[Any, ...]]:
    """Yield each row's text, whether it is a list, and the cell of each label column of `rules`."""
    cells = [f"coalesce(trim({value}), '')" for value in _label_values(rules)]
    are_lists = _joined_fields(len(rules.columns.fields))[1]
    return _texts_with([are_lists, *cells], paths, rules, settings)
