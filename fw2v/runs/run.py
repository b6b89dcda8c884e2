"""The steps of a run, which all models share: read, build, fit, write and report."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fw2v import io
from fw2v.engine.cluster import Cluster
from fw2v.engine.init import Pretrained
from fw2v.engine.process_group import ProcessGroup
from fw2v.engine.trainer import Trainer
from fw2v.formats.model import MODEL, Model
from fw2v.progress import Listener, Stopwatch
from fw2v.runs.health import check_health
from fw2v.runs.registry import AnyRecipe, Output, Validation, recipe_for
from fw2v.runs.report import make_report, write_report
from fw2v.runs.start import Settings, Start
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import Effect, as_typed, by_flag
from fw2v.system.failures import Failures
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import (
    Vocabulary,
    count_held_out,
    describe_corpus,
    encode_corpus,
    encode_held_out,
)
from fw2v.vectors.word_vectors import WordVectors
from fw2v.word2vec.mpi.rounds import train_in_rounds

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    vectors: WordVectors
    is_root: bool  # whether this is the process that prints
    failures: Failures  # of outputs, which are yet to be raised
    checkpoint_failure: str | None


def decided(settings: Settings, chosen: dict[str, Any]) -> Settings:
    if chosen:
        log.info(f"-preset auto chose {as_typed(chosen)}")
    return settings.amended(chosen)


def trained_vectors(
    trainer: Trainer,
    vocabulary: Vocabulary,
    init: Pretrained | None,
    report: dict[str, Any],
    source: Source,
    settings: FitSettings,
) -> WordVectors:
    counts = vocabulary.counts.copy()
    if init and init.counts is not None and vocabulary.words[: len(init.words)] == init.words:
        counts[: len(init.words)] += init.counts
    model = Model(
        MODEL,
        report,
        source.reading.stored(vocabulary.words, settings),
        counts,
        trainer.beside_vectors(),
        trainer.subwords(),
        centre=trainer.centre(),
    )
    return WordVectors(vocabulary.words, trainer.vectors(), model)


@dataclass
class Run:
    """Every member of the team takes each step, but only its leader writes."""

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
        with Spool() as spool:
            vocabulary = self._read(spool)
        self._end_report(make_report(self.files, self.settings, vocabulary, spool.tokens, []))
        self.failures.raise_any()

    def train(self) -> Trained:
        with Spool() as valid:
            with Spool() as spool:
                vocabulary = self._read(spool)
                chosen = self._decide(spool, vocabulary)
                files, recipe = self.files, self._recipe
                validate = self._validation(valid, vocabulary)
                with self._build(spool, vocabulary) as trainer:
                    self._fit(trainer, vocabulary)
            losses = trainer.mean_losses()
            report = make_report(files, self.settings, vocabulary, spool.tokens, losses)
            report |= trainer.strategy.findings() | recipe.findings(trainer) | chosen
            vectors = trained_vectors(
                trainer, vocabulary, self.start.init, report, self.source, self.settings
            )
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
            self.start.checkpointer.check_corpus(vocabulary)
        if self.files.save_vocab and self.processes.is_root:
            with self.clock.phase("reading"), self.failures.deferring():
                io.write_numbered(self.files.save_vocab, *vocabulary.listing())
        return vocabulary

    def _decide(self, spool: Spool, vocabulary: Vocabulary) -> dict[str, Any]:
        """Complete the settings from the corpus. Returns what that adds to the report."""
        if not self.settings.undecided():
            return {}
        checkpointer = self.start.checkpointer
        chosen = (checkpointer and checkpointer.chosen) or self._recipe.choose(spool, vocabulary)
        self.settings = decided(self.settings, chosen)
        return {"chosen": by_flag(chosen)}

    def _validation(self, spool: Spool, vocabulary: Vocabulary) -> Validation[Any] | None:
        if not self.start.valid:
            return None
        with self.clock.phase("reading"):
            counted = count_held_out(self.start.valid, spool, self.settings, self.listener)
            held_out = encode_held_out(counted, spool, spool, vocabulary.words, self.settings)
            return self._recipe.validation(held_out, len(vocabulary.words))

    def _build(self, spool: Spool, vocabulary: Vocabulary) -> Trainer:
        settings, init = self.settings, self.start.init
        with self.clock.phase(self._recipe.building_phase):
            if self.processes.size > 1:
                flags = settings.affecting(settings.as_flags(), Effect.DIRECT)
                self.processes.check_agreement(
                    {f"-{name}": value for name, value in flags.items()}
                    | {"their corpus": describe_corpus(spool, vocabulary)}
                    | {"-init": init and init.checksum}
                )
            trainer = self._recipe.build(spool, vocabulary, init, self.listener)
            if isinstance(self.processes, Cluster):
                train_in_rounds(trainer, self.processes)
        return trainer

    def _fit(self, trainer: Trainer, vocabulary: Vocabulary) -> None:
        if self.start.checkpointer:
            self.start.checkpointer.train(
                trainer, vocabulary, self.settings, self.listener, self.clock
            )
        else:
            with self.clock.phase("training"):
                trainer.run(self.listener)

    def _end_report(self, report: dict[str, Any]) -> None:
        report["seconds"] = {**self.clock.seconds, "total": sum(self.clock.seconds.values())}
        report |= {"errors": self.failures.messages} if self.failures.messages else {}
        if self.files.report and self.processes.is_root:
            with self.failures.deferring():
                write_report(self.files.report, report)
