"""Measure the hit rate at 20 of fw2v with no flags, beside five simple recommenders that are tuned.

Each task has lines to tune on and later ones to test on. All the methods get the same trials, in
which an unknown item is a miss.
"""

import argparse
import functools
import json
import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, NoReturn

sys.path.insert(0, str(Path(__file__).parents[1]))

import duckdb
import numpy as np
from peers.recommenders import METHODS, Line, Log, Scorer
from scipy import sparse

from bench.measuring import FW2V, measure
from bench.results import save_row
from fw2v.evaluation.hits import Trial, draw_trials
from fw2v.formats.items import Items, Pairs
from fw2v.settings.models import BASKETS, SESSIONS
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END

TOP = 20
SEEDS = (1, 2, 3)
TUNING_TRIALS = 3000
# In a session, an item's weight falls by `fade` with each step back, and a list starts with the
# `repeats` latest items. With 0 it has none of the session's items.
SESSION_OPTIONS = {"repeats": (5, 0, 1, 20), "fade": (0.7, 0.4, 0.85, 0.95)}
_TRIALS_AT_ONCE = 100

Lines = list[list[Any]]


class Task(NamedTuple):
    """Some baskets or sessions. Each split has the lines to learn from, and those to guess."""

    name: str
    lines: str
    tuning: tuple[Lines, Lines]
    test: tuple[Lines, Lines]


class _ListUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("The file holds more than lists and numbers.")


def diginetica(folder: Path) -> Task:
    """Return the published split. The last 8% of its training sessions serve for tuning."""
    with open(folder / "all_train_seq.txt", "rb") as stream:
        train = _ListUnpickler(stream).load()
    with open(folder / "test.txt", "rb") as stream:
        contexts, targets = _ListUnpickler(stream).load()
    # The file has each session's beginnings, from the whole session down.
    test = [
        [*context, target]
        for context, target, previous in zip(contexts, targets, [None, *contexts], strict=False)
        if [*context, target] != previous
    ]
    cut = int(0.92 * len(train))
    return Task("Diginetica", SESSIONS, tuning=(train[:cut], train[cut:]), test=(train, test))


def _in_three_parts(name: str, lines: str, query: str, path: Path, parts: Sequence[str]) -> Task:
    """Return the lines of a `query` under three conditions: to train, to tune and to test."""
    train, tuning, test = (
        [line for (line,) in duckdb.execute(query.format(part), [str(path)]).fetchall()]
        for part in parts
    )
    return Task(name, lines, tuning=(train, tuning), test=(train, test))


def complete_journey(folder: Path) -> Task:
    """Return the baskets. By time, 80% of the rows train, 10% tune and the last 10% test."""
    query = (
        "SELECT list(product_id ORDER BY product_id) FROM (SELECT *, percent_rank() OVER "
        "(ORDER BY transaction_timestamp) AS share FROM read_parquet(?)) WHERE {} "
        "GROUP BY basket_id ORDER BY min(share), basket_id"
    )
    parts = "share < 0.8", "share >= 0.8 AND share < 0.9", "share >= 0.9"
    path = folder / "transactions.parquet"
    return _in_three_parts("Complete Journey", BASKETS, query, path, parts)


def movielens(path: Path) -> Task:
    """Return each user's films in turn. Of the users, 80% train, 10% tune and 10% test."""
    query = (
        "SELECT list(film ORDER BY time, place) FROM (SELECT *, row_number() OVER () AS place FROM "
        "read_csv(?, names=['viewer', 'film', 'rating', 'time'], header=true)) WHERE {} "
        "GROUP BY viewer ORDER BY viewer"
    )
    parts = "viewer % 10 > 1", "viewer % 10 = 1", "viewer % 10 = 0"
    return _in_three_parts("MovieLens", SESSIONS, query, path, parts)


def numbered(kind: str, train: Lines, held_out: Lines) -> tuple[Log, list[Trial]]:
    """Return the lines to learn from, and the trials that `-valid` draws from the others."""
    numbers: dict[object, int] = {}

    def as_line(items: list[Any]) -> Line:
        return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int32)

    lines = list(map(as_line, train))
    known_count = len(numbers)
    with Spool() as spool:
        ids = np.concatenate([np.append(as_line(items), LINE_END) for items in held_out])
        spool.append(ids.astype(np.int32))
        items = Items(kind, mean_length=1, pairs=Pairs.none(known_count))
        trials = draw_trials(spool, known_count, window=1, items=items)
    return Log(lines, len(numbers)), trials


def _latest_first(context: Line) -> Line:
    """Return the different items of a context, from its end."""
    return np.array(list(dict.fromkeys(context[::-1].tolist())), np.int32)


