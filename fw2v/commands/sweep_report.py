import textwrap

from fw2v.commands.console import print_result
from fw2v.commands.options import path_argument, subcommand
from fw2v.errors import Fw2vError, SettingError
from fw2v.formats.tables import TABLE_FORMATS, Table
from fw2v.progress import log
from fw2v.settings.rules import FILE, NAME, Declared, choice, optional, setting, whole
from fw2v.sweep.folder import SweepFolder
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


def _print(table: Table, ending: str, table_format: str) -> None:
    if table_format == "csv":  # a program reads it
        print_result(TABLE_FORMATS["csv"](table))
        log.info(ending)
    else:
        remark = "% " * (table_format == "latex")  # as the table may be part of a paper
        print_result(f"{TABLE_FORMATS[table_format](table)}\n\n{textwrap.indent(ending, remark)}")


@subcommand("sweep-report", _Layout)
@path_argument("folder", metavar="DIR")
def command(layout: _Layout, folder: str) -> None:
    """Print or draw the results in a sweep's folder, without training.

    \b
    Example:
      fw2v sweep-report runs -format latex -output accuracy.pdf -against sigma2
      fw2v sweep-report runs -output gain.png -figure difference
    """
    if not (runs := SweepFolder(folder).runs()):
        raise Fw2vError(f"There are no results in {folder}. Name the -dir of a sweep.")
    engines = sorted({run["engine"] for run in runs})
    shown, listed = layout.engine or engines[-1], " and ".join(map(str, engines))
    if shown not in engines:
        raise SettingError(f"{folder} has no runs of -engine {shown}, only of {listed}.")
    if len(engines) > 1 and not layout.engine:
        log.warning(f"{folder} has runs of engines {listed}. This shows those of -engine {shown}.")
    columns = columns_of([run for run in runs if run["engine"] == shown])
    table = compare(columns, layout.baseline)
    failures = Failures()
    if layout.output:
        from fw2v.sweep.figure import draw_scores

        bases = baselines(columns, layout.baseline) if layout.figure == "difference" else None
        with failures.deferring():
            draw_scores(layout.output, columns, layout.against, table.notes, bases)
    if layout.output != STANDARD:
        _print(table, verdict(columns, layout.baseline), layout.format)
    failures.raise_any()
