"""A training run from files to files."""

import logging
import os

from fw2v import io
from fw2v.corpus import list_files
from fw2v.errors import SettingError
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.report import write_report
from fw2v.resuming import Checkpointer
from fw2v.settings import TrainFiles, TrainSettings
from fw2v.spool import Spool
from fw2v.streams import STANDARD, check_outputs
from fw2v.transfer import Inheritance
from fw2v.vocabulary import Vocabulary, encode_corpus
from fw2v.word2vec import Trainer

log = logging.getLogger(__name__)


def _check_paths(files: TrainFiles, corpus: list[str]) -> None:
    outputs = {
        "-output": files.output,
        "-save-vocab": files.save_vocab,
        "-save-context": files.save_context,
        "-report": files.report,
        "-checkpoint": files.checkpoint,
    }
    check_outputs(outputs, [*corpus, files.read_vocab, files.init])
    folders = tuple(os.path.join(os.path.realpath(path), "") for path in files.train)
    for flag, path in outputs.items():
        if path and path != STANDARD and os.path.realpath(path).startswith(folders):
            log.warning(
                f"{flag} {path} lies in a -train directory, where the next run will read it."
            )


def _write_results(
    files: TrainFiles, settings: TrainSettings, vocabulary: Vocabulary, trainer: Trainer
) -> None:
    for path, name in ((files.output, "inputs"), (files.save_context, "outputs")):
        if path:
            matrix = trainer.matrices[name]
            io.write_vectors(path, vocabulary.words, matrix, files.binary, settings.threads)


def run_training(files: TrainFiles, settings: TrainSettings, listener: Listener = ignore) -> None:
    if settings.freeze and not files.init:
        raise SettingError("-freeze 1 needs -init FILE, the vectors to keep fixed.")
    corpus, clock, losses = list_files(files.train), Stopwatch(), []
    _check_paths(files, corpus)
    with Spool() as spool:
        with clock.phase("reading"):
            given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
            init = (
                Inheritance(files.init, files.input_format, settings.size) if files.init else None
            )
            checksum, inherited = (init.checksum, init.words) if init else (None, [])
            checkpointer = Checkpointer(files, settings, checksum) if files.checkpoint else None
            vocabulary = encode_corpus(corpus, spool, settings, listener, given, inherited)
        if files.save_vocab:
            io.write_vocabulary(files.save_vocab, vocabulary.entries())
        if files.output:
            with clock.phase("training"):
                trainer = Trainer(spool, vocabulary.counts, settings, init)
                if not checkpointer:
                    trainer.run(listener)
            if checkpointer:
                checkpointer.train(trainer, vocabulary, listener, clock)
            losses = trainer.mean_losses()
            with clock.phase("writing"):
                _write_results(files, settings, vocabulary, trainer)
            log.info(
                f"Wrote {len(vocabulary.words):,} vectors of size {settings.size} to "
                f"{files.output} after {sum(clock.seconds.values()):.1f} s."
            )
        if files.report:
            write_report(files, settings, vocabulary, spool.tokens, losses, clock.seconds)
