"""Each model's recipe: how it is built, and what it writes. Runs and sweeps both follow it."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from fw2v import io
from fw2v.analysis.classes import word_classes
from fw2v.analysis.hits import draw_trials, hit_rates
from fw2v.engine.init import Inheritance
from fw2v.engine.trainer import Trainer
from fw2v.errors import SettingError
from fw2v.models.glove.trainer import GloveTrainer
from fw2v.models.nnlm.predictor import write_language_model
from fw2v.models.nnlm.trainer import NnlmTrainer
from fw2v.models.word2vec import auto
from fw2v.models.word2vec.trainer import Word2vecTrainer
from fw2v.progress import Listener
from fw2v.settings.files import InitFiles, NnlmFiles, RunFiles, TrainFiles
from fw2v.settings.models import (
    FitSettings,
    GloveSettings,
    NnlmSettings,
    TrainSettings,
    WeightSettings,
)
from fw2v.settings.rules import flag
from fw2v.text.spool import Spool
from fw2v.text.vocabulary import HeldOut, Vocabulary
from fw2v.types import Floats
from fw2v.vectors import WordVectors

Settings = TypeVar("Settings", bound=FitSettings)
Files = TypeVar("Files", bound=RunFiles)
Built = TypeVar("Built", bound=Trainer)
Validation = Callable[[Built, WordVectors, Listener], dict[str, Any]]


class Recipe(abc.ABC, Generic[Settings, Files, Built]):
    building_phase: ClassVar[str] = "training"  # in the report's times
    inherits_words: ClassVar[bool] = False  # whether those of -init join the vocabulary

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def check(self, files: Files) -> None:
        """Refuse files that do not go with the settings."""

    def choose(self, spool: Spool, vocabulary: Vocabulary) -> dict[str, Any]:
        """Values for the settings that are undecided."""
        return {}

    @abc.abstractmethod
    def build(
        self, spool: Spool, vocabulary: Vocabulary, init: Inheritance | None, listener: Listener
    ) -> Built: ...

    @abc.abstractmethod
    def effort(self) -> float:
        """Roughly in proportion to a run's time, for saying how much of a sweep is left.

        It needs no vocabulary, and may be retuned freely, unlike word2vec's `work_per_token`.
        """

    def write(self, trainer: Built, vectors: WordVectors, files: Files) -> None:
        self._write_matrix(files.output, vectors.words, vectors.matrix, files)

    def output_holds(self, files: Files) -> str:
        return f"vectors of size {self.settings.size}"

    def write_model(self, trainer: Built, vectors: WordVectors, path: str) -> None:
        io.export(path, vectors.stored, "model")

    def findings(self, trainer: Built) -> dict[str, Any]:
        """What this model adds to the report."""
        return {}

    def validation(self, held_out: HeldOut, words: int) -> Validation[Built]:
        """What can be refused of the text is refused here, before training."""
        assert isinstance(self.settings, WeightSettings)
        trials = draw_trials(held_out.spool, words, self.settings.window)
        return lambda trainer, vectors, listener: hit_rates(vectors, trials)

    def _write_matrix(
        self, path: str | None, words: list[str], matrix: Floats, files: Files
    ) -> None:
        if path:
            io.write_vectors(path, words, matrix, files.binary, self.settings.threads)


def _check_freeze(files: InitFiles, freeze: bool) -> None:
    if freeze and not files.init:
        raise SettingError("-freeze 1 needs -init FILE, the vectors to keep fixed.")


def check_ngrams(settings: TrainSettings, init: str | None) -> None:
    idle = settings.given().keys() & {"minn", "bucket", "hash", "hash_count"}
    if idle and not (init or "maxn" in settings.given()):
        raise SettingError(f"{flag(min(idle))} needs n-grams. Add -maxn 6, say.")


class _Word2vec(Recipe[TrainSettings, TrainFiles, Word2vecTrainer]):
    inherits_words = True

    def check(self, files: TrainFiles) -> None:
        _check_freeze(files, self.settings.freeze)
        check_ngrams(self.settings, files.init)
        if files.save_context and not self.settings.has_outputs:
            raise SettingError("The tree alone gives words no output vectors. Drop -save-context.")

    def choose(self, spool: Spool, vocabulary: Vocabulary) -> dict[str, Any]:
        return auto.choose(self.settings, spool.tokens, vocabulary.counts)

    def build(
        self, spool: Spool, vocabulary: Vocabulary, init: Inheritance | None, listener: Listener
    ) -> Word2vecTrainer:
        return Word2vecTrainer(spool, vocabulary.counts, self.settings, init, vocabulary.words)

    def effort(self) -> float:
        settings = self.settings
        pairs = settings.window + 1 if settings.shrink_window else 2 * settings.window
        contexts = 2 if settings.cbow else pairs
        targets = 1 + settings.negative + 12 * settings.hs + 5000 * settings.softmax
        unshared = 1 if settings.share_negatives or settings.cbow else 4
        rows = (contexts + 2) * targets * unshared + 60 * bool(settings.maxn)
        return settings.iter * rows * (settings.size + 50)

    def write(self, trainer: Word2vecTrainer, vectors: WordVectors, files: TrainFiles) -> None:
        if files.output and files.classes:
            classes = word_classes(vectors.matrix, files.classes)
            io.write_numbered(files.output, vectors.words, classes.tolist())
        else:
            super().write(trainer, vectors, files)
        if files.save_context:
            self._write_matrix(
                files.save_context, vectors.words, trainer.matrices["outputs"], files
            )

    def output_holds(self, files: TrainFiles) -> str:
        return "word classes" if files.classes else super().output_holds(files)


class _Glove(Recipe[GloveSettings, RunFiles, GloveTrainer]):
    building_phase = "counting"

    def build(
        self, spool: Spool, vocabulary: Vocabulary, init: Inheritance | None, listener: Listener
    ) -> GloveTrainer:
        return GloveTrainer(spool, vocabulary.counts, self.settings, listener)

    def effort(self) -> float:
        return self.settings.iter * 4 * self.settings.window * (self.settings.size + 50)

    def findings(self, trainer: GloveTrainer) -> dict[str, Any]:
        return {"pairs": trainer.schedule.length}


class _Nnlm(Recipe[NnlmSettings, NnlmFiles, NnlmTrainer]):
    def check(self, files: NnlmFiles) -> None:
        _check_freeze(files, self.settings.freeze)

    def build(
        self, spool: Spool, vocabulary: Vocabulary, init: Inheritance | None, listener: Listener
    ) -> NnlmTrainer:
        return NnlmTrainer(spool, vocabulary, self.settings, init)

    def effort(self) -> float:
        return self.settings.iter * (self.settings.max_vocab or 100_000) * self.settings.hidden

    def write_model(self, trainer: NnlmTrainer, vectors: WordVectors, path: str) -> None:
        write_language_model(path, trainer.model, self.settings, vectors.model)

    def findings(self, trainer: NnlmTrainer) -> dict[str, Any]:
        return {"validation": None}

    def validation(self, held_out: HeldOut, words: int) -> Validation[NnlmTrainer]:
        return lambda trainer, vectors, listener: {
            "perplexity": trainer.perplexity(held_out.spool, listener),
            "predictions": held_out.spool.length,  # each token, and the end of each line
            "unknown": held_out.unknown,
        }


AnyRecipe = Recipe[Any, Any, Any]
_RECIPES: dict[type[FitSettings], type[AnyRecipe]] = {
    TrainSettings: _Word2vec,
    GloveSettings: _Glove,
    NnlmSettings: _Nnlm,
}


def recipe_for(settings: FitSettings) -> AnyRecipe:
    return _RECIPES[type(settings)](settings)
