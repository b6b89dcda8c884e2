"""The command `sweep-report`, which shows the results that a sweep has kept."""

import textwrap

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.tables import TABLE_FORMATS, Table
from fw2v.progress import log
from fw2v.settings.declared import Declared, setting
from fw2v.settings.rules import FILE, NAME, choice, optional, whole
from fw2v.sweep.folder import RunResult, SweepFolder
from fw2v.sweep.table import baselines, columns_of, compare
from fw2v.sweep.verdict import verdict
from fw2v.system.failures import Failures
from fw2v.system.streams import STANDARD


class _Layout(Declared):
    format: str = setting("table", choice(*TABLE_FORMATS), "How the table is printed.")
    baseline: int | None = setting(
        None,
        optional(whole(1, 10_000), "auto"),
        "The column that the others are compared with.",
        "the same settings without weights, else the first",
    )
    output: str | None = setting(None, FILE, "Also draw the scores, as .png, .svg or .pdf.")
    figure: str = setting(
        "score",
        choice("score", "difference"),
        "Draw the scores, or each one's paired difference from its baseline.",
    )
    against: str | None = setting(
        None, optional(NAME, "auto"), "The flag on the figure's x axis.", "that with most values"
    )
    engine: int | None = setting(
        None,
        optional(whole(1, 10_000), "auto"),
        "Show the runs of this version of the training algorithms.",
        "the latest in the folder",
    )


def _runs_of_one_engine(folder: str, engine: int | None) -> list[RunResult]:
    """Return the runs in `folder` of this version of the algorithms, or else of the latest."""
    runs = SweepFolder(folder).runs()
    if not runs:
        raise Fw2vError(f"There are no results in {folder}. Name the -dir of a sweep.")
    engines = sorted({run["engine"] for run in runs})
    listed = " and ".join(map(str, engines))
    shown = engine or engines[-1]
    if shown not in engines:
        raise SettingError(f"{folder} has no runs of -engine {shown}, only of {listed}.")
    if len(engines) > 1 and not engine:
        log.warning(f"{folder} has runs of engines {listed}. This shows those of -engine {shown}.")
    return [run for run in runs if run["engine"] == shown]


def _print_table(table: Table, conclusion: str, table_format: str) -> None:
    text = TABLE_FORMATS[table_format](table)
    if table_format == "csv":
        # A program reads this format, so the prose goes to stderr.
        print_result(text)
        log.info(conclusion)
        return
    if table_format == "latex":
        # The table may become part of a paper, so the prose is a comment.
        conclusion = textwrap.indent(conclusion, "% ")
    print_result(f"{text}\n\n{conclusion}")


@subcommand("sweep-report", _Layout)
@path_argument("folder", metavar="DIR")
def command(layout: _Layout, folder: str) -> None:
    """Print or draw the results in a sweep's folder, without training.

    \b
    Example:
      fw2v sweep-report runs -format latex -output accuracy.pdf -against sigma2
      fw2v sweep-report runs -output gain.png -figure difference
    """
    columns = columns_of(_runs_of_one_engine(folder, layout.engine))
    table = compare(columns, layout.baseline)
    failures = Failures()
    if layout.output:
        from fw2v.sweep.figure import draw_scores

        baseline_columns = None
        if layout.figure == "difference":
            baseline_columns = baselines(columns, layout.baseline)
        with failures.deferring():  # The table is printed even if the figure fails.
            draw_scores(layout.output, columns, layout.against, table.notes, baseline_columns)
    if layout.output != STANDARD:
        _print_table(table, verdict(columns, layout.baseline), layout.format)
    failures.raise_any()
