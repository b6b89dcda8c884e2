"""Each model's recipe: how it is built, and what it writes. Runs and sweeps both follow it."""

import abc
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from fw2v import io
from fw2v.engine.cluster import Cluster
from fw2v.engine.init import Pretrained
from fw2v.engine.process_group import SINGLE_PROCESS, ProcessGroup
from fw2v.engine.resuming import Checkpointer
from fw2v.engine.trainer import Trainer
from fw2v.errors import SettingError
from fw2v.evaluation.hits import draw_trials, hit_rates
from fw2v.formats.model import Model, Stored
from fw2v.formats.names import vector_format
from fw2v.glove.trainer import GloveTrainer
from fw2v.nnlm.predictor import write_language_model
from fw2v.nnlm.trainer import NnlmTrainer
from fw2v.progress import Listener, ignore
from fw2v.settings.files import NnlmFiles, RunFiles, TrainFiles
from fw2v.settings.models import FitSettings, GloveSettings, NnlmSettings, TrainSettings
from fw2v.settings.rules import flag
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import HeldOut, Vocabulary
from fw2v.vectors.classes import word_classes
from fw2v.vectors.word_vectors import WordVectors
from fw2v.word2vec import budget
from fw2v.word2vec.mpi.rounds import rate_of_ranks, train_in_rounds
from fw2v.word2vec.trainer import Word2vecTrainer

Settings = TypeVar("Settings", bound=FitSettings)
Files = TypeVar("Files", bound=RunFiles)
Built = TypeVar("Built", bound=Trainer)
Validation = Callable[[Built, WordVectors, Listener], dict[str, Any]]


class Output(NamedTuple):
    """A file that is written at the end of a run."""

    path: str
    holds: str  # for the run's last message
    write: Callable[[], None]
    is_model: bool = False  # which keeps the run's scores, and so must wait for them


@dataclass
class Ingredients:
    """The makings of a model, with a corpus that has been counted and encoded into `spool`."""

    settings: FitSettings
    spool: Spool
    vocabulary: Vocabulary
    init: Pretrained | None = None
    listener: Listener = ignore
    processes: ProcessGroup = SINGLE_PROCESS
    checkpointer: Checkpointer | None = None


class Recipe(abc.ABC, Generic[Settings, Files, Built]):
    """All that `Pipeline` and `Run` need to know of one kind of model."""

    building_phase: ClassVar[str] = "training"  # in the report's times
    inherits_words: ClassVar[bool] = False  # whether those of -init join the vocabulary

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def check(self, has_init: bool) -> None:
        """Refuse settings that would have no effect, with or without `-init`."""
        idle = self.settings.given().keys() & {"freeze", "init_rate"}
        defaults = type(self.settings)()
        if not has_init and any(getattr(self.settings, x) != getattr(defaults, x) for x in idle):
            raise SettingError(f"{flag(min(idle))} needs -init FILE, the vectors to start from.")

    def check_files(self, files: Files) -> None:
        """Refuse files that do not go with the settings."""
        for flag_name, path in self.vector_files(files).items():
            is_floret = getattr(self.settings, "hash", "") == "floret" and flag_name == "-output"
            if vector_format(path, files.named_format) == "floret" and not is_floret:
                raise SettingError(f"{flag_name} {path} names a table that -hash floret trains.")

    def vector_files(self, files: Files) -> dict[str, str]:
        """Return, by flag, the outputs whose names choose their formats."""
        return {"-output": files.output} if files.output else {}

    def choose(self, parts: Ingredients) -> dict[str, Any]:
        """Return values for the settings that wait for the corpus's counts."""
        return {}

    @abc.abstractmethod
    def build(self, parts: Ingredients) -> Built:
        """Return the trainer of an untrained model."""

    def outputs(self, trainer: Built, vectors: WordVectors, files: Files) -> Iterator[Output]:
        """Yield each file that the end of the run writes, apart from the report."""
        path = self.vector_files(files).get("-output")
        is_model = path and vector_format(path, files.named_format) == "model"
        if path and not is_model:
            holds = f"{len(vectors):,} vectors of size {vectors.size}"
            yield self._export(path, holds, vectors.stored, files, files.output_is_implied)
        for model in filter(None, (path if is_model else None, files.save_model)):
            write = functools.partial(self.write_model, trainer, vectors, model)
            yield Output(model, f"the model of {len(vectors):,} words", write, is_model=True)

    def write_model(self, trainer: Built, vectors: WordVectors, path: str) -> None:
        io.export(path, vectors.stored, "model")

    def report_entries(self, trainer: Built) -> dict[str, Any]:
        """Return what this model adds to the report."""
        return {}

    def validation(self, held_out: HeldOut, words: int) -> Validation[Built]:
        """Return the scoring of `-valid`. Text that cannot be scored is refused before training."""
        assert isinstance(self.settings, TrainSettings | GloveSettings)
        trials = draw_trials(held_out.spool, words, self.settings.window)
        return lambda trainer, vectors, listener: hit_rates(vectors, trials)

    def _export(
        self, path: str, holds: str, stored: Stored, files: Files, backup: bool = False
    ) -> Output:
        kind, threads = vector_format(path, files.named_format), self.settings.threads
        return Output(path, holds, lambda: io.export(path, stored, kind, threads, backup))


