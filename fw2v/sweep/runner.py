"""Training and scoring many settings on one reading of a corpus."""

import datetime
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fw2v import __version__
from fw2v.errors import DivergedError, SettingError
from fw2v.progress import Listener, ignore, log
from fw2v.runs.health import check_health
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.series import Series
from fw2v.settings.analysis import SweepScoring
from fw2v.settings.files import SweepFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import by_flag
from fw2v.sources.graph.source import GraphSource
from fw2v.sources.source import Source
from fw2v.sweep.folder import ENGINE, RunResult, SweepFolder, runs_of, scale_of, with_text_rules_of
from fw2v.sweep.grid import named_flags, varying_flags
from fw2v.sweep.measures import SUBJECTS, digest_of, measure_of
from fw2v.system import machine
from fw2v.tokens.spool import Spool

Item = TypeVar("Item")


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _vocabulary_flags(cell: FitSettings) -> object:
    flags = cell.as_flags()
    of_items = flags.get("lines"), flags.get("freeze")
    return cell.model, cell.min_count, cell.max_vocab, of_items


def _effort(cells: Iterable[FitSettings]) -> float:
    """Return a number roughly in proportion to the time that the `cells` take."""
    return sum(c.iter * (c.size + 50) * (getattr(c, "window", 0) + 3) for c in cells)


class Sweep:
    """The runs of a grid of settings. Creation refuses all that can be without the corpus."""

    def __init__(
        self,
        files: SweepFiles,
        cells: Sequence[FitSettings],
        scoring: SweepScoring,
        listener: Listener = ignore,
    ) -> None:
        self._source, self._folder = Source.of(files, cells[0]), SweepFolder(files.dir)
        if self._source.encloses(files.dir):
            raise SettingError(f"-dir {files.dir} lies in a -train directory. Name one outside it.")
        series = self._series = Series(files, [self._source], listener)
        self.cells = list(map(series.resolved, with_text_rules_of(self._folder.runs(), cells)))
        self._source, rules = series.sources[0], series.rules(self.cells[0])
        if isinstance(self._source, GraphSource) and len({c.lowercase for c in self.cells}) > 1:
            raise SettingError("Under -graph 1, -lowercase takes one value.")
        self._measure = measure_of(files, scoring, rules, self._source)
        for cell in self.cells:
            self._measure.check(cell)
        starts = [series.pretrained(group[0]) for group in _grouped(self.cells, lambda c: c.size)]
        self._subject: dict[str, Any] = dict.fromkeys(SUBJECTS) | self._measure.subject
        self._subject |= {
            "reading flags or lists": rules.layout_flags() or None,
            "-read-vocab": series.given_counts and digest_of(series.given_counts),
            "-items": series.table and series.table.digest,
            "-init": starts[0] and digest_of([starts[0].words, starts[0].checksum]),
        }
        self._missing: list[FitSettings] = []
        self._done: list[FitSettings] = []
        self._timed_effort = self._timed_seconds = 0.0

    def _chunks(self, cell: FitSettings) -> Iterator[bytes]:
        """Yield the text as `cell` reads it, and at its end check that it is the folder's."""
        digest = hashlib.sha256()
        source = self._source.with_rules(self._series.rules(cell))
        for chunk in source.chunks(cell):
            digest.update(chunk)
            yield chunk
        self._subject["corpus"] = digest.hexdigest()
        self._folder.check_subject(self._subject)

    def _train_all(self, cells: list[FitSettings]) -> None:
        """Train `cells`, which all read the text alike, from one count of it."""
        series, first = self._series, cells[0]
        with Spool() as tokens, self._measure.reading_as(first, series.rules(first)):
            if first.graph:
                counted = series.read(tokens, first)
            else:
                counted = series.count(self._chunks(first), tokens, first)
            for group in _grouped(cells, _vocabulary_flags):
                with Spool() as spool:
                    vocabulary = series.encode(counted, tokens, spool, group[0])
                    for cell in group:
                        phase = f"Run {len(self._done) + 1} of {len(self._missing)}"
                        pipeline = series.pipeline(cell, spool, vocabulary, phase)
                        pipeline.choose(announce=False)
                        outcome = self._train_one(pipeline)
                        outcome |= {"chosen": by_flag(pipeline.chosen)} if pipeline.chosen else {}
                        outcome |= {"settings": pipeline.settings.as_flags()}
                        self._record(cell, outcome | {"distinct_needed": counted.distinct_needed})

    def _train_one(self, pipeline: Pipeline) -> RunResult:
        cell = pipeline.settings
        try:
            vectors, trainer = self._series.fit(pipeline)
        except DivergedError as error:
            return {"error": str(error)}
        seconds = sum(pipeline.clock.seconds.values())
        began = time.perf_counter() - seconds
        health = check_health(vectors, pipeline.vocabulary, trainer, cell)
        scored = self._measure.score(vectors, pipeline)
        self._timed_effort += _effort([cell])
        self._timed_seconds += time.perf_counter() - began
        return scored | {
            "seconds": round(seconds, 3),
            "loss_per_epoch": trainer.mean_losses(),
            "tokens": pipeline.vocabulary.tokens,
            "undertrained": "undertrained" in health["warnings"],
        }

    def _record(self, cell: FitSettings, outcome: RunResult) -> None:
        run = {"model": cell.model, "engine": ENGINE} | outcome
        self._folder.add(self._subject, run | {"fw2v": __version__, "cpu": machine.cpu_model()})
        self._done.append(cell)
        flags = named_flags(cell.described(), varying_flags([c.described() for c in self._missing]))
        name = f"Run {len(self._done)} of {len(self._missing)} {flags}".strip()
        if "error" in outcome:
            log.warning(f"{name} diverged, and is recorded as failed.")
            return
        to_do = _effort(self._missing) - _effort(self._done)
        left = datetime.timedelta(seconds=round(to_do * self._timed_seconds / self._timed_effort))
        score = scale_of(outcome).score(outcome)
        log.info(f"{name}: {score:.2f}% in {outcome['seconds']:.1f} s; about {left} left.")

    def run(self, any_threads: bool) -> list[RunResult]:
        """Train those of the cells that the folder lacks, and return the runs of all."""
        cells, folder = self.cells, self._folder
        with folder.locked():
            if isinstance(self._source, GraphSource):  # whose walks differ from run to run
                self._subject["corpus"] = self._source.graph(cells[0]).digest
            earlier = zip(cells, runs_of(cells, folder.runs(), any_threads), strict=True)
            folder.check_subject(self._subject)
            missing = self._missing = [cell for cell, run in earlier if not run]
            log.info(f"{len(cells) - len(missing):,} of {len(cells):,} run(s) are already done.")
            readings = _grouped(
                missing, lambda cell: (cell.lowercase, cell.tokenize, cell.walk_key)
            )
            if len(readings) > 1 and not self._source.can_be_read_again:
                raise SettingError(
                    "Each -lowercase or -tokenize reads the corpus anew, so it cannot be a pipe."
                )
            for reading in readings:
                self._train_all(reading)
            if not (missing or cells[0].graph):
                for _ in self._chunks(cells[0]):
                    pass
            return list(filter(None, runs_of(cells, folder.runs(), any_threads)))
