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
_TO_SPACES = str.maketrans("\t\n\r", "   ")
_LATEX_NAMES = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
_LATEX = {
    **{ord(special): rf"\{special}" for special in "&%$#_{}"},
    **{ord(special): rf"\{name}{{}}" for special, name in _LATEX_NAMES.items()},
    **{ord(special): f"{{{special}}}" for special in "[*"},  # after \\ they would be its options
}


class Table(NamedTuple):
    rows: list[list[str]]  # the first is the header
    notes: list[str]


def printable_cell(cell: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", cell)


def on_one_line(word: str) -> str:
    """Replace the tabs and line ends that would break a line of TSV with spaces."""
    return word if word.isprintable() else word.translate(_TO_SPACES)


def _escape_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def tsv_cell(word: str) -> str:
    """Escape `word` so that spreadsheets and CSV readers see one cell of text."""
    if word.isalnum():
        return word
    cell = _escape_formula(on_one_line(word))
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Align columns for a terminal: the first flush left, the others flush right."""
    rows = [list(map(printable_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in padded)


def _as_text(table: Table) -> str:
    return "\n\n".join([aligned(table.rows), *table.notes])


def _as_markdown(table: Table) -> str:
    rows = [[re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in row] for row in table.rows]
    rows.insert(1, ["---", *["--:"] * (len(rows[0]) - 1)])
    return "\n\n".join(["\n".join(f"| {' | '.join(row)} |" for row in rows), *table.notes])


def _as_csv(table: Table) -> str:
    rows = table.rows + [[note, *[""] * (len(table.rows[0]) - 1)] for note in table.notes]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().removesuffix("\n")


def _as_latex(table: Table) -> str:
    escaped = ([cell.translate(_LATEX) for cell in row] for row in table.rows)
    head, *body = (" & ".join(row) + r" \\" for row in escaped)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}"
    lines = [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n\n".join(["\n".join(lines), *(note.translate(_LATEX) for note in table.notes)])


TABLE_FORMATS = {"table": _as_text, "markdown": _as_markdown, "csv": _as_csv, "latex": _as_latex}


def versioned_json(record: Mapping[str, Any]) -> str:
    """Return a command's result as JSON, under version 1 of its format."""
    return json.dumps({"format_version": 1, **record}, indent=2, ensure_ascii=False)
