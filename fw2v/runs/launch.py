"""Starting a run: its processes, its source, and all that can be refused before reading."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from fw2v import io
from fw2v.engine.cluster import joined
from fw2v.engine.process_group import SINGLE_PROCESS, ProcessGroup
from fw2v.engine.resuming import Checkpointer, claimed
from fw2v.errors import SettingError
from fw2v.formats.names import vector_format
from fw2v.progress import Listener, Stopwatch, ignore
from fw2v.runs.claims import claimed_by_rank
from fw2v.runs.inputs import Inputs
from fw2v.runs.registry import recipe_for
from fw2v.runs.report import earlier_report_aside
from fw2v.runs.run import Run
from fw2v.runs.updates import holding_model, remove_outdated_checkpoint, replaces_its_model
from fw2v.settings.files import RunFiles, TrainFiles
from fw2v.settings.models import FitSettings, TrainSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.sources.iterables import IterableCorpus
from fw2v.sources.opening import open_source
from fw2v.sources.source import Source
from fw2v.system.outputs import backup_of, check_outputs
from fw2v.tokens.text_rules import TextRules
from fw2v.vectors.word_vectors import WordVectors
from fw2v.word2vec.mpi.rounds import check_inputs, check_subwords


@contextlib.contextmanager
def _processes(
    files: RunFiles, settings: FitSettings, rows: IterableCorpus | None
) -> Iterator[ProcessGroup]:
    """Join the ranks under `-mpi 1`, and otherwise claim the outputs for this one process."""
    if isinstance(files, TrainFiles) and isinstance(settings, TrainSettings) and files.mpi:
        with joined() as cluster:
            check_subwords(settings, cluster.size)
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


def _with_columns_of_init(
    inputs: Inputs, settings: FitSettings
) -> contextlib.AbstractContextManager[Source]:
    """Return a context manager that gives the corpus.

    With `-init`, a table is read by the columns of that model, unless flags name others.
    """
    (source,) = inputs.sources
    if inputs.init is None or not (isinstance(settings, TrainSettings) and source.files):
        return contextlib.nullcontext(source)
    record = inputs.init.record
    was_graph = bool(record.settings.get("graph"))
    is_same_kind_of_corpus = settings.given().get("graph", was_graph) == was_graph
    if not (record.rules.columns and is_same_kind_of_corpus):
        return contextlib.nullcontext(source)
    return open_source(
        source,
        model_columns=replace(record.rules.columns, labels=()),
        encoding=settings.encoding,
        unit_is_given="unit" in inputs.files.given(),
    )


def _check_paths(files: RunFiles, settings: FitSettings, source: Source, is_in_place: bool) -> None:
    """Refuse an output that cannot be written, or would replace an input or another output."""
    outputs = files.named(OUTPUT)
    for flag, path in recipe_for(settings).vector_files(files).items():
        paths = io.paths_written(path, vector_format(path, files.named_format))
        for path_of_words in paths[1:]:
            outputs[f"The words of {flag}"] = path_of_words
    if files.output and files.output_is_implied and os.path.isfile(files.output):
        outputs["The backup of -output"] = backup_of(files.output)
    inputs = files.named(FILE)
    if is_in_place:
        # Only -save-model may replace the model of -init, so the others are checked against it.
        others = {flag: path for flag, path in outputs.items() if flag != "-save-model"}
        check_outputs(others, [inputs.pop("-init")])
    check_outputs(outputs, [*source.files, *inputs.values()])


def _writes_model(files: RunFiles) -> bool:
    """Return whether any output holds the whole model, from which a later run can go on."""
    is_output_a_model = files.output and vector_format(files.output, files.named_format) == "model"
    return bool(files.save_model or files.checkpoint or is_output_a_model)


@contextlib.contextmanager
def launched(
    files: RunFiles,
    settings: FitSettings,
    listener: Listener = ignore,
    rows: IterableCorpus | None = None,
    init: WordVectors | None = None,
    returns_model: bool = False,
) -> Iterator[Run]:
    """Open a run, and hold its files until the block ends.

    :param settings: The settings as the user gave them. The run has them filled in.
    :param rows: A program's corpus, in place of the files of `-train`.
    :param init: A program's vectors, in place of the file of `-init`.
    :param returns_model: Whether a program gets the model, and so may save it.
    """
    recipe = recipe_for(settings)
    recipe.check_files(files)
    recipe.check(has_init=bool(getattr(files, "init", None)))
    with _processes(files, settings, rows) as processes, contextlib.ExitStack() as stack:
        stack.enter_context(holding_model(files.save_model, processes))
        is_in_place = replaces_its_model(files)
        stack.enter_context(earlier_report_aside(files.report if processes.is_root else None))
        processes.warn_if_bound()
        clock = Stopwatch()
        with clock.phase("reading"):
            rules = TextRules.of(files, settings)
            source = recipe.source(files, "-train", files.train, rules, rows=rows)
            if processes.is_root:
                _check_paths(files, settings, source, is_in_place)
            inputs = Inputs(files, [source], listener if processes.is_root else ignore, init)
            inputs.sources = [stack.enter_context(_with_columns_of_init(inputs, settings))]
            checkpointer = None
            if files.checkpoint:
                stack.enter_context(claimed(files.checkpoint, processes))
                if is_in_place and inputs.init is not None:
                    corpora = inputs.init.record.corpora
                    remove_outdated_checkpoint(files.checkpoint, corpora, processes)
                checkpointer = Checkpointer(files, processes, is_in_place)
            resolved = inputs.resolved(
                settings,
                checkpoint=checkpointer.resumed_record if checkpointer else None,
                cores=processes.cores_per_rank(),
            )
            # The files are checked again, as settings of -init may not go with them.
            recipe_for(resolved).check_files(files)
            run = Run(
                files=files,
                settings=resolved,
                processes=processes,
                inputs=inputs,
                checkpointer=checkpointer,
                clock=clock,
                is_in_place=is_in_place,
                keeps_model=returns_model or _writes_model(files),
            )
        yield run
