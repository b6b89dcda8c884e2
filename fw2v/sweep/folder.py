"""A sweep's folder: `sweep.json` says what was swept over, and `results.jsonl` has a line a run.

The first has the SHA-256 of every input, and the reading and scoring flags. A run without `model`
is of word2vec, and one without `engine` of engine 1. Its `distinct_needed` is the least
`-max-distinct` that prunes nothing.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from fw2v.errors import Fw2vError
from fw2v.settings.models import CLASSIC, MODELS, FitSettings, TrainSettings
from fw2v.settings.rules import flag
from fw2v.settings.text import AUTO, UNRECORDED
from fw2v.system.locks import exclusive
from fw2v.system.outputs import check_outputs, open_output
from fw2v.system.streams import read_text_lines

FORMAT_VERSION = 1
# Raise this whenever the same flags and seed come to train another model.
ENGINE = 2

RunResult = dict[str, Any]
Settings = TypeVar("Settings", bound=FitSettings)


class Scale(NamedTuple):
    """The score of one measure, from 0 to 100, with its labels."""

    keys: set[str]  # that such a run has
    row: str
    axis: str
    score: Callable[[RunResult], float]


_SCALES = (
    Scale(
        {"correct", "sections"},
        "accuracy %",
        "Analogy accuracy, %",
        lambda run: 100 * run["correct"] / run["answered"],
    ),
    Scale({"spearman"}, "Spearman %", "Spearman correlation, %", lambda run: 100 * run["spearman"]),
    Scale(
        {"hit_rate", "commonest_hit_rate"},
        "hit rate %",
        "Hit rate, %",
        lambda run: 100 * run["hit_rate"],
    ),
    Scale({"auc"}, "AUC %", "AUC of link prediction, %", lambda run: 100 * run["auc"]),
)


def scale_of(run: RunResult) -> Scale:
    return next((scale for scale in _SCALES if run.keys() >= scale.keys), _SCALES[0])


def deciding_flags(flags: dict[str, Any], run: RunResult) -> dict[str, Any]:
    """Return those of `flags` that would shape a result on the corpus of `run`.

    The machine's defaults are not among them, so that a sweep can move to another. Nor is a cap
    on distinct tokens that prunes nothing.
    """
    deciding, cap = MODELS[flags["model"]].affecting(flags), flags["max-distinct"]
    # A run that does not say needed at most one place for each token.
    needed = run.get("distinct_needed", run.get("tokens", 0))
    fits = needed <= min(cap, run["settings"]["max-distinct"])
    return deciding | {"max-distinct": None if fits else cap}


def matching_run(
    cell: FitSettings, runs: Iterable[RunResult], any_threads: bool
) -> RunResult | None:
    flags, undecided = cell.described(), {flag(name)[1:] for name in cell.undecided()}
    for run in runs:
        chosen = dict(run.get("chosen", {})) if undecided else {}
        if chosen.keys() != undecided:
            continue
        # Only a plan leaves -tokenize open, as it reads no text.
        chosen |= {"tokenize": run["settings"]["tokenize"]} if cell.tokenize == AUTO else {}
        wanted, had = (deciding_flags(each, run) for each in (flags | chosen, run["settings"]))
        if wanted.items() <= had.items() and (
            any_threads or cell.threads == run["settings"]["threads"]
        ):
            return run
    return None


def runs_of(
    cells: Sequence[FitSettings], runs: list[RunResult], any_threads: bool
) -> list[RunResult | None]:
    """Return each cell's run or None: of the latest engine that has all, or else of ENGINE."""
    engines = sorted({ENGINE, *(run["engine"] for run in runs)}, reverse=True)
    groups = ([run for run in runs if run["engine"] == engine] for engine in engines)
    by_engine = [[matching_run(cell, own, any_threads) for cell in cells] for own in groups]
    return next(filter(all, by_engine), by_engine[0])


def with_text_rules_of(runs: Sequence[RunResult], cells: Iterable[Settings]) -> list[Settings]:
    """Return `cells` with the version of the text rules by which the earlier `runs` read."""
    stored = {"text_rules": runs[0]["settings"]["text-rules"]} if runs else {}
    return [cell.defaulting_to(stored) for cell in cells]


class SweepFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self._subject_file = os.path.join(path, "sweep.json")
        self._results_file = os.path.join(path, "results.jsonl")

    def _read(self, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for number, line in read_text_lines(path) if os.path.exists(path) else ():
            place = f"{path}, line {number}"
            try:
                record = json.loads(line)
                newer = record["format_version"] > FORMAT_VERSION
            except (ValueError, LookupError, TypeError):
                raise Fw2vError(f"{place} is damaged. Mend it, or remove that line.") from None
            if newer:
                raise Fw2vError(f"{place} has a newer format than this fw2v reads. Upgrade fw2v.")
            yield place, record

    def runs(self) -> list[RunResult]:
        """Return the runs with all their settings. A flag newer than a run had its default then."""
        runs, defaults = [], {name: kind().described() for name, kind in MODELS.items()}
        for place, run in self._read(self._results_file):
            model = str(run.get("model", TrainSettings.model))
            complete = "error" in run or run.keys() >= {"answered", "seconds", *scale_of(run).keys}
            if not (complete and model in defaults and isinstance(run.get("settings"), dict)):
                raise Fw2vError(f"{place} is not a run. Mend it, or remove that line.")
            settings = defaults[model] | UNRECORDED | run["settings"]
            if model == TrainSettings.model and "alpha-count" not in run["settings"]:
                settings["preset"] = settings["preset"] or CLASSIC  # the default of those releases
            runs.append({"engine": 1} | run | {"settings": settings})
        return runs

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other sweeps out of it."""
        os.makedirs(self.path, exist_ok=True)
        lock = os.path.join(self.path, ".lock")
        with exclusive(lock, f"Another sweep is running in {self.path}."):
            check_outputs({"-dir": self._results_file}, [])
            yield

    def check_subject(self, subject: dict[str, Any]) -> None:
        """Refuse to mix results that do not come from the same corpus, start and scoring."""
        if not self.runs():
            return
        earlier = next(self._read(self._subject_file), ("", {}))[1]
        if other := [name for name, now in subject.items() if earlier.get(name) != now]:
            raise Fw2vError(
                f"Results in {self.path} differ from this sweep in their {' and '.join(other)}. "
                "Name another -dir."
            )

    def add(self, subject: dict[str, Any], run: RunResult) -> None:
        """Add a run. Both files are replaced whole, so a kill never leaves half a line."""
        earlier = [record for _, record in self._read(self._results_file)]
        for path, records in (
            (self._subject_file, [subject]),
            (self._results_file, [*earlier, run]),
        ):
            with open_output(path) as stream:
                for record in records:
                    line = json.dumps({"format_version": FORMAT_VERSION} | record)
                    stream.write(line.encode() + b"\n")
