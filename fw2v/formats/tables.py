"""Tables as text, Markdown, CSV or LaTeX, with every cell escaped."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# What a spreadsheet would evaluate. It leaves alone a number, -lrb-, which ends in an operator,
# and @user, which calls nothing.
_FORMULA = re.compile(r"(?s)=|@.*[(|!]|[-+](?![\d.,]+([eE][-+]?\d+)?%?\Z).*\w(?!.*[-+*/^&=<>]\Z)")
# Some spreadsheets split at a semicolon or a tab, after which a formula could start.
_QUOTED_IN_CSV = re.compile(r'[",;\t\n\r]')
_TO_SPACES = str.maketrans("\t\n\r", "   ")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX_NAMES = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
_LATEX_ESCAPES = {
    **{ord(special): rf"\{special}" for special in "&%$#_{}"},
    **{ord(special): rf"\{name}{{}}" for special, name in _LATEX_NAMES.items()},
    # Without braces, these would be read as options of the \\ that ends the row before.
    **{ord(special): f"{{{special}}}" for special in "[*"},
}


class Table(NamedTuple):
    """Rows of cells, of which the first is the header, and notes to print below them."""

    rows: list[list[str]]
    notes: list[str]


def printable_cell(cell: str) -> str:
    """Replace every control character, even a tab or a line end, with `?`."""
    return _CONTROL_CHARACTER.sub("?", cell)


def on_one_line(word: str) -> str:
    """Replace the tabs and line ends that would break a line of TSV with spaces."""
    return word if word.isprintable() else word.translate(_TO_SPACES)


def _escape_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def quoted_cell(cell: str) -> str:
    """Put `cell` in quotation marks, as RFC 4180 has it."""
    return '"' + cell.replace('"', '""') + '"'


def tsv_cell(word: str) -> str:
    """Escape `word` so that spreadsheets and CSV readers see one cell of text."""
    if word.isalnum():  # Most words need no escape, and this test is quick.
        return word
    cell = _escape_formula(on_one_line(word))
    return quoted_cell(cell) if '"' in cell else cell


def csv_cell(text: str) -> str:
    """Escape `text` as a cell of CSV, which keeps its line ends, and is never a formula."""
    if text.isalnum():
        return text
    cell = _escape_formula(text)
    return quoted_cell(cell) if _QUOTED_IN_CSV.search(cell) else cell


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Align columns for a terminal: the first flush left, the others flush right."""
    rows = [list(map(printable_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        label = row[0].ljust(widths[0])
        values = map(str.rjust, row[1:], widths[1:])
        lines.append("  ".join([label, *values]).rstrip())
    return "\n".join(lines)


def _as_text(table: Table) -> str:
    return "\n\n".join([aligned(table.rows), *table.notes])


def _markdown_row(row: list[str]) -> str:
    cells = [_MARKDOWN_SPECIAL.sub(r"\\\g<0>", cell) for cell in row]
    return f"| {' | '.join(cells)} |"


def _as_markdown(table: Table) -> str:
    header, *body = table.rows
    alignments = ["---"] + ["--:"] * (len(header) - 1)
    lines = map(_markdown_row, [header, alignments, *body])
    return "\n\n".join(["\n".join(lines), *table.notes])


def _as_csv(table: Table) -> str:
    padding = [""] * (len(table.rows[0]) - 1)
    note_rows = [[note, *padding] for note in table.notes]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in table.rows + note_rows:
        writer.writerow(map(_escape_formula, row))
    return text.getvalue().removesuffix("\n")


def _latex_row(row: list[str]) -> str:
    return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"


def _as_latex(table: Table) -> str:
    header, *body = table.rows
    alignments = "l" + "r" * (len(header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        _latex_row(header),
        r"\hline",
        *map(_latex_row, body),
        r"\hline",
        r"\end{tabular}",
    ]
    notes = [note.translate(_LATEX_ESCAPES) for note in table.notes]
    return "\n\n".join(["\n".join(lines), *notes])


TABLE_FORMATS = {"table": _as_text, "markdown": _as_markdown, "csv": _as_csv, "latex": _as_latex}


def versioned_json(record: Mapping[str, Any]) -> str:
    """Return a command's result as JSON, under version 1 of its format."""
    return json.dumps({"format_version": 1, **record}, indent=2, ensure_ascii=False)