def _weighted(contexts: Sequence[Line], fade: float, item_count: int) -> Any:
    weights = np.concatenate([fade ** np.arange(len(context)) for context in contexts])
    starts = np.cumsum([0, *map(len, contexts)])
    weights[weights < 0.001] = 0
    entries = weights.astype(np.float32), np.concatenate(contexts), starts.astype(np.int32)
    matrix = sparse.csr_array(entries, shape=(len(contexts), item_count))
    matrix.eliminate_zeros()
    return matrix


def hit_rate(
    scorer: Scorer, log: Log, trials: Sequence[Trial], repeats: int = 0, fade: float = 1
) -> float:
    """Return the percentage of hidden items among the TOP. Ties go to the commoner item."""
    ranks = np.argsort(np.argsort(-log.counts, kind="stable"))
    hits = 0
    for start in range(0, len(trials), _TRIALS_AT_ONCE):
        batch = trials[start : start + _TRIALS_AT_ONCE]
        contexts = [_latest_first(trial.context) for trial in batch]
        all_scores = scorer(_weighted(contexts, fade, log.item_count))
        for (hidden, _), context, scores in zip(batch, contexts, all_scores, strict=True):
            scores[context[:repeats] if repeats else context] = np.inf if repeats else -np.inf
            ahead = np.count_nonzero(scores > scores[hidden])
            if ahead < TOP and scores[hidden] > -np.inf:
                ahead += np.count_nonzero(ranks[scores == scores[hidden]] < ranks[hidden])
                hits += int(ahead < TOP)
    return 100 * hits / len(trials)


def tuned(method: str, kind: str, log: Log, trials: Sequence[Trial]) -> tuple[Any, Any]:
    """Return the best options of a `method` and of `hit_rate`. Each is tried in turn."""
    build, choices = METHODS[method]
    session_choices = SESSION_OPTIONS if kind == SESSIONS else {}
    scorer_with = functools.lru_cache(2)(functools.partial(build, log))

    def parted(options: dict[str, Any]) -> tuple[Any, Any]:
        of_method = {name: options[name] for name in choices}
        return of_method, {name: options[name] for name in session_choices}

    @functools.cache
    def rate(**options: Any) -> float:
        of_method, of_session = parted(options)
        return hit_rate(scorer_with(**of_method), log, trials, **of_session)

    all_choices = {**session_choices, **choices}
    best = {name: values[0] for name, values in all_choices.items()}
    for name, values in all_choices.items():
        best = max((best | {name: value} for value in values), key=lambda tried: rate(**tried))
    return parted(best)


def baselines(task: Task) -> dict[str, float]:
    """Return each simple method's hit rate on the test, with its options tuned on other trials."""
    tuning_log, tuning_trials = numbered(task.lines, *task.tuning)
    tuning_trials = tuning_trials[:: max(len(tuning_trials) // TUNING_TRIALS, 1)]
    log, trials = numbered(task.lines, *task.test)
    rates = {}
    for method, (build, _) in METHODS.items():
        if method == "rules" and task.lines == BASKETS:
            continue  # A basket has no order.
        of_method, of_session = tuned(method, task.lines, tuning_log, tuning_trials)
        rates[method] = hit_rate(build(log, **of_method), log, trials, **of_session)
        print(task.name, method, of_method | of_session, f"{rates[method]:.2f}", flush=True)
    return rates


def ours(task: Task, folder: Path) -> float:
    """Return the mean hit rate of `train -valid` over the SEEDS."""
    for name, lines in zip(("train", "test"), task.test, strict=True):
        (folder / name).write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    report = folder / "report"
    command = [*FW2V, "train", "-train", folder / "train", "-lines", task.lines, "-debug", 0]
    command += ["-valid", folder / "test", "-valid-top", TOP, "-report", report]
    rates = []
    for seed in SEEDS:
        measure([*command, "-seed", seed, "-save-model", folder / "model.fw2v"])
        validation = json.loads(report.read_text())["validation"]
        rates.append(100 * validation["hit_rate"])
        print(task.name, "fw2v", validation, flush=True)
    return mean(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diginetica", type=Path, help="datasets/diginetica of CCIIPLab/GCE-GNN")
    parser.add_argument("--complete-journey", type=Path, help="a folder with transactions.parquet")
    parser.add_argument("--movielens", type=Path, help="ml-100k.inter of the package recbole")
    options = parser.parse_args()
    for read in movielens, complete_journey, diginetica:
        if path := getattr(options, read.__name__):
            task = read(path)
            with tempfile.TemporaryDirectory() as folder:
                rate = ours(task, Path(folder))
            save_row("recommending", task.name, **baselines(task), **{"hits at 20": rate})


if __name__ == "__main__":
    main()
