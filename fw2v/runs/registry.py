"""The recipe of each model: how it is built, and what it writes."""

import functools
from collections.abc import Iterator
from typing import Any

from fw2v import io
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.cluster import Cluster
from fw2v.errors import SettingError
from fw2v.formats.model import FASTTEXT, ModelRecord, Stored
from fw2v.glove.trainer import GloveTrainer
from fw2v.nnlm.predictor import write_language_model
from fw2v.nnlm.trainer import NnlmTrainer
from fw2v.runs.items import encode_with_items
from fw2v.runs.recipe import AnyRecipe, Ingredients, Output, Recipe, SideInputs, Validation
from fw2v.runs.supervised import SupervisedRecipe
from fw2v.settings.files import NnlmFiles, RunFiles, TrainFiles
from fw2v.settings.models import (
    BASKETS,
    SESSIONS,
    TEXT,
    FitSettings,
    GloveSettings,
    NnlmSettings,
    TrainSettings,
)
from fw2v.settings.rules import flag
from fw2v.sources.source import Source
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import Columns
from fw2v.vectors.classes import word_classes
from fw2v.vectors.word_vectors import WordVectors
from fw2v.word2vec import budget
from fw2v.word2vec.mpi.rounds import rate_of_ranks, train_in_rounds
from fw2v.word2vec.score_shift import estimate_shift
from fw2v.word2vec.trainer import Word2vecTrainer


class _Word2vec(Recipe[TrainSettings, TrainFiles, Word2vecTrainer]):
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

    def settings_of(self, init: WordVectors) -> dict[str, Any]:
        is_word2vec = init.record.report.get("model") == TrainSettings.model
        found = super().settings_of(init)
        if is_word2vec:
            found = self.settings.carried_on({"lines": TEXT} | init.record.settings) | found
        if "outputs" in init.record.matrices and self.settings.defaulting_to(found).takes_row_rates:
            stored = init.record.settings.get("score-shift", 0)
            found["score_shift"] = estimate_shift(init) if init.record.kind is FASTTEXT else stored
        return found

    def defaults_for(self, columns: Columns, has_items: bool) -> dict[str, Any]:
        if self.settings.graph or not (
            (columns.keys or has_items) and self.settings.leaves_model_open
        ):
            return {}
        return {"lines": SESSIONS if columns.orders else BASKETS}

    def encode(
        self, counted: WordCounts, tokens: Spool, spool: Spool, side: SideInputs, resumed: bool
    ) -> Vocabulary:
        return encode_with_items(counted, tokens, spool, self.settings, side, resumed)

    def choose(self, parts: Ingredients) -> dict[str, Any]:
        return budget.choose(self.settings, parts.vocabulary, parts.spool, parts.init is not None)

    def build(self, parts: Ingredients) -> Word2vecTrainer:
        rate = rate_of_ranks(self.settings, parts.processes.size)
        plan = parts.checkpointer.plan if parts.checkpointer else None
        trainer = Word2vecTrainer(
            parts.spool, parts.vocabulary, self.settings, parts.init, rate, plan
        )
        if isinstance(parts.processes, Cluster):
            train_in_rounds(trainer, parts.processes)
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
            context = Stored(vectors.words, trainer.matrices["outputs"], ModelRecord())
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
        write_language_model(path, trainer.model, self.settings, vectors.record)

    def report_entries(self, trainer: NnlmTrainer) -> dict[str, Any]:
        return {"validation": None}

    def validation(
        self, source: Source, spool: Spool, parts: Ingredients, files: NnlmFiles
    ) -> Validation[NnlmTrainer]:
        held_out = self._held_out(source, spool, parts)
        return lambda trainer, vectors, listener: {
            "perplexity": trainer.perplexity(held_out.spool, listener),
            "predictions": held_out.spool.length,  # each token, and the end of each line
            "unknown": held_out.unknown,
        }


_RECIPES: dict[str, type[AnyRecipe]] = {
    "word2vec": _Word2vec,
    "glove": _Glove,
    "nnlm": _Nnlm,
    "classifier": SupervisedRecipe,
}


def recipe_for(settings: FitSettings) -> AnyRecipe:
    return _RECIPES[settings.model](settings)
