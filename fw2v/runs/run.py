"""The steps of a run, which all models share: read, build, fit, write and report."""

import contextlib
import logging
from dataclasses import dataclass
from typing import Any, NamedTuple

from fw2v import io
from fw2v.engine.team import Team
from fw2v.engine.trainer import Trainer
from fw2v.errors import Fw2vError
from fw2v.mpi.cluster import Cluster
from fw2v.mpi.rounds import train_in_rounds
from fw2v.progress import Listener, Stopwatch
from fw2v.runs.health import check_health
from fw2v.runs.registry import AnyRecipe, HeldOut, recipe_for
from fw2v.runs.report import write_report
from fw2v.runs.start import Start
from fw2v.settings.files import RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import Effect
from fw2v.system.streams import input_name
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, describe_corpus, encode_corpus, encode_held_out
from fw2v.vectors import WordVectors

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    vectors: WordVectors
    findings: dict[str, Any]  # as in the report
    checkpoint_failure: str | None


@dataclass(frozen=True)
class Run:
    """Every member of the team takes each step, but only its leader writes."""

    files: RunFiles
    settings: FitSettings
    team: Team
    source: Source
    start: Start
    listener: Listener
    clock: Stopwatch

    @property
    def _recipe(self) -> AnyRecipe:
        return recipe_for(self.settings)

    def count(self) -> None:
        with Spool() as spool:
            self._report(self._read(spool), spool.tokens, [], {})

    def train(self) -> Trained:
        files, recipe = self.files, self._recipe
        with Spool() as valid:
            with Spool() as spool:
                vocabulary = self._read(spool)
                held_out = self._read_held_out(valid, vocabulary)
                with self._build(spool, vocabulary) as trainer:
                    self._fit(trainer, vocabulary)
            vectors = WordVectors(vocabulary.words, trainer.vectors())
            findings = trainer.strategy.findings()
            if self.team.leads:
                with self.clock.phase("writing"):
                    recipe.write(trainer, vectors, files)
            with self.clock.phase("validating") if held_out else contextlib.nullcontext():
                findings |= recipe.findings(trainer, held_out, self.listener)
        findings["health"] = check_health(vectors, vocabulary, trainer, self.settings)
        self._report(vocabulary, spool.tokens, trainer.mean_losses(), findings)
        if files.output:
            log.info(
                f"Wrote {len(vectors):,} {recipe.output_holds(files)} "
                f"to {files.output} after {sum(self.clock.seconds.values()):.1f} s."
            )
        checkpointer = self.start.checkpointer
        return Trained(vectors, findings, checkpointer.failure if checkpointer else None)

    def _read(self, spool: Spool) -> Vocabulary:
        given, init = self.start.vocabulary, self.start.init
        inherited = init.words if init and self._recipe.inherits_words else ()
        with self.clock.phase("reading"):
            vocabulary = encode_corpus(
                self.source, spool, self.settings, self.listener, given, inherited
            )
            if self.files.save_vocab and self.team.leads:
                io.write_numbered(self.files.save_vocab, *vocabulary.listing())
        return vocabulary

    def _read_held_out(self, spool: Spool, vocabulary: Vocabulary) -> HeldOut | None:
        if not (valid := self.start.valid):
            return None
        with self.clock.phase("reading"):
            unknown = encode_held_out(valid, spool, vocabulary.words, self.settings, self.listener)
        if not spool.tokens:
            raise Fw2vError(f"The -valid text {input_name(valid.paths[0])} holds no words.")
        return HeldOut(spool, unknown)

    def _build(self, spool: Spool, vocabulary: Vocabulary) -> Trainer:
        settings, init = self.settings, self.start.init
        with self.clock.phase(self._recipe.building_phase):
            if self.team.size > 1:
                flags = settings.affecting(settings.as_flags(), Effect.DIRECT)
                self.team.check_agreement(
                    {f"-{name}": value for name, value in flags.items()}
                    | {"their corpus": describe_corpus(spool, vocabulary)}
                    | {"-init": init and init.checksum}
                )
            trainer = self._recipe.build(spool, vocabulary, init, self.listener)
            if isinstance(self.team, Cluster):
                train_in_rounds(trainer, self.team)
        return trainer

    def _fit(self, trainer: Trainer, vocabulary: Vocabulary) -> None:
        if self.start.checkpointer:
            self.start.checkpointer.train(trainer, vocabulary, self.listener, self.clock)
        else:
            with self.clock.phase("training"):
                trainer.run(self.listener)

    def _report(
        self,
        vocabulary: Vocabulary,
        tokens: int,
        losses: list[float | None],
        findings: dict[str, Any],
    ) -> None:
        if self.files.report and self.team.leads:
            seconds = self.clock.seconds
            write_report(self.files, self.settings, vocabulary, tokens, losses, seconds, findings)
