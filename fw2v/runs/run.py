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
from fw2v.sources.source import Source
from fw2v.system.failures import Failures
from fw2v.system.outputs import check_outputs
from fw2v.tokens.spool import Spool
from fw2v.vectors.word_vectors import WordVectors


class Trained(NamedTuple):
    """The outcome of a run.

    :param is_root: Whether this is the process that prints.
    :param failures: The failures of outputs, which the caller has yet to raise.
    :param checkpoint_failure: Why the last checkpoint could not be written, if it could not.
    """

    vectors: WordVectors
    is_root: bool
    failures: Failures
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
        self.failures = Failures()
        self.written: list[str] = []  # Each phrase says what went to which file.
        self._rules = self.inputs.rules(self.settings)
        self._valid = self._source_of_valid()
        self._links: LinkTest | None = None
        self._init = self.inputs.pretrained(self.settings)
        if self.checkpointer:
            checksum = self._init.checksum if self._init else None
            self.checkpointer.check_run(self.settings, self._rules, checksum)

    def _source_of_valid(self) -> Source | None:
        """Return the held-out data of `-valid`, which no output may replace."""
        if not (isinstance(self.files, InitFiles) and self.files.valid):
            return None
        recipe = recipe_for(self.settings)
        source = recipe.source(self.files, "-valid", [self.files.valid], self._rules)
        source = as_corpus(source, self.settings)
        if self.settings.graph and isinstance(self.files, NnlmFiles):
            raise SettingError("-valid with -graph 1 is for train. Drop it.")
        outputs = self.files.named(OUTPUT) if self.processes.is_root else {}
        check_outputs(outputs, source.files)
        return source

    def count(self) -> None:
        """Read the corpus for `-save-vocab`, and train nothing."""
        with Spool() as spool:
            vocabulary = self._read(spool)
        files = self.files.as_flags()
        report = make_report(
            files, self.settings, vocabulary, tokens_in_vocabulary=spool.tokens, losses=[]
        )
        self._finish_report(report)
        self.failures.raise_any()

    def train(self) -> Trained:
        """Train and write. An output that fails does not stop the others."""
        files = self.files
        listener = self.inputs.listener
        with Spool() as valid_spool:
            with Spool() as spool:
                pipeline = self._pipeline(spool)
                pipeline.choose()
                self.settings = pipeline.settings
                validate = self._validation(valid_spool, pipeline)
                with pipeline.build() as trainer:
                    pipeline.fit(trainer)
            vectors = pipeline.trained_vectors(trainer, self._rules, files.as_flags())
            report = vectors.record.report
            outputs: list[Output] = []
            if self.processes.is_root:
                outputs.extend(pipeline.recipe.outputs(trainer, vectors, files))
            # A model's file holds the report, so it waits for the validation and the health check.
            self._write(output for output in outputs if not output.is_model)
            if validate:
                with self.clock.phase("validating"), self.failures.deferring():
                    report["validation"] = validate(trainer, vectors, listener)
        report["health"] = pipeline.recipe.health(trainer, vectors, pipeline)
        self._write(output for output in outputs if output.is_model)
        self._finish_report(report)
        if self.written:
            seconds = sum(self.clock.seconds.values())
            log.info(f"Wrote {', and '.join(self.written)} after {seconds:.1f} s.")
        return Trained(
            vectors=vectors,
            is_root=self.processes.is_root,
            failures=self.failures,
            checkpoint_failure=self.checkpointer.failure if self.checkpointer else None,
        )

    def _pipeline(self, spool: Spool) -> Pipeline:
        """Read the corpus into `spool`, and return the pipeline that trains on it."""
        vocabulary = self._read(spool)
        return Pipeline(
            settings=self.settings,
            spool=spool,
            vocabulary=vocabulary,
            init=self._init,
            listener=self.inputs.listener,
            processes=self.processes,
            checkpointer=self.checkpointer,
            clock=self.clock,
        )

    def _write(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            with self.clock.phase("writing"), self.failures.deferring():
                output.write()
                self.written.append(f"{output.holds} to {output.path}")

    def _read(self, spool: Spool) -> Vocabulary:
        """Fill `spool` with the corpus as the ids of its vocabulary, and write `-save-vocab`."""
        inputs = self.inputs
        settings = self.settings
        resumed = bool(self.checkpointer and self.checkpointer.resumes)
        with self.clock.phase("reading"):
            counted = inputs.read(spool, settings)
            corpus = inputs.sources[0]
            if isinstance(corpus, GraphSource):
                if isinstance(self._valid, GraphSource):
                    self._links = LinkTest(corpus.graph(settings), self._valid, settings)
                corpus.release()
            vocabulary = inputs.encode(
                counted, tokens=spool, spool=spool, settings=settings, resumed=resumed
            )
        # Only `_init` still needs the rows of -init, so they can be freed once they are copied.
        inputs.init = None
        if self.checkpointer:
            self.checkpointer.check_corpus(spool, vocabulary)
        if self.files.save_vocab and self.processes.is_root:
            with self.clock.phase("reading"), self.failures.deferring():
                words, counts = vocabulary.listing()
                io.write_numbered(self.files.save_vocab, words, counts)
        return vocabulary

    def _validation(self, spool: Spool, pipeline: Pipeline) -> Validation[Any] | None:
        """Return the scoring of `-valid`, if there is one. Its text is read into `spool`."""
        if not self._valid:
            return None
        if links := self._links:
            return lambda trainer, vectors, listener: links.score(vectors)
        with self.clock.phase("reading"):
            return pipeline.recipe.validation(self._valid, spool, pipeline, self.files)

    def _finish_report(self, report: dict[str, Any]) -> None:
        """Add the times and any failures to `report`, and write it if `-report` asks."""
        report["seconds"] = {**self.clock.seconds, "total": sum(self.clock.seconds.values())}
        if self.failures.messages:
            report["errors"] = self.failures.messages
        if self.files.report and self.processes.is_root:
            with self.failures.deferring():
                write_report(self.files.report, report)
