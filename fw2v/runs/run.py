"""One training run: read the corpus, take the steps of the pipeline, and write the outputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from fw2v import io
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.process_group import ProcessGroup
from fw2v.engine.resuming import Checkpointer
from fw2v.errors import SettingError
from fw2v.evaluation.links import LinkTest
from fw2v.progress import Stopwatch, log
from fw2v.runs.inputs import Inputs
from fw2v.runs.pipeline import Pipeline
from fw2v.runs.recipe import Output, Validation
from fw2v.runs.registry import recipe_for
from fw2v.runs.report import make_report, write_report
from fw2v.settings.files import InitFiles, NnlmFiles, RunFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import OUTPUT
from fw2v.sources.graph.source import GraphSource, as_corpus
from fw2v.system.failures import Failures
from fw2v.system.outputs import check_outputs
from fw2v.tokens.spool import Spool
from fw2v.vectors.word_vectors import WordVectors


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
    inputs: Inputs
    checkpointer: Checkpointer | None
    clock: Stopwatch

    def __post_init__(self) -> None:
        self.failures, self.written = Failures(), list[str]()  # what went where
        self._rules, self._valid = self.inputs.rules(self.settings), None
        self._links: LinkTest | None = None
        if isinstance(self.files, InitFiles) and self.files.valid:
            recipe = recipe_for(self.settings)
            listed = recipe.source(self.files, "-valid", [self.files.valid], self._rules)
            self._valid = as_corpus(listed, self.settings)
            if self.settings.graph and isinstance(self.files, NnlmFiles):
                raise SettingError("-valid with -graph 1 is for train. Drop it.")
            outputs = self.files.named(OUTPUT) if self.processes.is_root else {}
            check_outputs(outputs, self._valid.files)
        self._init = self.inputs.pretrained(self.settings)
        if self.checkpointer:
            checksum = self._init.checksum if self._init else None
            self.checkpointer.check_run(self.settings, self._rules, checksum)

    def count(self) -> None:
        """Read the corpus for `-save-vocab`, and train nothing."""
        with Spool() as spool:
            vocabulary = self._read(spool)
        files = self.files.as_flags()
        self._end_report(make_report(files, self.settings, vocabulary, spool.tokens, []))
        self.failures.raise_any()

    def train(self) -> Trained:
        """Train and write. An output that fails does not stop the others."""
        files, listener = self.files, self.inputs.listener
        with Spool() as valid:
            with Spool() as spool:
                vocabulary = self._read(spool)
                context = self._init, listener, self.processes, self.checkpointer, self.clock
                pipeline = Pipeline(self.settings, spool, vocabulary, *context)
                pipeline.choose()
                self.settings, recipe = pipeline.settings, pipeline.recipe
                validate = self._validation(valid, pipeline)
                with pipeline.build() as trainer:
                    pipeline.fit(trainer)
            vectors = pipeline.trained_vectors(trainer, self._rules, files.as_flags())
            report = vectors.record.report
            outputs = [*recipe.outputs(trainer, vectors, files)] if self.processes.is_root else []
            self._write(output for output in outputs if not output.is_model)
            if validate:
                with self.clock.phase("validating"), self.failures.deferring():
                    report["validation"] = validate(trainer, vectors, listener)
        report["health"] = recipe.health(trainer, vectors, pipeline)
        self._write(output for output in outputs if output.is_model)
        self._end_report(report)
        if self.written:
            seconds = sum(self.clock.seconds.values())
            log.info(f"Wrote {', and '.join(self.written)} after {seconds:.1f} s.")
        failure = self.checkpointer.failure if self.checkpointer else None
        return Trained(vectors, self.processes.is_root, self.failures, failure)

    def _write(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            with self.clock.phase("writing"), self.failures.deferring():
                output.write()
                self.written.append(f"{output.holds} to {output.path}")

    def _read(self, spool: Spool) -> Vocabulary:
        inputs, settings = self.inputs, self.settings
        resumed = bool(self.checkpointer and self.checkpointer.resumes)
        with self.clock.phase("reading"):
            counted, corpus = inputs.read(spool, settings), inputs.sources[0]
            if isinstance(corpus, GraphSource):
                if isinstance(self._valid, GraphSource):
                    self._links = LinkTest(corpus.graph(settings), self._valid, settings)
                corpus.release()
            vocabulary = inputs.encode(counted, spool, spool, settings, resumed)
        inputs.init = None  # so that its rows are freed once the model has copied them
        if self.checkpointer:
            self.checkpointer.check_corpus(spool, vocabulary)
        if self.files.save_vocab and self.processes.is_root:
            with self.clock.phase("reading"), self.failures.deferring():
                io.write_numbered(self.files.save_vocab, *vocabulary.listing())
        return vocabulary

    def _validation(self, spool: Spool, pipeline: Pipeline) -> Validation[Any] | None:
        if not self._valid:
            return None
        if links := self._links:
            return lambda trainer, vectors, listener: links.score(vectors)
        with self.clock.phase("reading"):
            return pipeline.recipe.validation(self._valid, spool, pipeline, self.files)

    def _end_report(self, report: dict[str, Any]) -> None:
        report["seconds"] = {**self.clock.seconds, "total": sum(self.clock.seconds.values())}
        report |= {"errors": self.failures.messages} if self.failures.messages else {}
        if self.files.report and self.processes.is_root:
            with self.failures.deferring():
                write_report(self.files.report, report)
