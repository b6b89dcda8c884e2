"""Getting a run its team, its source and its start."""

import contextlib
import os
from collections.abc import Iterator

from fw2v import io
from fw2v.engine.cluster import joined
from fw2v.engine.process_group import SINGLE_PROCESS, ProcessGroup
from fw2v.errors import SettingError
from fw2v.formats.names import vector_format
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.runs.claims import claimed_by_rank
from fw2v.runs.registry import recipe_for
from fw2v.runs.report import earlier_report_aside
from fw2v.runs.run import Run, Trained
from fw2v.runs.start import Start, following
from fw2v.settings.files import InitFiles, RunFiles, TrainFiles
from fw2v.settings.models import FitSettings, TrainSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.system.outputs import backup_of, check_outputs
from fw2v.text.iterables import Rows
from fw2v.text.sources import Reading, RowSource, Source
from fw2v.vectors.word_vectors import WordVectors, load_vectors
from fw2v.word2vec.mpi.rounds import check_inputs


@contextlib.contextmanager
def _processes(files: RunFiles, settings: FitSettings, rows: Rows | None) -> Iterator[ProcessGroup]:
    if isinstance(files, TrainFiles) and isinstance(settings, TrainSettings) and files.mpi:
        with joined() as cluster:
            check_inputs(settings, [*files.train, *files.named(FILE).values()])
            if rows and not rows.repeatable:
                raise SettingError(
                    "Under mpi=True every rank reads the whole corpus, so it cannot be a generator "
                    "or another iterator. Give a list."
                )
            yield cluster
        return
    with claimed_by_rank(files.named(OUTPUT)):
        yield SINGLE_PROCESS


def _check_paths(files: RunFiles, settings: FitSettings, source: Source) -> None:
    outputs = files.named(OUTPUT)
    for flag, path in recipe_for(settings).vector_files(files).items():
        for second in io.paths_written(path, vector_format(path, files.named_format))[1:]:
            outputs[f"The words of {flag}"] = second
    if files.output and files.output_is_implied and os.path.isfile(files.output):
        outputs["The backup of -output"] = backup_of(files.output)
    check_outputs(outputs, [*source.files, *files.named(FILE).values()])


@contextlib.contextmanager
def _launched(
    files: RunFiles,
    given: FitSettings,
    listener: Listener,
    rows: Rows | None = None,
    init: WordVectors | None = None,
) -> Iterator[Run]:
    with _processes(files, given, rows) as processes, contextlib.ExitStack() as held:
        held.enter_context(earlier_report_aside(files.report if processes.is_root else None))
        processes.warn_if_bound()
        clock = Stopwatch()
        with clock.phase("reading"):
            source = RowSource(rows, Reading.of(files)) if rows else Source.of(files)
            if processes.is_root:
                _check_paths(files, given, source)
            if init is not None:
                given = given.defaulting_to({"size": init.size})
            elif isinstance(files, InitFiles) and files.init:
                init = load_vectors(files.init, files.input_format)
            settings = following(init, given, source).on_cores(processes.share_of_cores())
            start = Start.load(files, settings, source.reading, init, processes, held)
            settings = start.checkpointer.settings if start.checkpointer else settings
            del init  # so that its rows are freed once they are handed over
        yield Run(
            files,
            settings,
            processes,
            source,
            start,
            listener if processes.is_root else ignore,
            clock,
        )


def count_vocabulary(files: RunFiles, settings: FitSettings, listener: Listener = ignore) -> None:
    """Write `-save-vocab`, and train nothing."""
    with _launched(files, settings, listener) as run:
        run.count()


def run_training(
    files: RunFiles,
    settings: FitSettings,
    listener: Listener = ignore,
    rows: Rows | None = None,
    init: WordVectors | None = None,
) -> Trained:
    """`rows` take the place of the files of `-train`, and `init` of the file of `-init`."""
    recipe_for(settings).check(files)
    with _launched(files, settings, listener, rows, init) as run:
        return run.train()
