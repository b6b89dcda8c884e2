"""A training run from files to files."""

import logging

from fw2v import io
from fw2v.corpus import list_files
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.report import write_report
from fw2v.settings import TrainFiles, TrainSettings
from fw2v.spool import Spool
from fw2v.streams import check_outputs
from fw2v.vocabulary import encode_corpus
from fw2v.word2vec import Trainer

log = logging.getLogger(__name__)


def run_training(files: TrainFiles, settings: TrainSettings, listener: Listener = ignore) -> None:
    corpus = list_files(files.train)
    outputs = {
        "-output": files.output,
        "-save-vocab": files.save_vocab,
        "-save-context": files.save_context,
        "-report": files.report,
    }
    check_outputs(outputs, [*corpus, files.read_vocab])
    given = io.read_vocabulary(files.read_vocab) if files.read_vocab else None
    clock, losses = Stopwatch(), []
    with Spool() as spool:
        with clock.phase("reading"):
            vocabulary = encode_corpus(corpus, spool, settings, listener, given)
        log.info(
            f"Read {vocabulary.tokens:,} tokens in {vocabulary.lines:,} lines; "
            f"the vocabulary has {len(vocabulary.words) - 1:,} words."
        )
        if files.save_vocab:
            io.write_vocabulary(files.save_vocab, vocabulary.entries())
        if files.output:
            with clock.phase("training"):
                trainer = Trainer(spool, vocabulary.counts, settings)
                trainer.run(listener)
            losses = trainer.mean_losses()
            with clock.phase("writing"):
                matrices = {files.output: trainer.inputs, files.save_context: trainer.outputs}
                for path, matrix in matrices.items():
                    if path:
                        io.write_vectors(
                            path, vocabulary.words, matrix, files.binary, settings.threads
                        )
            log.info(
                f"Wrote {len(vocabulary.words):,} vectors of size {settings.size} to "
                f"{files.output} after {sum(clock.seconds.values()):.1f} s."
            )
        if files.report:
            write_report(files, settings, vocabulary, spool.tokens, losses, clock.seconds)
