"""A training run from files to files."""

import logging

from fw2v import io
from fw2v.arrays import Floats
from fw2v.classes import word_classes
from fw2v.corpus import lies_within, list_files
from fw2v.errors import SettingError
from fw2v.outputs import check_outputs
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.report import write_report
from fw2v.resuming import Checkpointer
from fw2v.settings import TrainFiles, TrainSettings
from fw2v.spool import Spool
from fw2v.streams import STANDARD
from fw2v.transfer import Inheritance
from fw2v.vectors import WordVectors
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
    for flag, path in outputs.items():
        if path and path != STANDARD and lies_within(path, files.train):
            log.warning(
                f"{flag} {path} lies in a -train directory, where the next run will read it."
            )


def _read_corpus(
    files: TrainFiles, settings: TrainSettings, spool: Spool, listener: Listener
) -> tuple[Vocabulary, Inheritance | None, Checkpointer | None]:
    """All that can be refused without the corpus is refused before it is read."""
    if settings.freeze and not files.init:
        raise SettingError("-freeze 1 needs -init FILE, the vectors to keep fixed.")
    if files.save_context and not settings.has_outputs:
        raise SettingError("The tree alone gives words no output vectors. Drop -save-context.")
    corpus = list_files(files.train)
    _check_paths(files, corpus)
    given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
    init = Inheritance(files.init, files.input_format, settings.size) if files.init else None
    checksum, inherited = (init.checksum, init.words) if init else (None, [])
    checkpointer = Checkpointer(files, settings, checksum) if files.checkpoint else None
    vocabulary = encode_corpus(corpus, spool, settings, listener, given, inherited)
    if files.save_vocab:
        io.write_vocabulary(files.save_vocab, vocabulary.entries())
    return vocabulary, init, checkpointer


def _write_results(
    files: TrainFiles, settings: TrainSettings, words: list[str], matrices: dict[str, Floats]
) -> None:
    if files.output and files.classes:
        classes = word_classes(matrices["inputs"], files.classes)
        io.write_classes(files.output, words, classes.tolist())
    elif files.output:
        io.write_vectors(files.output, words, matrices["inputs"], files.binary, settings.threads)
    if files.save_context:
        io.write_vectors(
            files.save_context, words, matrices["outputs"], files.binary, settings.threads
        )


def count_vocabulary(
    files: TrainFiles, settings: TrainSettings, listener: Listener = ignore
) -> None:
    """Write `-save-vocab`, and train nothing."""
    clock = Stopwatch()
    with Spool() as spool, clock.phase("reading"):
        vocabulary, _, _ = _read_corpus(files, settings, spool, listener)
    if files.report:
        write_report(files, settings, vocabulary, spool.tokens, [], clock.seconds)


def run_training(
    files: TrainFiles, settings: TrainSettings, listener: Listener = ignore
) -> WordVectors:
    clock = Stopwatch()
    with Spool() as spool:
        with clock.phase("reading"):
            vocabulary, init, checkpointer = _read_corpus(files, settings, spool, listener)
        with clock.phase("training"):
            trainer = Trainer(spool, vocabulary.counts, settings, init)
            if not checkpointer:
                trainer.run(listener)
        if checkpointer:
            checkpointer.train(trainer, vocabulary, listener, clock)
    with clock.phase("writing"):
        _write_results(files, settings, vocabulary.words, trainer.matrices)
    if files.report:
        write_report(
            files, settings, vocabulary, spool.tokens, trainer.mean_losses(), clock.seconds
        )
    if files.output:
        kind = "word classes" if files.classes else f"vectors of size {settings.size}"
        seconds = sum(clock.seconds.values())
        log.info(f"Wrote {len(vocabulary.words):,} {kind} to {files.output} after {seconds:.1f} s.")
    return WordVectors(vocabulary.words, trainer.matrices["inputs"])
