"""Fill the tables of docs/paper.md, and draw its figure, from the results that are kept there."""

import re
from pathlib import Path

from paper import TABLES, Laboratory

from fw2v.formats.tables import TABLE_FORMATS
from fw2v.sweep.figure import draw_accuracies
from fw2v.sweep.folder import SweepFolder
from fw2v.sweep.table import columns_of

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "paper.md"
_GENERATED = re.compile(r"<!-- make (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def _recorded() -> Laboratory:
    runs = SweepFolder(str(DOCS / "results" / "paper")).runs()
    return Laboratory(lambda _: runs, threads=1, seeds=None)


def filled(page: str) -> str:
    def table(found: re.Match[str]) -> str:
        text = TABLE_FORMATS["markdown"](TABLES[found[1]](_recorded()))
        return f"<!-- make {found[1]} -->\n{text}\n<!-- end -->"

    return _GENERATED.sub(table, page)


def main() -> None:
    PAGE.write_text(filled(PAGE.read_text("utf-8")), "utf-8")
    claim = [{"window": w, "sigma2": sigma2} for w in (5, 15) for sigma2 in (10, 100, None)]
    runs = [run for column in _recorded().columns(claim, seeds=5) for run in column.runs]
    draw_accuracies(str(DOCS / "paper.png"), columns_of(runs), "sigma2")


if __name__ == "__main__":
    main()
