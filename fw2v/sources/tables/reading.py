"""The values of the columns that `-field` names, a row at a time.

In the SQL, `chr(0)` is BETWEEN_TOKENS.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.sources.rows import Keys
from fw2v.sources.tables.database import connected, fetched
from fw2v.sources.tables.opening import opened
from fw2v.system.streams import examples
from fw2v.tokens.text_rules import Columns, TextRules

# A row's text, the number of its file, and whether it was a list of tokens.
Value = tuple[str, int, bool]

_MIXED_ERROR = "error('some columns of -field hold text, and others lists of tokens')"


def field_value(at: int) -> str:
    """Return the SQL for a field's text, or its tokens with BETWEEN_TOKENS between them."""
    tokens = f"array_to_string([replace(token, chr(0), ' ') FOR token IN tokens{at}], chr(0))"
    return f"CASE WHEN tokens{at} IS NULL THEN replace(text{at}, chr(0), ' ') ELSE {tokens} END"


def _fields_are_lists(columns: Columns) -> str:
    """Return the SQL for whether any field of a row is a list of tokens."""
    return " OR ".join(f"tokens{at} IS NOT NULL" for at in range(len(columns.fields)))


def _joined_fields(columns: Columns) -> str:
    """Return the SQL for all the fields of a row as one value."""
    positions = range(len(columns.fields))
    if len(positions) == 1:
        return field_value(0)
    have_text = " OR ".join(f"text{at} != ''" for at in positions)
    values = ", ".join(f"nullif({field_value(at)}, '')" for at in positions)
    return (
        f"CASE WHEN NOT ({_fields_are_lists(columns)}) THEN concat_ws(' ', {values}) "
        f"WHEN {have_text} THEN {_MIXED_ERROR} ELSE concat_ws(chr(0), {values}) END"
    )


def _label_values(columns: Columns) -> list[str]:
    """Return the SQL for each of the columns that follow the fields."""
    return [field_value(at) for at in range(len(columns.fields), len(columns.names))]


def kept_places(columns: Columns) -> range:
    """Return the places of the columns of `-keep` among `columns.names`."""
    return range(len(columns.names) - len(columns.kept), len(columns.names))


def warn_of_empty(rows: int, columns: Sequence[str]) -> None:
    """Warn that this many `rows` were skipped for having nothing in one of `columns`, if any."""
    if rows:
        names = " or ".join(examples([name]) for name in columns)
        log.warning(f"Skipped {rows:,} row(s) with nothing in {names}.")


def read_fields(
    paths: Sequence[str],
    rules: TextRules,
    settings: TextSettings,
    keep_empty: bool,
    keys: Keys | None = None,
) -> Iterator[Value]:
    """Yield the fields of each row as one value.

    :param paths: The tables.
    :param rules: They name the fields.
    :param settings: They give the encoding and the number of threads.
    :param keep_empty: Give "" for a row without text. Otherwise it is skipped, with a warning.
    :param keys: Gets each row's cells of `-keep`, before the row is yielded.
    :return: Each row's text, the number of its file, and whether it was a list of tokens.
    """
    value = _joined_fields(rules.columns)
    are_lists = _fields_are_lists(rules.columns)
    kept = kept_places(rules.columns) if keys else ()
    empty_count = 0
    with connected(settings.threads) as database:
        for file_number, path in enumerate(paths):
            with opened(database, path, rules, settings.encoding) as table:
                if not table:
                    continue
                if keys:
                    keys.note_types([table.types[at] for at in kept])
                kept_cells = [f"text{at}" for at in kept]
                query = table.select([value, str(file_number), are_lists, *kept_cells])
                for row in fetched(database.execute(query, table.parameters)):
                    if kept and keys:
                        keys.cells.append(row[3:])
                    if row[0]:
                        yield row
                    elif keep_empty:
                        yield "", file_number, row[2]
                    else:
                        empty_count += 1
    warn_of_empty(empty_count, rules.columns.fields)


def _texts_with(
    cells: Sequence[str], paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[Any]:
    """Yield each row's text, and then the value of each SQL expression of `cells`."""
    text = f"coalesce({_joined_fields(rules.columns)}, '')"
    with connected(settings.threads) as database:
        for path in paths:
            with opened(database, path, rules, settings.encoding) as table:
                if table:
                    query = table.select([text, *cells])
                    yield from fetched(database.execute(query, table.parameters))


def read_labelled(
    paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[tuple[str, str]]:
    """Yield each row's text and its labels. Lists have BETWEEN_TOKENS between their items."""
    labels = f"concat_ws(chr(0), {', '.join(_label_values(rules.columns))})"
    return _texts_with([labels], paths, rules, settings)


def read_annotated(
    paths: Sequence[str], rules: TextRules, settings: TextSettings
) -> Iterator[tuple[Any, ...]]:
    """Yield each row's text, whether it is a list, and the cell of each label column of `rules`."""
    labels = [f"coalesce(trim({value}), '')" for value in _label_values(rules.columns)]
    return _texts_with([_fields_are_lists(rules.columns), *labels], paths, rules, settings)
