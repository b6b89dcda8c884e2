"""A training run of each model, from files to files."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fw2v import io
from fw2v.analysis.classes import word_classes
from fw2v.engine.init import Inheritance
from fw2v.engine.resuming import Checkpointer
from fw2v.engine.team import ALONE, Team, launched_processes
from fw2v.engine.trainer import Fit
from fw2v.errors import Fw2vError, SettingError
from fw2v.models.glove.trainer import GloveTrainer
from fw2v.models.nnlm.predictor import LanguageModel, write_language_model
from fw2v.models.nnlm.trainer import NnlmTrainer
from fw2v.models.word2vec.trainer import Trainer
from fw2v.mpi.cluster import Cluster, joined
from fw2v.mpi.rounds import DistributedTrainer, own_part
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.runs.report import write_report
from fw2v.settings.files import InitFiles, NnlmFiles, RunFiles, TrainFiles
from fw2v.settings.models import FitSettings, GloveSettings, NnlmSettings, TrainSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.system.outputs import check_outputs
from fw2v.system.streams import STANDARD, input_name
from fw2v.text.sources import lies_within, list_files
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import Vocabulary, encode_corpus, encode_held_out
from fw2v.types import Floats
from fw2v.vectors import WordVectors

log = logging.getLogger(__name__)


def _warn_if_one_of_many(files: RunFiles) -> None:
    """Only a warning, as a script may well give each process its own files."""
    if (processes := launched_processes()) > 1 and (outputs := files.named(OUTPUT)):
        log.warning(
            f"This is one of {processes} processes that were launched together. Each trains its "
            f"own model, and all that write {next(iter(outputs.values()))} overwrite each other. "
            "For one model across them all, use train -mpi 1."
        )


class _Run:
    """The steps that all models share. What can be refused without the corpus is, on creation."""

    vocabulary: Vocabulary

    def __init__(
        self, files: RunFiles, settings: FitSettings, listener: Listener, team: Team = ALONE
    ) -> None:
        self.files, self.settings, self._listener = files, settings, listener
        self.team = team
        if team is ALONE:
            _warn_if_one_of_many(files)
        self.clock, self._losses = Stopwatch(), list[float | None]()
        with self.clock.phase("reading"):
            self._corpus = list_files(files.train)
            if team.leads:
                self._check_paths()
            self._given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
            self.init = None
            if isinstance(files, InitFiles) and files.init:
                self.init = Inheritance(files.init, files.input_format, settings.size)
            checksum = self.init.checksum if self.init else None
            self._checkpointer = (
                Checkpointer(files, settings, checksum, team) if files.checkpoint else None
            )

    def _check_paths(self) -> None:
        outputs = self.files.named(OUTPUT)
        check_outputs(outputs, [*self._corpus, *self.files.named(FILE).values()])
        for flag, path in outputs.items():
            if path != STANDARD and lies_within(path, self.files.train):
                log.warning(
                    f"{flag} {path} lies in a -train directory, where the next run will read it."
                )

    def read(self, spool: Spool, inherited: Sequence[str] = ()) -> None:
        with self.clock.phase("reading"):
            self.vocabulary = encode_corpus(
                self._corpus, spool, self.settings, self._listener, self._given, inherited
            )
            self._tokens = spool.tokens
            if self.files.save_vocab:
                io.write_vocabulary(self.files.save_vocab, self.vocabulary.entries())

    def fit(self, trainer: Fit) -> None:
        if self._checkpointer:
            self._checkpointer.train(trainer, self.vocabulary, self._listener, self.clock)
        else:
            with self.clock.phase("training"):
                trainer.run(self._listener)
        self._losses = trainer.mean_losses()

    def write(self, path: str | None, matrix: Floats) -> None:
        if path:
            with self.clock.phase("writing"):
                words, threads = self.vocabulary.words, self.settings.threads
                io.write_vectors(path, words, matrix, self.files.binary, threads)

    def finish(self, written: str | None = None, **findings: Any) -> None:
        """`written` names what went to `-output`, if not vectors."""
        files, seconds = self.files, self.clock.seconds
        if files.report:
            write_report(
                files,
                self.settings,
                self.vocabulary,
                self._tokens,
                self._losses,
                seconds,
                findings,
            )
        if files.output:
            log.info(
                f"Wrote {len(self.vocabulary.words):,} "
                f"{written or f'vectors of size {self.settings.size}'} "
                f"to {files.output} after {sum(seconds.values()):.1f} s."
            )


def _check_freeze(files: InitFiles, freeze: bool) -> None:
    if freeze and not files.init:
        raise SettingError("-freeze 1 needs -init FILE, the vectors to keep fixed.")


@contextlib.contextmanager
def _started(files: RunFiles, settings: FitSettings, listener: Listener) -> Iterator[_Run]:
    """A run of this process alone, or with -mpi 1 its part in one."""
    if not (isinstance(files, TrainFiles) and files.mpi):
        yield _Run(files, settings, listener)
        return
    assert isinstance(settings, TrainSettings)
    with joined() as cluster:
        files, settings = own_part(cluster, files, settings)
        yield _Run(files, settings, listener if cluster.leads else ignore, cluster)


def count_vocabulary(files: RunFiles, settings: FitSettings, listener: Listener = ignore) -> None:
    """Write `-save-vocab`, and train nothing."""
    with _started(files, settings, listener) as run, Spool() as spool:
        run.read(spool, run.init.words if run.init and isinstance(files, TrainFiles) else ())
        run.finish()


def run_training(
    files: TrainFiles, settings: TrainSettings, listener: Listener = ignore
) -> WordVectors:
    _check_freeze(files, settings.freeze)
    if files.save_context and not settings.has_outputs:
        raise SettingError("The tree alone gives words no output vectors. Drop -save-context.")
    with _started(files, settings, listener) as run:
        return _train_word2vec(run)


def _train_word2vec(run: _Run) -> WordVectors:
    files, settings = run.files, run.settings
    assert isinstance(files, TrainFiles) and isinstance(settings, TrainSettings)
    with Spool() as spool:
        run.read(spool, run.init.words if run.init else ())
        with run.clock.phase("training"):
            trainer = (
                DistributedTrainer(run.team, spool, run.vocabulary, settings, run.init)
                if isinstance(run.team, Cluster)
                else Trainer(spool, run.vocabulary.counts, settings, run.init)
            )
        with trainer:
            run.fit(trainer)
    findings = {"mpi": trainer.traffic()} if isinstance(trainer, DistributedTrainer) else {}
    vectors = WordVectors(run.vocabulary.words, trainer.vectors())
    if files.output and files.classes:
        with run.clock.phase("writing"):
            classes = word_classes(vectors.matrix, files.classes)
            io.write_classes(files.output, vectors.words, classes.tolist())
    else:
        run.write(files.output, vectors.matrix)
    if files.save_context:
        run.write(files.save_context, trainer.matrices["outputs"])
    run.finish("word classes" if files.classes else None, **findings)
    return vectors


def run_glove(files: RunFiles, settings: GloveSettings, listener: Listener = ignore) -> WordVectors:
    run = _Run(files, settings, listener)
    with Spool() as spool:
        run.read(spool)
        with run.clock.phase("counting"):
            trainer = GloveTrainer(spool, run.vocabulary.counts, settings, listener)
        with trainer:
            run.fit(trainer)
    vectors = WordVectors(run.vocabulary.words, trainer.vectors())
    run.write(files.output, vectors.matrix)
    run.finish(pairs=trainer.schedule.length)
    return vectors


class Validation(NamedTuple):
    perplexity: float
    predictions: int  # each token, and the end of each line
    unknown: int


def run_nnlm(
    files: NnlmFiles, settings: NnlmSettings, listener: Listener = ignore
) -> tuple[LanguageModel, Validation | None]:
    _check_freeze(files, settings.freeze)
    valid = list_files([files.valid], "-valid") if files.valid else []
    check_outputs(files.named(OUTPUT), valid)
    run, validation = _Run(files, settings, listener), None
    with Spool() as spool, Spool() as held_out:
        run.read(spool)
        if files.valid:
            with run.clock.phase("reading"):
                unknown = encode_held_out(valid, held_out, run.vocabulary.words, settings, listener)
            if not held_out.tokens:
                raise Fw2vError(f"The -valid text {input_name(files.valid)} holds no words.")
        with NnlmTrainer(spool, run.vocabulary, settings, run.init) as trainer:
            run.fit(trainer)
            run.write(files.output, trainer.vectors())
            if files.save_model:
                with run.clock.phase("writing"):
                    write_language_model(files.save_model, trainer.model, settings)
            if files.valid:
                with run.clock.phase("validating"):
                    perplexity = trainer.perplexity(held_out, listener)
                validation = Validation(perplexity, held_out.length, unknown)
    run.finish(validation=validation._asdict() if validation else None)
    return trainer.model, validation
