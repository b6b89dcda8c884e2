"""Fill the manual's tables, and draw its figures, from the results that are kept beside it."""

import re
import sys
from pathlib import Path
from statistics import mean, variance

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench import results
from bench.paper import TABLES, Experiments

from fw2v.formats.tables import TABLE_FORMATS, Table
from fw2v.sweep.figure import draw_scores
from fw2v.sweep.folder import SweepFolder
from fw2v.sweep.table import Column, columns_of
from manual.speed_figure import draw_speeds

ROOT = Path(__file__).parents[2]
RESULTS, FIGURES = ROOT / "docs" / "results", ROOT / "docs" / "figures"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
_GENERATED = re.compile(r"<!-- make ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)

# By the key in a results file: the column's heading and the style of its cells.
_COLUMNS = {
    "command": ("Command", "{}"),
    "seconds": ("Seconds", "{:,.1f}"),
    "reading": ("Of which reading", "{:,.1f}"),
    "phase reading": ("Reading", "{:,.1f}"),
    "phase training": ("Training", "{:,.1f}"),
    "phase writing": ("Writing", "{:,.1f}"),
    "gain": ("Training's speed-up", "{:.2f}×"),
    "first": ("CPU seconds of the first thread", "{:.1f}"),
    "cpu": ("Of all threads", "{:.1f}"),
    "share": ("Serial, %", "{:.1f}"),
    "lines": ("Contested cache lines a token", "{:.1f}"),
    "dots": ("Dot products", "{}"),
    "errors": ("Errors", "{}"),
    "steps": ("Steps", "{}"),
    "means": ("CBOW's means", "{}"),
    "copies": ("Copying and merging", "{}"),
    "tokenized": ("The same text tokenized", "{:,.1f}"),
    "rate": ("Million tokens a second", "{:.1f}"),
    "peer": ("The peer's seconds", "{:,.1f}"),
    "ours": ("fw2v", "{:,.1f}"),
    "theirs": ("fastText", "{:,.1f}"),
    "speed": ("Speed", "{:.3g}×"),
    "ratio": ("Time, relative", "{:.2f}"),
    "megabytes": ("Peak MB", "{:,.0f}"),
    "file": ("Model MB", "{:,.0f}"),
    "gigabytes": ("Disk GB", "{:.1f}"),
    "analogy": ("Accuracy %", "{:.1f}"),
    "precision": ("Precision at 1, %", "{:.1f}"),
    "fasttext": ("fastText's", "{:.1f}"),
    "svm": ("The SVM's", "{:.1f}"),
    "exported": ("Ours in fastText", "{:.1f}"),
    "calibration": ("Calibration error, %", "{:.1f}"),
    "semantic": ("Semantic", "{:.1f}"),
    "syntactic": ("Syntactic", "{:.1f}"),
    "hits": ("Hit rate at 10, %", "{:.2f}"),
    "micro": ("Micro-F1", "{:.1f}"),
    "macro": ("Macro-F1", "{:.1f}"),
    "per edge": ("Bytes an edge beyond the matrices", "{:.0f}"),
    "one": ("From one item", "{:.2f}"),
    "promised": ("Its ten probabilities add up to, %", "{:.1f}"),
    "hits at 20": ("Hit rate at 20, %", "{:.1f}"),
    "stale": ("Not updated", "{:.2f}"),
    "updated": ("Updated", "{:.2f}"),
    "afresh": ("Trained afresh", "{:.2f}"),
    "update seconds": ("Seconds to update", "{:.1f}"),
    "afresh seconds": ("To train afresh", "{:.1f}"),
    "wordsim353": ("WordSim-353", "{:.3f}"),
    "SimLex-999": ("SimLex-999", "{:.3f}"),
    "rw": ("Rare words", "{:.3f}"),
    "crowding": ("Rare neighbours %", "{:.0f}"),
    "misspelt": ("Misspelt: cosine", "{:.3f}"),
    "corrected": ("Nearest is right, %", "{:.0f}"),
    "frequent": ("Frequent %", "{:.0f}"),
    "middling": ("Middling %", "{:.0f}"),
    "rare": ("Rare %", "{:.0f}"),
    "groupings": ("Random groupings", "{}"),
    "finding": ("That find any word", "{}"),
    "page_megabytes": ("Page, MB", "{:.1f}"),
    "slowest_answer": ("Slowest of 200 answers, ms", "{:.0f}"),
    "covered": ("Intervals that hold it, %", "{:.0f}"),
    "width": ("Median width", "{:.2f}"),
    "tested": ("Words tested", "{:,}"),
    "found": ("Planted words found, %", "{:.0f}"),
    "leading": ("Among the first 100, %", "{:.0f}"),
    "thinned": ("Thinned words called, %", "{:.2f}"),
    "others": ("Other words called, %", "{:.2f}"),
    "perplexity": ("Perplexity", "{:.1f}"),
    "bigrams": ("The bigram model's", "{:.1f}"),
    "traffic": ("MB to each rank, for a million tokens trained", "{:.0f}"),
    "alone": ("One process, accuracy %", "{:.1f}"),
    "ranks-8": ("8 ranks", "{:.1f}"),
    "skip-gram of gensim": ("Skip-gram: gensim", "{}"),
    "skip-gram": ("fw2v", "{}"),
    "cbow of gensim": ("CBOW: gensim", "{}"),
    "cbow": ("fw2v", "{}"),
    "tree of gensim": ("Tree: gensim", "{}"),
    "tree": ("fw2v", "{}"),
}


def _recorded() -> Experiments:
    runs = SweepFolder(str(RESULTS / "paper")).runs()
    return Experiments(lambda _: runs, threads=1, seeds=None)


def _claim() -> list[Column]:
    settings = [{"window": w, "sigma2": sigma2} for w in (5, 15) for sigma2 in (10, 100, None)]
    return _recorded().columns(settings, seeds=5)


def _measured(name: str) -> Table:
    rows = results.read_rows(RESULTS, name).values()
    if not rows:
        raise LookupError(f"There are no results of {name} in {RESULTS}.")
    columns = {key: column for key, column in _COLUMNS.items() if any(key in row for row in rows)}
    cells = (
        [row["row"], *(c[1].format(row[key]) if key in row else "" for key, c in columns.items())]
        for row in rows
    )
    return Table([["", *(heading for heading, _ in columns.values())], *cells], [])


def _headline() -> str:
    rows = results.read_rows(RESULTS, "speed")
    peer, subwords = rows["gensim"], results.read_rows(RESULTS, "subwords")
    ngrams, fasttext = subwords["fw2v -maxn 6"], subwords["fastText"]
    ours, presets = rows["fw2v -sigma2 100"], results.read_rows(RESULTS, "presets")
    names = "-sigma2 100", "-preset fast", "-preset best"
    chosen, fast, best = (presets[f"wiki17m: {flags}"] for flags in names)
    return (
        f"At equal settings, skip-gram runs **{ours['speed']:.1f} times as fast as gensim**: "
        f"{ours['seconds']:.0f} s against {peer['seconds']:.0f} s, with {ours['analogy']:.1f}% of "
        f"analogies right against {peer['analogy']:.1f}%.\n"
        f"In about that time the default reaches {chosen['analogy']:.1f}%, and in "
        f"{fast['ratio']:.2f} of it `-preset fast` reaches {fast['analogy']:.1f}%. `-preset best` "
        f"reaches {best['analogy']:.1f}% in {best['ratio']:.0f} times as long.\n"
        f"Subwords train **{ngrams['speed']:.1f} times as fast as fastText**, with "
        f"{ngrams['analogy']:.1f}% against its {fasttext['analogy']:.1f}%."
    )


def _seeds() -> str:
    spread = mean(variance(column.scores.values()) for column in _claim()) ** 0.5
    return f"From seed to seed, accuracy has a standard deviation of {spread:.1f} points."


_SENTENCES = {"headline": _headline, "seeds": _seeds}


def _text_of(name: str) -> str:
    if name in _SENTENCES:
        return _SENTENCES[name]()
    table = TABLES[name](_recorded()) if name in TABLES else _measured(name)
    return TABLE_FORMATS["markdown"](table)


def fill_tables(page: str) -> str:
    return _GENERATED.sub(lambda m: f"<!-- make {m[1]} -->\n{_text_of(m[1])}\n<!-- end -->", page)


def main() -> None:
    for page in PAGES:
        page.write_text(fill_tables(page.read_text("utf-8")), "utf-8")
    runs = [run for column in _claim() for run in column.runs]
    draw_scores(str(FIGURES / "paper.png"), columns_of(runs), "sigma2")
    draw_speeds(str(FIGURES / "speed.png"), results.read_rows(RESULTS, "speed"))


if __name__ == "__main__":
    main()
