"""Finding the tables among files for which no flag names a column.

`refuse_tables` refuses one in a corpus. `open_source` serves where there is a model already, and
reads a table by the columns that the model was trained on.

A table that is read as lines would train its labels as words. In `embed` it would give a vector for
its header, and shift all the rest.
"""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.settings.files import LayoutFiles
from fw2v.settings.text import TextSettings
from fw2v.sources.files import TABLE_NAME, as_utf8, list_files
from fw2v.sources.source import Source
from fw2v.sources.tables.cleaning import plain_lines
from fw2v.sources.tables.header import (
    COLUMNS_LISTED,
    JSON_START,
    PARQUET_START,
    find_header,
    matches,
)
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import LivePipe, examples, input_name, is_stream, read_pieces
from fw2v.tokens.text_rules import Columns

AnySource = TypeVar("AnySource", bound=Source)
# Besides a corpus's first file, at most this many with the names of tables are looked into.
_TABLES_TRIED = 5


def may_be_table(path: str, head: bytes) -> bool:
    """Return whether a file has the name of a table, or starts as Parquet or JSON does."""
    return bool(TABLE_NAME.search(path) or head.startswith(PARQUET_START) or JSON_START.match(head))


def _start_of(path: str, encoding: str) -> bytes:
    """Return the start of a file's text, in UTF-8 and with LF for line ends.

    It takes two pieces, as `plain_lines` holds back the last line of each for the next.
    """
    with contextlib.closing(read_pieces(path)) as pieces:
        text = plain_lines(as_utf8(pieces, path, encoding))
        return next(text, b"") + next(text, b"")


def _evident_columns(head: bytes, path: str) -> list[str]:
    """Return the columns of the file that starts with `head`, if it is surely a table."""
    if JSON_START.match(head):
        with contextlib.suppress(ValueError, RecursionError):
            text = head[head.index(b"{") :].decode(errors="replace")
            first_object, _ = json.JSONDecoder().raw_decode(text)
            return list(first_object)
    header = find_header(head, (), path)
    is_named_as_table = bool(TABLE_NAME.search(path))
    return header.names if header.is_evident(is_named_as_table) else []


def refuse_tables(source: Source, files: LayoutFiles, settings: TextSettings) -> None:
    """Refuse a corpus with a file that is surely a table, if no flag says how to read it."""
    has_layout = source.rules.columns or "unit" in files.given()
    if has_layout or not (source.files and source.has_text):
        return
    first, *rest = source.files
    heads = {first: b"".join(plain_lines([source.head(settings)]))}
    named_as_tables = [path for path in rest if TABLE_NAME.search(path) and not is_stream(path)]
    for path in named_as_tables[:_TABLES_TRIED]:
        heads[path] = _start_of(path, settings.encoding)
    for path, head in heads.items():
        if columns := _evident_columns(head, path):
            other_remedy = ", move it out of the corpus" if rest else ""
            raise SettingError(
                f"{input_name(path)} is a table. Name a column with -field{other_remedy}, or add "
                "-unit line to read it as text. Its columns are: "
                f"{examples(columns, COLUMNS_LISTED)}."
            )


def _is_table(path: str, name: str, columns: Columns, encoding: str) -> bool:
    """Return whether a file is a table to read by `columns`. One that may be either is refused."""
    with contextlib.closing(read_pieces(path)) as pieces:
        start = next(pieces, b"")
    if start.startswith(PARQUET_START) and columns:
        return True
    head = _start_of(path, encoding)
    if JSON_START.match(head) and columns:
        return True
    header = find_header(head, columns.names, name)
    has_field = bool(columns and matches(columns.fields[0], header.names))
    if has_field and (header.fits or (len(header.names) > 1 and not header.padded)):
        return True
    # A first line that is only the field's name may be a header, or a text of that one word.
    is_lone_column = has_field and len(header.names) == 1
    # This has the shape of a table, but no column of the model's to read it by.
    is_other_table = header.fits and (header.heads_numbers() or (columns and not header.padded))
    if is_lone_column or (is_other_table and header.first_line == 1 and header.is_uniform):
        raise SettingError(
            f"{name} looks like a table. Name its column with -field, or add -unit line to read "
            "every line."
        )
    return False


def _starts_as_table(pipe: LivePipe, columns: Columns, encoding: str) -> bool:
    """Do as `_is_table` does, by the whole lines that have arrived, without waiting for more."""
    head = next(as_utf8([pipe.head], pipe, encoding), b"")
    whole_lines = head[: head.rfind(b"\n") + 1] or head
    with readable_copy([whole_lines], input_name(pipe)) as copy:
        return _is_table(copy, input_name(pipe), columns, "utf-8")


def _look_into(
    paths: Sequence[str], columns: Columns, encoding: str, copies: contextlib.ExitStack
) -> tuple[list[str], bool]:
    """Return the files to read in place of `paths`, and whether any is a table with `columns`.

    :param copies: Keeps the temporary copy of each pipe.
    """
    files = []
    has_table = False
    for path in paths:
        name = input_name(path)
        if is_stream(path):
            if not columns:  # With no columns to look for, a pipe is not worth a copy.
                files.append(path)
                continue
            if isinstance(path, LivePipe):
                files.append(path)
                has_table = has_table or _starts_as_table(path, columns, encoding)
                continue
            path = copies.enter_context(readable_copy(read_pieces(path), name))
        files.append(path)
        has_table = has_table or _is_table(path, name, columns, encoding)
    return files, has_table


@contextlib.contextmanager
def open_source(
    source: AnySource, model_columns: Columns, encoding: str, unit_is_given: bool
) -> Iterator[AnySource]:
    """Give `source`, or if it is a table for which no column was named, a copy with the model's.

    In order to look into a pipe that is not live, it is copied to a file that lasts for the block.

    :param model_columns: The columns that the model was trained on, if any.
    :param unit_is_given: Whether the user gave `-unit`, and so says that the files are text.
    """
    named_as_tables = source.named_as_tables
    if source.rules.columns or (unit_is_given and not named_as_tables):
        yield source
        return
    if named_as_tables and not model_columns:
        raise SettingError(
            f"{named_as_tables[0]} looks like a table. Name its column with -field, or give it on "
            "standard input to read its lines."
        )
    with contextlib.ExitStack() as copies:
        if named_as_tables:
            files = list_files(source.paths, source.flag, are_tables=True)
            is_table = True
        else:
            files, is_table = _look_into(source.files, model_columns, encoding, copies)
        rules = source.rules
        if is_table:
            rules = replace(rules, columns=model_columns)
            log.info(f"Reading {model_columns}, as the model did.")
        yield replace(source, files=files, rules=rules)
