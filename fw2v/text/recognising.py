"""Telling a table from plain lines, for `embed` without `-field`.

A table that is read as lines would give a vector for its header, and shift all the rest.
"""

import contextlib
import dataclasses
from collections.abc import Iterator

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.settings.text_rules import Columns
from fw2v.system.scratch import readable_copy
from fw2v.system.streams import input_name, is_stream, read_pieces
from fw2v.text.files import as_utf8, list_files
from fw2v.text.sources import Source
from fw2v.text.tables.cleaning import plain_lines
from fw2v.text.tables.header import JSON_START, PARQUET_START, find_header, matches


def _is_table(path: str, name: str, columns: Columns, encoding: str) -> bool:
    """Whether the file is a table to read by `columns`. One that may be either is refused."""
    with contextlib.closing(read_pieces(path)) as pieces:
        start = next(pieces, b"")
    if start.startswith(PARQUET_START) and columns:
        return True
    with contextlib.closing(read_pieces(path)) as pieces:
        text = plain_lines(as_utf8(pieces, path, encoding))
        head = next(text, b"") + next(text, b"")
    if JSON_START.match(head) and columns:
        return True
    header = find_header(head, columns.names, name)
    names_field = bool(columns and matches(columns.fields[0], header.names))
    if names_field and (header.fits or (len(header.names) > 1 and not header.padded)):
        return True
    is_lone_column = names_field and len(header.names) == 1
    is_other_table = header.fits and (header.heads_numbers() or (columns and not header.padded))
    if is_lone_column or (is_other_table and header.first_line == 1 and header.is_uniform):
        raise SettingError(
            f"{name} looks like a table. Name its column with -field, or add -unit line to embed "
            "every line."
        )
    return False


@contextlib.contextmanager
def with_columns_settled(
    source: Source, of_model: Columns, encoding: str, unit_is_given: bool
) -> Iterator[None]:
    """Give `source` the columns `of_model` if it is a table. A pipe is copied, to look into it."""
    named = source.named_as_tables
    if source.rules.columns or (unit_is_given and not named):
        yield
        return
    if named and not of_model:
        raise SettingError(
            f"{named[0]} looks like a table. Name its column with -field, or give it on standard "
            "input to embed its lines."
        )
    with contextlib.ExitStack() as copies:
        is_table = bool(named)
        if named:
            source.files = list_files(source.paths, "-input", are_tables=True)
        for at, path in enumerate(() if named else source.files):
            name = input_name(path)
            if is_stream(path):
                if not of_model:
                    continue
                source.files[at] = copies.enter_context(readable_copy(read_pieces(path), name))
            is_table = is_table or _is_table(source.files[at], name, of_model, encoding)
        if is_table:
            source.rules = dataclasses.replace(source.rules, columns=of_model)
            log.info(f"Reading {of_model}, as the model did.")
        yield
