"""Recognising from its start what a text is: a table, plain prose, or tokens.

A table that is read as lines would train its labels as words. In `embed` it would give a vector for
its header, and shift all the rest.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Sequence
from typing import TypeVar

from fw2v.errors import SettingError
from fw2v.progress import log
from fw2v.settings.files import LayoutFiles
from fw2v.settings.text import AUTO, TextSettings
from fw2v.sources.files import TABLE_NAME, as_utf8, list_files
from fw2v.sources.prose import is_prose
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
from fw2v.system.streams import examples, input_name, is_stream, read_pieces
from fw2v.tokens.text_rules import Columns

Settings = TypeVar("Settings", bound=TextSettings)
_TABLES_TRIED = 5  # of the files that are named as tables


def _start_of(path: str, encoding: str) -> bytes:
    with contextlib.closing(read_pieces(path)) as pieces:
        text = plain_lines(as_utf8(pieces, path, encoding))
        return next(text, b"") + next(text, b"")


def _evident_columns(head: bytes, path: str) -> list[str]:
    """Return the columns of the file that starts with `head`, if it is surely a table."""
    if JSON_START.match(head):
        with contextlib.suppress(ValueError, RecursionError):
            text = head[head.index(b"{") :].decode(errors="replace")
            return list(json.JSONDecoder().raw_decode(text)[0])
    header = find_header(head, (), path)
    return header.names if header.is_evident(bool(TABLE_NAME.search(path))) else []


def _refuse_tables(source: Source, head: bytes, encoding: str) -> None:
    first, *rest = source.files
    named = [path for path in rest if TABLE_NAME.search(path) and not is_stream(path)]
    heads = {first: b"".join(plain_lines([head]))}
    for path, start in (heads | {p: _start_of(p, encoding) for p in named[:_TABLES_TRIED]}).items():
        if columns := _evident_columns(start, path):
            others = ", move it out of the corpus" * (len(source.files) > 1)
            raise SettingError(
                f"{input_name(path)} is a table. Name a column with -field{others}, or add -unit "
                f"line to read it as text. Its columns are: {examples(columns, COLUMNS_LISTED)}."
            )


def with_tokenize_settled(
    sources: Sequence[Source], files: LayoutFiles, settings: Settings
) -> Settings:
    """Return `settings` with a choice for `-tokenize auto`, and refuse a table without `-field`."""
    is_open, prose = settings.tokenize == AUTO, []
    for source in sources:
        is_laid_out = source.rules.columns or "unit" in files.given() or not source.has_text
        may_be_table = bool(source.files) and not is_laid_out
        head = source.head(settings) if may_be_table or (is_open and source.has_text) else b""
        if may_be_table:
            _refuse_tables(source, head, settings.encoding)
        prose.append(is_open and not source.gave_tokens and is_prose(head))
    if not is_open:
        return settings
    settings = settings.amended({"tokenize": "words" if all(prose) else "none"})
    for source in sources:
        source.rules = source.rules.with_splitting(settings)
    kind = "plain prose" if all(prose) else "tokens"
    log.info(f"The text is read as {kind}, with -tokenize {settings.tokenize}.")
    return settings


def _is_table(path: str, name: str, columns: Columns, encoding: str) -> bool:
    """Whether the file is a table to read by `columns`. One that may be either is refused."""
    with contextlib.closing(read_pieces(path)) as pieces:
        start = next(pieces, b"")
    if start.startswith(PARQUET_START) and columns:
        return True
    head = _start_of(path, encoding)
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
            f"{name} looks like a table. Name its column with -field, or add -unit line to read "
            "every line."
        )
    return False


@contextlib.contextmanager
def with_columns_settled(
    source: Source, of_model: Columns, encoding: str, unit_is_given: bool, flag: str = "-input"
) -> Iterator[None]:
    """Give `source` the columns `of_model` if it is a table. A pipe is copied, to look into it."""
    named = source.named_as_tables
    if source.rules.columns or (unit_is_given and not named):
        yield
        return
    if named and not of_model:
        raise SettingError(
            f"{named[0]} looks like a table. Name its column with -field, or give it on standard "
            "input to read its lines."
        )
    with contextlib.ExitStack() as copies:
        is_table = bool(named)
        if named:
            source.files = list_files(source.paths, flag, are_tables=True)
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
