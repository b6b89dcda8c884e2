"""One training run: read the corpus, take the steps of the pipeline, and write the outputs."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fw2v import io
from fw2v.engine.process_group import ProcessGroup
from fw2v.progress import Listener, Stopwatch
from fw2v.runs.health import check_health
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.registry import AnyRecipe, Output, Validation, recipe_for
from fw2v.runs.report import make_report, write_report
from fw2v.runs.start import Start
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings
from fw2v.system.failures import Failures
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import (
    Vocabulary,
    count_held_out,
    encode_corpus,
    encode_held_out,
)
from fw2v.vectors.word_vectors import WordVectors

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    """The outcome of a run."""

    vectors: WordVectors
    is_root: bool  # whether this is the process that prints
    failures: Failures  # of outputs, which are yet to be raised
    checkpoint_failure: str | None


@dataclass
class Run:
    """A run whose inputs are open. Every process takes each step, but only the root writes."""

    files: RunFiles
    settings: FitSettings
    processes: ProcessGroup
    source: Source
    start: Start
    listener: Listener
    clock: Stopwatch
    failures: Failures = field(default_factory=Failures)
    written: list[str] = field(default_factory=list)  # what went where

    @property
    def _recipe(self) -> AnyRecipe:
        return recipe_for(self.settings)

    def count(self) -> None:
        """Read the corpus for `-save-vocab`, and train nothing."""
        with Spool() as spool:
            vocabulary = self._read(spool)
        files = self.files.as_flags()
        self._end_report(make_report(files, self.settings, vocabulary, spool.tokens, []))
        self.failures.raise_any()

    def train(self) -> Trained:
        """Train and write. An output that fails does not stop the others."""
        files, start = self.files, self.start
        with Spool() as valid:
            with Spool() as spool:
                vocabulary = self._read(spool)
                context = start.init, self.listener, self.processes, start.checkpointer, self.clock
                pipeline = Pipeline(self.settings, spool, vocabulary, *context)
                pipeline.choose()
                self.settings, recipe = pipeline.settings, pipeline.recipe
                validate = self._validation(valid, vocabulary)
                with pipeline.build() as trainer:
                    pipeline.fit(trainer)
            vectors = pipeline.trained_vectors(trainer, self.source.rules, files.as_flags())
            report = vectors.model.report
            outputs = (
                list(recipe.outputs(trainer, vectors, files)) if self.processes.is_root else []
            )
            self._write(output for output in outputs if not output.is_model)
            if validate:
                with self.clock.phase("validating"), self.failures.deferring():
                    report["validation"] = validate(trainer, vectors, self.listener)
        report["health"] = check_health(vectors, vocabulary, trainer, self.settings)
        self._write(output for output in outputs if output.is_model)
        self._end_report(report)
        if self.written:
            seconds = sum(self.clock.seconds.values())
            log.info(f"Wrote {', and '.join(self.written)} after {seconds:.1f} s.")
        checkpointer = self.start.checkpointer
        failure = checkpointer.failure if checkpointer else None
        return Trained(vectors, self.processes.is_root, self.failures, failure)

    def _write(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            with self.clock.phase("writing"), self.failures.deferring():
                output.write()
                self.written.append(f"{output.holds} to {output.path}")

    def _read(self, spool: Spool) -> Vocabulary:
        given, init = self.start.vocabulary, self.start.init
        inherited = init.words if init and self._recipe.inherits_words else ()
        resumed = bool(self.start.checkpointer and self.start.checkpointer.resumes)
        with self.clock.phase("reading"):
            vocabulary = encode_corpus(
                self.source, spool, self.settings, self.listener, given, inherited, resumed
            )
        if self.start.checkpointer:
            self.start.checkpointer.check_corpus(spool, vocabulary)
        if self.files.save_vocab and self.processes.is_root:
            with self.clock.phase("reading"), self.failures.deferring():
                io.write_numbered(self.files.save_vocab, *vocabulary.listing())
        return vocabulary

    def _validation(self, spool: Spool, vocabulary: Vocabulary) -> Validation[Any] | None:
        if not self.start.valid:
            return None
        with self.clock.phase("reading"):
            counted = count_held_out(self.start.valid, spool, self.settings, self.listener)
            held_out = encode_held_out(counted, spool, spool, vocabulary.words, self.settings)
            return self._recipe.validation(held_out, len(vocabulary.words))

    def _end_report(self, report: dict[str, Any]) -> None:
        report["seconds"] = {**self.clock.seconds, "total": sum(self.clock.seconds.values())}
        report |= {"errors": self.failures.messages} if self.failures.messages else {}
        if self.files.report and self.processes.is_root:
            with self.failures.deferring():
                write_report(self.files.report, report)
