"""Training and scoring many settings on one reading of a corpus."""

import dataclasses
import datetime
import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fw2v import __version__, io
from fw2v.engine.init import Inheritance
from fw2v.errors import DivergedError, SettingError
from fw2v.progress import Listener, Progress, ignore
from fw2v.runs.registry import recipe_for
from fw2v.runs.run import trained_vectors
from fw2v.runs.start import following
from fw2v.settings.analysis import SweepScoring
from fw2v.settings.files import SweepFiles
from fw2v.settings.models import FitSettings, GloveSettings
from fw2v.settings.rules import FILE, by_flag
from fw2v.sweep.folder import Run, SweepFolder, matching_run, scale_of
from fw2v.sweep.grid import spelt, varying_flags
from fw2v.sweep.measures import SUBJECTS, digest_of, measure_of
from fw2v.system import machine
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import input_name
from fw2v.text.reading import Reader
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_counted
from fw2v.vectors import load_vectors

log = logging.getLogger(__name__)
Item = TypeVar("Item")


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _vocabulary_flags(cell: FitSettings) -> object:
    return cell.min_count, cell.max_vocab, cell.keeps_unknown, recipe_for(cell).inherits_words


def _effort(cells: Iterable[FitSettings]) -> float:
    return sum(recipe_for(cell).effort() for cell in cells)


class Sweep:
    """All that can be refused without the corpus is refused on creation."""

    def __init__(
        self,
        files: SweepFiles,
        cells: Sequence[FitSettings],
        scoring: SweepScoring,
        listener: Listener = ignore,
    ) -> None:
        self._files, self._listener = files, listener
        self._source, self._folder = Source.of(files), SweepFolder(files.dir)
        check_outputs({}, [*self._source.files, *files.named(FILE).values()])
        if self._source.encloses(files.dir):
            raise SettingError(f"-dir {files.dir} lies in a -train directory. Name one outside it.")
        self._given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
        self._init = (
            load_vectors(files.init, files.input_format, None, True) if files.init else None
        )
        self.cells = [following(self._init, cell, self._source) for cell in cells]
        self._measure = measure_of(files, scoring, self._source.reading)
        for cell in self.cells:
            self._check(cell)
        starts = [self._inheritance(group[0]) for group in _grouped(self.cells, lambda c: c.size)]
        self._subject: dict[str, Any] = dict.fromkeys(SUBJECTS) | self._measure.subject
        self._subject |= {
            "reading flags or lists": self._source.reading.described() or None,
            "-read-vocab": self._given and digest_of(self._given),
            "-init": starts[0] and digest_of([starts[0].words, starts[0].checksum]),
        }
        self._missing: list[FitSettings] = []
        self._done: list[FitSettings] = []
        self._timed_effort = self._timed_seconds = 0.0

    def _check(self, cell: FitSettings) -> None:
        self._measure.check(cell)
        if self._init is None and cell.given().keys() & {"freeze", "init_rate"}:
            raise SettingError("-freeze and -init-rate need -init FILE, the vectors to start from.")
        if self._init is not None and isinstance(cell, GloveSettings):
            raise SettingError("-init does not go with -model glove.")

    def _inheritance(self, cell: FitSettings) -> Inheritance | None:
        if self._init is None:
            return None
        return Inheritance(self._init, input_name(str(self._files.init)), cell.size)

    def _identified(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the text on, and at its end check that it is the folder's."""
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        self._subject["corpus"] = digest.hexdigest()
        self._folder.check_subject(self._subject)

    def _train_all(self, cells: list[FitSettings]) -> None:
        """`cells` all read the text alike. Each vocabulary is cut from one count of it."""
        source, first = self._source, cells[0]
        with Spool() as tokens, self._measure.reading_as(first):
            with Reader(source.reading, first) as reader:
                counted = reader.read(
                    self._identified(source.chunks(first)), tokens, self._listener
                )
            for group in _grouped(cells, _vocabulary_flags):
                inherits = recipe_for(group[0]).inherits_words
                words = self._init.words if self._init is not None and inherits else ()
                with Spool() as spool:
                    vocabulary = encode_counted(
                        counted, tokens, spool, group[0], self._given, words
                    )
                    for cell in group:
                        chosen = recipe_for(cell).choose(spool, vocabulary)
                        decided = cell.amended(chosen)
                        outcome = self._train_one(decided, spool, vocabulary)
                        outcome |= {"chosen": by_flag(chosen)} if chosen else {}
                        outcome |= {"settings": decided.as_flags()}
                        self._record(cell, outcome | {"distinct_needed": counted.room_needed})

    def _train_one(self, cell: FitSettings, spool: Spool, vocabulary: Vocabulary) -> Run:
        phase = f"Run {len(self._done) + 1} of {len(self._missing)}"

        def show(progress: Progress) -> None:
            self._listener(dataclasses.replace(progress, phase=phase))

        init, began = self._inheritance(cell), time.perf_counter()
        try:
            with recipe_for(cell).build(spool, vocabulary, init, show) as trainer:
                seconds = time.perf_counter() - began
                trainer.compile()
                began = time.perf_counter() - seconds
                trainer.run(show)
        except DivergedError as error:
            return {"error": str(error)}
        seconds = time.perf_counter() - began
        vectors = trained_vectors(trainer, vocabulary, init, {}, self._source)
        scored = self._measure.score(vectors, cell)
        self._timed_effort += _effort([cell])
        self._timed_seconds += time.perf_counter() - began
        return scored | {
            "seconds": round(seconds, 3),
            "loss_per_epoch": trainer.mean_losses(),
            "tokens": vocabulary.tokens,
        }

    def _record(self, cell: FitSettings, outcome: Run) -> None:
        run = {"model": cell.model} | outcome
        self._folder.add(self._subject, run | {"fw2v": __version__, "cpu": machine.cpu_model()})
        self._done.append(cell)
        flags = spelt(cell.described(), varying_flags([c.described() for c in self._missing]))
        name = f"Run {len(self._done)} of {len(self._missing)} {flags}".strip()
        if "error" in outcome:
            log.warning(f"{name} diverged, and is recorded as failed.")
            return
        to_do = _effort(self._missing) - _effort(self._done)
        left = datetime.timedelta(seconds=round(to_do * self._timed_seconds / self._timed_effort))
        score = scale_of(outcome).score(outcome)
        log.info(f"{name}: {score:.2f}% in {outcome['seconds']:.1f} s; about {left} left.")

    def run(self, any_threads: bool) -> list[Run]:
        """Train those of the cells that the folder lacks, and return the runs of all."""
        cells, folder = self.cells, self._folder
        with folder.locked():
            earlier = folder.runs()
            folder.check_subject(self._subject)
            missing = self._missing = [
                c for c in cells if not matching_run(c, earlier, any_threads)
            ]
            log.info(f"{len(cells) - len(missing):,} of {len(cells):,} run(s) are already done.")
            readings = _grouped(missing, lambda cell: (cell.lowercase, cell.tokenize))
            if len(readings) > 1 and not self._source.can_be_read_again:
                raise SettingError(
                    "Each -lowercase or -tokenize reads the corpus anew, so it cannot be a pipe."
                )
            for reading in readings:
                self._train_all(reading)
            if not missing:
                for _ in self._identified(self._source.chunks(cells[0])):
                    pass
            runs = folder.runs()
        return [run for cell in cells if (run := matching_run(cell, runs, any_threads))]