class _Word2vec(Recipe[TrainSettings, TrainFiles, Word2vecTrainer]):
    inherits_words = True

    def check(self, has_init: bool) -> None:
        super().check(has_init)
        given = self.settings.given().keys()
        idle = given & {"minn", "bucket", "hash", "hash_count"}
        if idle and not (has_init or "maxn" in given):
            raise SettingError(f"{flag(min(idle))} needs n-grams. Add -maxn 6, say.")
        if self.settings.plain and has_init:
            raise SettingError("-plain 1 trains only from a random start. Drop it, or -init.")

    def check_files(self, files: TrainFiles) -> None:
        super().check_files(files)
        if files.save_context and not self.settings.has_outputs:
            raise SettingError("The tree alone gives words no output vectors. Drop -save-context.")

    def choose(self, parts: Ingredients) -> dict[str, Any]:
        return budget.choose(self.settings, parts.vocabulary, parts.init is not None)

    def build(self, parts: Ingredients) -> Word2vecTrainer:
        processes, counts, words = parts.processes, parts.vocabulary.counts, parts.vocabulary.words
        rate = rate_of_ranks(self.settings, processes.size)
        plan = parts.checkpointer.plan if parts.checkpointer else None
        trainer = Word2vecTrainer(parts.spool, counts, self.settings, parts.init, words, rate, plan)
        if isinstance(processes, Cluster):
            train_in_rounds(trainer, processes)
        return trainer

    def report_entries(self, trainer: Word2vecTrainer) -> dict[str, Any]:
        return {"update": trainer.plan.record()}

    def vector_files(self, files: TrainFiles) -> dict[str, str]:
        paths = {"-output": not files.classes and files.output, "-save-context": files.save_context}
        return {name: path for name, path in paths.items() if path}

    def outputs(
        self, trainer: Word2vecTrainer, vectors: WordVectors, files: TrainFiles
    ) -> Iterator[Output]:
        def write_classes(path: str) -> None:
            classes = word_classes(vectors.matrix, files.classes).tolist()
            io.write_numbered(path, vectors.words, classes, files.output_is_implied)

        if files.output and files.classes:
            write = functools.partial(write_classes, files.output)
            yield Output(files.output, f"{len(vectors):,} word classes", write)
        yield from super().outputs(trainer, vectors, files)
        if files.save_context:
            context = Stored(vectors.words, trainer.matrices["outputs"], Model())
            yield self._export(files.save_context, "the output vectors", context, files)


class _Glove(Recipe[GloveSettings, RunFiles, GloveTrainer]):
    building_phase = "counting"

    def check(self, has_init: bool) -> None:
        if has_init:
            raise SettingError("-init does not go with -model glove.")

    def build(self, parts: Ingredients) -> GloveTrainer:
        return GloveTrainer(parts.spool, parts.vocabulary.counts, self.settings, parts.listener)

    def report_entries(self, trainer: GloveTrainer) -> dict[str, Any]:
        return {"pairs": trainer.schedule.length}


class _Nnlm(Recipe[NnlmSettings, NnlmFiles, NnlmTrainer]):
    def build(self, parts: Ingredients) -> NnlmTrainer:
        return NnlmTrainer(parts.spool, parts.vocabulary, self.settings, parts.init)

    def write_model(self, trainer: NnlmTrainer, vectors: WordVectors, path: str) -> None:
        write_language_model(path, trainer.model, self.settings, vectors.model)

    def report_entries(self, trainer: NnlmTrainer) -> dict[str, Any]:
        return {"validation": None}

    def validation(self, held_out: HeldOut, words: int) -> Validation[NnlmTrainer]:
        return lambda trainer, vectors, listener: {
            "perplexity": trainer.perplexity(held_out.spool, listener),
            "predictions": held_out.spool.length,  # each token, and the end of each line
            "unknown": held_out.unknown,
        }


AnyRecipe = Recipe[Any, Any, Any]
_RECIPES: dict[str, type[AnyRecipe]] = {"word2vec": _Word2vec, "glove": _Glove, "nnlm": _Nnlm}


def recipe_for(settings: FitSettings) -> AnyRecipe:
    return _RECIPES[settings.model](settings)
