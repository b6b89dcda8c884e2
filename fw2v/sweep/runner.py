"""Training and scoring many settings on one reading of a corpus."""

import dataclasses
import datetime
import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from fw2v import __version__
from fw2v.analysis.analogy import evaluate_analogies
from fw2v.errors import DivergedError, SettingError
from fw2v.formats.questions import Section, read_questions
from fw2v.progress import Listener, Progress, ignore
from fw2v.runs.registry import recipe_for
from fw2v.settings.analysis import AnalogySettings
from fw2v.settings.files import SweepFiles
from fw2v.settings.models import FitSettings
from fw2v.sweep.folder import Run, SweepFolder, matching_run
from fw2v.sweep.grid import spelt, varying_flags
from fw2v.system import machine
from fw2v.system.outputs import check_outputs
from fw2v.text.reading import Reader
from fw2v.text.sources import Reading, Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_counted
from fw2v.vectors import WordVectors

log = logging.getLogger(__name__)
Item = TypeVar("Item")


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _vocabulary_flags(cell: FitSettings) -> object:
    return cell.min_count, cell.max_vocab, cell.keeps_unknown


def _effort(cells: Iterable[FitSettings]) -> float:
    return sum(recipe_for(cell).effort() for cell in cells)


class _Sweep:
    def __init__(
        self,
        folder: SweepFolder,
        cells: Sequence[FitSettings],
        reading: Reading,
        sections: list[Section],
        scoring: AnalogySettings,
        listener: Listener,
    ) -> None:
        self._folder, self._cells, self._listener = folder, cells, listener
        self._sections, self._scoring = sections, scoring
        self._named = varying_flags([cell.described() for cell in cells])
        self._done: list[FitSettings] = []
        self._timed_effort = self._timed_seconds = 0.0
        questions = hashlib.sha256(json.dumps(sections).encode()).hexdigest()
        self._subject: dict[str, Any] = {"questions": questions, "scoring": scoring.as_flags()}
        self._subject["reading flags or lists"] = reading.described() or None
        folder.check_subject(self._subject)

    def identified(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the text on, and at its end check that it is the folder's."""
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        self._subject["corpus"] = digest.hexdigest()
        self._folder.check_subject(self._subject)

    def train_all(self, source: Source, cells: list[FitSettings]) -> None:
        """`cells` all read the text alike. Each vocabulary is cut from one count of it."""
        with Spool() as tokens:
            with Reader(source.reading, cells[0]) as reader:
                chunks = self.identified(source.chunks(cells[0]))
                counted = reader.read(chunks, tokens, self._listener)
            for group in _grouped(cells, _vocabulary_flags):
                with Spool() as spool:
                    vocabulary = encode_counted(counted, tokens, spool, group[0])
                    for cell in group:
                        outcome = self._train_one(cell, spool, vocabulary)
                        self._record(cell, outcome | {"distinct_needed": counted.room_needed})

    def _train_one(self, cell: FitSettings, spool: Spool, vocabulary: Vocabulary) -> Run:
        phase = f"Run {len(self._done) + 1} of {len(self._cells)}"

        def show(progress: Progress) -> None:
            self._listener(dataclasses.replace(progress, phase=phase))

        began = time.perf_counter()
        try:
            with recipe_for(cell).build(spool, vocabulary, None, show) as trainer:
                seconds = time.perf_counter() - began
                trainer.compile()
                began = time.perf_counter() - seconds
                trainer.run(show)
        except DivergedError as error:
            return {"error": str(error)}
        seconds = time.perf_counter() - began
        vectors = WordVectors(vocabulary.words, trainer.vectors())
        result = evaluate_analogies(vectors, self._sections, self._scoring)
        self._timed_effort += _effort([cell])
        self._timed_seconds += time.perf_counter() - began
        return {
            "correct": result.correct,
            "answered": result.answered,
            "total": result.total,
            "seconds": round(seconds, 3),
            "sections": [dataclasses.asdict(score) for score in result.sections],
            "answered_digest": result.answered_digest,
            "loss_per_epoch": trainer.mean_losses(),
            "tokens": vocabulary.tokens,
        }

    def _record(self, cell: FitSettings, outcome: Run) -> None:
        run = {"model": cell.model, "settings": cell.as_flags()} | outcome
        self._folder.add(self._subject, run | {"fw2v": __version__, "cpu": machine.cpu_model()})
        self._done.append(cell)
        flags = spelt(cell.described(), self._named)
        name = f"Run {len(self._done)} of {len(self._cells)} {flags}".strip()
        if "error" in outcome:
            log.warning(f"{name} diverged, and is recorded as failed.")
            return
        to_do = _effort(self._cells) - _effort(self._done)
        left = datetime.timedelta(seconds=round(to_do * self._timed_seconds / self._timed_effort))
        accuracy = outcome["correct"] / outcome["answered"]
        log.info(f"{name}: {accuracy:.2%} in {outcome['seconds']:.1f} s; about {left} left.")


def run_sweep(
    files: SweepFiles,
    cells: Sequence[FitSettings],
    scoring: AnalogySettings,
    any_threads: bool,
    listener: Listener = ignore,
) -> list[Run]:
    """Run those of `cells` that the folder lacks, and return the runs of all."""
    source, folder = Source.of(files), SweepFolder(files.dir)
    check_outputs({}, [*source.files, files.questions, files.stopwords, files.phrases])
    if source.encloses(files.dir):
        raise SettingError(f"-dir {files.dir} lies in a -train directory. Name one outside it.")
    sections = read_questions(files.questions)
    with folder.locked():
        earlier = folder.runs()
        missing = [cell for cell in cells if not matching_run(cell, earlier, any_threads)]
        sweep = _Sweep(folder, missing, source.reading, sections, scoring, listener)
        log.info(f"{len(cells) - len(missing):,} of {len(cells):,} run(s) are already done.")
        readings = _grouped(missing, lambda cell: (cell.lowercase, cell.tokenize))
        if len(readings) > 1 and not source.can_be_read_again:
            raise SettingError(
                "Each -lowercase or -tokenize reads the corpus anew, so it cannot be a pipe."
            )
        for reading in readings:
            sweep.train_all(source, reading)
        if not missing:
            for _ in sweep.identified(source.chunks(cells[0])):
                pass
        runs = folder.runs()
    return [run for cell in cells if (run := matching_run(cell, runs, any_threads))]
